"""Compile a function to code that is used elsewhere. No GPU is needed."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cujit import _core, types
from cujit.cuda.compiled import Capability, Compiled, architecture_of, capability_of, runs_on_gpu
from cujit.cuda.decorators import jit
from cujit.cuda.foreign.ptx_text import checked_symbol
from cujit.errors import LinkerError, TypingError

_RETURNS_A_VALUE = "CUDA kernel must have void return type"
_Function = Callable[..., Any]
_Bounds = int | Sequence[int] | None


def standalone(pyfunc: _Function, sig: Any, **options: Any) -> Compiled:
    """Type a function for use without cujit's launcher. The options are those of `cuda.jit`."""
    dispatcher = jit(pyfunc, **{**getattr(pyfunc, "targetoptions", {}), **options})
    arguments, result = types.normalize_signature(sig)
    if result not in (None, types.void) and not dispatcher.options.device:
        raise TypeError(f"{_RETURNS_A_VALUE}, not {result}")
    try:
        return Compiled(
            dispatcher.py_func, arguments, result, dispatcher.options, embed_arrays=True
        )
    except TypingError as error:
        if error.reason.startswith(_RETURNS_A_VALUE):
            raise TypeError(str(error)) from None
        raise


def _typed(
    pyfunc: _Function,
    sig: Any,
    abi: str,
    abi_info: Mapping[str, str] | None,
    output: str,
    **options: Any,
) -> Compiled:
    if abi not in ("numba", "c"):
        raise NotImplementedError(f"Unsupported ABI: {abi}. Use 'numba' or 'c'")
    if abi == "c" and not options["device"]:
        raise NotImplementedError("The C ABI is not supported for kernels")
    if output not in ("ptx", "ltoir"):
        raise NotImplementedError(f"Unsupported output type: {output}. Use 'ptx' or 'ltoir'")
    if options["forceinline"] and output != "ltoir":
        raise ValueError("Can only designate forced inlining in LTO-IR")
    if options["forceinline"] and not options["device"]:
        raise ValueError("Cannot force-inline kernels")
    # An option left at its default keeps the value that a jitted function was given.
    given = {
        name: value
        for name, value in options.items()
        if value or (value is not None and name in ("debug", "device", "opt"))
    }
    compiled = standalone(pyfunc, sig, **given)
    if options["forceinline"]:
        _core.force_inline(compiled.program)
    if abi == "c" or "abi_name" in (abi_info or {}):
        own = re.sub(r"\W", "_", compiled.py_func.__name__, flags=re.ASCII)
        name = (abi_info or {}).get("abi_name", own)
        compiled.program.symbol = checked_symbol(name)
    return compiled


def _code(compiled: Compiled, output: str, cc: Capability | None, abi: str) -> str | bytes:
    code = compiled.emit(output, cc, abi)
    if output == "ltoir":
        return code
    if b"// inline_ptx " in code:
        # Only the assembler can judge inline PTX. What the caller links in later may be missing.
        with contextlib.suppress(LinkerError):
            compiled.emit("cubin", cc, abi)
    return code.decode()


def _current_capability() -> Capability | None:
    """On the CPU target it is the default one, as for `inspect_asm`."""
    return capability_of(_core.current_device().architecture) if runs_on_gpu() else None


def compile(
    pyfunc: _Function,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = True,
    fastmath: Any = False,
    cc: Capability | None = None,
    opt: bool | None = None,
    abi: str = "c",
    abi_info: Mapping[str, str] | None = None,
    output: str = "ptx",
    forceinline: bool = False,
    launch_bounds: _Bounds = None,
) -> tuple[Any, types.Type]:
    """Return a function's code and its result type.

    Arguments:
        device: False compiles a kernel.
        cc: the compute capability, such as (9, 0). The default is the current GPU's, if any.
        abi: "c" returns the result directly and names the function `abi_info["abi_name"]`, or as
            in Python. "numba" returns a status, and writes the result through a first parameter.
        output: "ptx" gives text, and "ltoir" gives bytes for link-time optimisation.

    The rest are as in `cuda.jit`.
    """
    compiled = _typed(
        pyfunc, sig, abi, abi_info, output, debug=debug, lineinfo=lineinfo, device=device,
        fastmath=fastmath, opt=opt, forceinline=forceinline, launch_bounds=launch_bounds,
    )  # fmt: skip
    return _code(compiled, output, cc, abi), compiled.signature.return_type


def compile_all(
    pyfunc: _Function,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = True,
    fastmath: Any = False,
    cc: Capability | None = None,
    opt: bool | None = None,
    abi: str = "c",
    abi_info: Mapping[str, str] | None = None,
    output: str = "ltoir",
    forceinline: bool = False,
    launch_bounds: _Bounds = None,
) -> tuple[list[Any], types.Type]:
    """As `compile`, but list the function's code first and then all that it has to be linked to."""
    compiled = _typed(
        pyfunc, sig, abi, abi_info, output, debug=debug, lineinfo=lineinfo, device=device,
        fastmath=fastmath, opt=opt, forceinline=forceinline, launch_bounds=launch_bounds,
    )  # fmt: skip
    linked = compiled.links.codes(architecture_of(cc), output == "ltoir") if compiled.links else []
    return [_code(compiled, output, cc, abi), *linked], compiled.signature.return_type


def compile_ptx(
    pyfunc: _Function,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = False,
    fastmath: Any = False,
    cc: Capability | None = None,
    opt: bool | None = None,
    abi: str = "numba",
    abi_info: Mapping[str, str] | None = None,
    forceinline: bool = False,
    launch_bounds: _Bounds = None,
) -> tuple[str, types.Type]:
    """As `compile`, but always to PTX, and by default as a kernel with Numba's ABI."""
    return compile(
        pyfunc, sig, debug, lineinfo, device, fastmath, cc, opt, abi, abi_info, "ptx",
        forceinline, launch_bounds,
    )  # fmt: skip


def compile_for_current_device(
    pyfunc: _Function,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = True,
    fastmath: Any = False,
    opt: bool | None = None,
    abi: str = "c",
    abi_info: Mapping[str, str] | None = None,
    output: str = "ptx",
    forceinline: bool = False,
    launch_bounds: _Bounds = None,
) -> tuple[Any, types.Type]:
    """As `compile`, for the current GPU."""
    return compile(
        pyfunc, sig, debug, lineinfo, device, fastmath, _current_capability(), opt, abi, abi_info,
        output, forceinline, launch_bounds,
    )  # fmt: skip


def compile_ptx_for_current_device(
    pyfunc: _Function,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = False,
    fastmath: Any = False,
    opt: bool | None = None,
    abi: str = "numba",
    abi_info: Mapping[str, str] | None = None,
    forceinline: bool = False,
    launch_bounds: _Bounds = None,
) -> tuple[str, types.Type]:
    """As `compile_ptx`, for the current GPU."""
    return compile_ptx(
        pyfunc, sig, debug, lineinfo, device, fastmath, _current_capability(), opt, abi, abi_info,
        forceinline, launch_bounds,
    )  # fmt: skip

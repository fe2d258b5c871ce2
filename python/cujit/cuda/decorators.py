"""`cuda.jit`."""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, overload

from cujit import types
from cujit.cuda.dispatcher import Dispatcher
from cujit.cuda.options import JitOptions

_Decorator = Callable[[Callable[..., Any]], Dispatcher]


def _python_function(target: object) -> FunctionType:
    function = getattr(target, "py_func", target)
    if not isinstance(function, FunctionType):
        raise TypeError(f"jit() takes a Python function or a signature, not {target!r}")
    return function


@overload
def jit(
    func_or_sig: str | Sequence[Any] | types.Signature | None = None,
    device: bool = False,
    **options: Any,
) -> _Decorator: ...
@overload
def jit(func_or_sig: Callable[..., Any], device: bool = False, **options: Any) -> Dispatcher: ...
def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Dispatcher | _Decorator:
    """Turn a Python function into a kernel, or with `device=True` into a device function.

    Given a signature or a list of them, it compiles those at once and accepts no others.

    Options:
        fastmath: trade accuracy for speed in float arithmetic and math functions.
        literals: "weak" makes Python numbers adapt to the other operand, as in NumPy 2.
        debug: emit debug information and turn on checked mode. Implies `opt=False`.
        lineinfo: emit line tables only, for profilers.
        boundscheck: raise IndexError for an index out of bounds.
        opt: False turns optimisation off.
        max_registers, launch_bounds, shared_memory_carveout: as in CUDA C++.
        inline, forceinline: "always" and True inline a device function into every caller.
        link: files and linkable code that define the functions from `declare_device`.
        extensions: objects whose `prepare_args` turns arguments into ones that kernels take.
        lto: False compiles linked CUDA C++ on its own, where it would be inlined into the kernel.
        cache: accepted for Numba's sake.
    """
    options["device"] = device
    JitOptions.checked(options).warn_of_conflicts()
    is_list = isinstance(func_or_sig, list)
    is_bare = func_or_sig is not None and not is_list and not types.is_signature(func_or_sig)

    def decorate(target: Callable[..., Any]) -> Dispatcher:
        dispatcher = Dispatcher(_python_function(target), dict(options))
        if func_or_sig is not None and not is_bare:
            dispatcher.declare(func_or_sig if is_list else [func_or_sig])
        return dispatcher

    return decorate(func_or_sig) if is_bare else decorate

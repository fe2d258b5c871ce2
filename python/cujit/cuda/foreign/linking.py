"""Gathers the code that a compiled function has to be linked to."""

import contextlib
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any

from cujit import _core
from cujit.cuda.compiled import architecture_of
from cujit.cuda.cudadrv.devices import get_current_device
from cujit.cuda.foreign import nvrtc, ptx_bodies, ptx_text
from cujit.cuda.foreign.linkable import (
    LTOIR,
    ExternFunction,
    LinkableCode,
    LoadedModule,
    PTXSource,
    link_items,
)
from cujit.errors import CudaSupportError, LinkerError, TypingError


def _requested(program: _core.Program, own: Any) -> Iterator[Any]:
    yield from link_items(own)
    for declaration in program.external_functions:
        yield from declaration.link
    for mentioned in _core.mentioned_objects(program):
        if isinstance(mentioned, _core.Launcher):
            yield from link_items(getattr(mentioned, "targetoptions", {}).get("link"))


def _check_declarations(declarations: Sequence[ExternFunction]) -> None:
    first: dict[str, ExternFunction] = {}
    for each in declarations:
        other = first.setdefault(each.name, each)
        if (other.sig, other.abi) != (each.sig, each.abi):
            raise TypeError(
                f"{each.name} is declared both as {other.sig} with abi={other.abi!r} and as "
                f"{each.sig} with abi={each.abi!r}"
            )


def _call_on(device: int, callback: Callable[[LoadedModule], object], module: LoadedModule) -> None:
    """Callbacks use the driver themselves, so the device's context has to be current."""
    _core.push_device(device)
    try:
        callback(module)
    finally:
        _core.pop_device()


def _object_code(code: bytes, name: str, lto: bool) -> Any:
    """cuda.core's linker takes only its own class. Both classes have `code` and `name`."""
    try:
        from cuda.core import ObjectCode
    except ImportError:
        return (LTOIR if lto else PTXSource)(code, name)
    return (ObjectCode.from_ltoir if lto else ObjectCode.from_ptx)(code, name=name)


class _Attachment:
    """Runs the callbacks for one loaded module. The kernel drops it just before unloading."""

    def __init__(self, items: Sequence[LinkableCode], module: LoadedModule) -> None:
        device = _core.current_device().index
        for item in items:
            if item.setup_callback:
                _call_on(device, item.setup_callback, module)
            if item.teardown_callback:
                weakref.finalize(self, _call_on, device, item.teardown_callback, module)


class Links:
    """The linked code of one signature. Like its globals, that is read once, and then frozen."""

    def __init__(
        self, program: _core.Program, own: Any, lto: bool | None, is_cooperative: bool
    ) -> None:
        _check_declarations(program.external_functions)
        self._program = program
        self._is_cooperative = is_cooperative or any(
            each.use_cooperative for each in program.external_functions
        )
        self._lto = lto is not False and not program.options.debug
        self._items: list[LinkableCode] = []
        self._compiled: dict[tuple[int, int, bool], bytes] = {}
        # The same code, reached twice, would define its functions twice.
        self._contents: dict[tuple[str, bytes], LinkableCode] = {}
        for item in map(LinkableCode.from_path_or_obj, _requested(program, own)):
            self._contents.setdefault((item.kind, item.code), item)
            if item not in self._items:
                self._items.append(item)

    @property
    def with_callbacks(self) -> list[LinkableCode]:
        """The linked code that wants to hear of loading or unloading."""
        return [each for each in self._items if each.setup_callback or each.teardown_callback]

    def _compile(self, source: bytes, item: LinkableCode, architecture: int, lto: bool) -> bytes:
        key = (id(item), architecture, lto)
        if key not in self._compiled:
            options = self._program.options
            self._compiled[key] = nvrtc.compile(source, item.name, architecture, options, lto=lto)
        return self._compiled[key]

    def _inputs(self, architecture: int) -> list[tuple[_core.InputKind, bytes, bytes]]:
        inputs = []
        for (kind, data), item in self._contents.items():
            if kind == "cu":
                kind = "ltoir" if self._lto else "ptx"
                data = self._compile(data, item, architecture, self._lto)
            if kind == "ptx":
                data = ptx_text.clean(data)
            ptx_text.check_complete(data, item.name)
            inputs.append((getattr(_core.InputKind, kind), os.fsencode(item.name), data))
        return inputs

    def check(self, architecture: int) -> None:
        """Report the mistakes in linked CUDA C++, if NVRTC is there to find them."""
        with contextlib.suppress(CudaSupportError):
            self._inputs(architecture)

    def attach(self, architecture: int) -> None:
        """Give the program its link inputs for one kind of GPU."""
        items = self.with_callbacks
        _core.set_link_inputs(
            self._program,
            self._inputs(architecture),
            self._is_cooperative,
            (lambda handle: _Attachment(items, LoadedModule(handle))) if items else None,
        )

    def for_cpu(self, code: CodeType) -> _core.Program:
        """Return the program with the linked functions that it calls made into inline PTX."""
        called = [each.name for each in self._program.external_functions]
        if not called:
            return self._program
        architecture = architecture_of(get_current_device().compute_capability)
        texts = [
            nvrtc.compile(data, item.name, architecture, _core.Options(), lto=False)
            if kind == "cu"
            else data
            for (kind, data), item in self._contents.items()
            if kind in ("cu", "ptx")
        ]
        try:
            if any(each.setup_callback for each in self._items):
                raise LinkerError("a setup callback needs a module that the driver has loaded")
            return _core.with_ptx_bodies(self._program, ptx_bodies.Library(texts).define)
        except LinkerError as error:
            raise TypingError.located(
                f"the CPU target cannot run the GPU code linked for {', '.join(called)}: {error}",
                [(code.co_filename, code.co_name, code.co_firstlineno, 0, 0)],
            ) from None

    def optimized_ptx(self, own_code: bytes, architecture: int) -> str:
        """Join the function's LTO-IR with all that is linked as such. Empty if nothing is."""
        ltoir = _core.InputKind.ltoir
        inputs = [each for each in self._inputs(architecture) if each[0] == ltoir]
        if not inputs:
            return ""
        inputs.insert(0, (ltoir, b"cujit", own_code))
        return _core.link_to_ptx(inputs, self._program.options, architecture).decode()

    def codes(self, architecture: int, lto: bool) -> list[Any]:
        """Return CUDA C++ as PTX or LTO-IR, and all else as it is."""
        return [
            _object_code(self._compile(data, item, architecture, lto), item.name, lto)
            if kind == "cu"
            else item
            for (kind, data), item in self._contents.items()
        ]

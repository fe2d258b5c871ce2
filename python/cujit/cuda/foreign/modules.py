"""`cuda.load_module`: launches kernels that were compiled elsewhere."""

import os
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cujit import _core
from cujit.cuda.compiled import architecture_of, capability_of, runs_on_gpu
from cujit.cuda.foreign import ptx_text
from cujit.cuda.foreign.embedded import Embedded, embedded_code
from cujit.cuda.foreign.ptx_text import Parameter
from cujit.errors import CudaSupportError, LinkerError

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_ADDRESS_SIZE = 8


def _require_gpu(what: str) -> None:
    if not runs_on_gpu():
        raise CudaSupportError(f"{what} needs a GPU: the CPU target runs only Python kernels")


def _integer_bytes(value: int, parameter: Parameter) -> bytes:
    # Compilers declare signed integers as .u32 too, so either reading of the bits may be meant.
    bits = 8 * parameter.size
    if not -(1 << bits - 1) <= value < 1 << bits - (parameter.kind == "s"):
        raise OverflowError
    return (value % (1 << bits)).to_bytes(parameter.size, "little")


def pack(value: Any, parameter: Parameter) -> Any:
    """Return a scalar as the parameter's bytes and an array as it is, or None for a misfit."""
    size, kind = parameter
    if isinstance(value, np.generic):
        is_float = value.dtype.kind == "f"
        agrees = kind == "b" or is_float == (kind == "f") or (is_float and size == 2)
        return value.tobytes() if agrees and value.nbytes == size else None
    if isinstance(value, bytes):
        return value if len(value) == size else None
    if isinstance(value, float) or (isinstance(value, int) and kind == "f"):
        is_float = kind in "fb" and size in _FLOAT_FORMATS
        return struct.pack(_FLOAT_FORMATS[size], value) if is_float else None
    if isinstance(value, int):
        return _integer_bytes(value, parameter) if size in (1, 2, 4, 8) else None
    if size != _ADDRESS_SIZE or kind == "f":
        return None
    return bytes(size) if value is None else value


class Entry:
    """A kernel of a loaded module. Launch it with `entry[blocks, threads](arguments)`."""

    def __init__(self, name: str, parameters: Sequence[Parameter], image: _core.RawModule) -> None:
        self.name = name
        self.parameters = tuple(parameters)
        self._image = image
        self._kernel: _core.RawKernel | None = None

    def __repr__(self) -> str:
        return f"<entry {self.name}({', '.join(map(str, self.parameters))})>"

    def __call__(self, *args: Any) -> None:
        """Refuse a launch without a configuration."""
        raise ValueError(f"Launch it as {self.name}[blocks, threads](arguments)")

    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        if not isinstance(configuration, tuple) or len(configuration) not in (2, 3, 4):
            raise ValueError(f"Launch it as {self.name}[blocks, threads, stream, shared bytes]")
        grid, block, *rest = configuration

        def launch(*args: Any) -> None:
            values = self._packed(args)
            if self._kernel is None:
                _require_gpu(f"Launching {self.name}")
                sizes = [size for size, _ in self.parameters]
                self._kernel = _core.RawKernel(self._image, self.name, sizes)
            self._kernel.launch(grid, block, values, *rest)

        return launch

    def _packed(self, args: Sequence[Any]) -> list[Any]:
        if len(args) != len(self.parameters):
            raise TypeError(
                f"{self.name} takes {len(self.parameters)} arguments "
                f"({', '.join(map(str, self.parameters))}), but got {len(args)}"
            )
        values = []
        for number, (value, parameter) in enumerate(zip(args, self.parameters, strict=True), 1):
            try:
                values.append(pack(value, parameter))
            except OverflowError:
                raise OverflowError(
                    f"parameter {number} of {self.name} is {parameter}, which cannot hold {value}"
                ) from None
            if values[-1] is None:
                raise TypeError(
                    f"parameter {number} of {self.name} is {parameter}, and this "
                    f"{type(value).__name__} does not fit it"
                )
        return values


def _assemble(ptx: bytes, name: str, header_lines: Sequence[int]) -> bytes:
    """Return machine code, or else the PTX itself, for the driver to assemble."""
    if not _core.toolchain_paths()["nvJitLink"]:
        return ptx
    target = ptx_text.target_of(ptx)
    major, minor = capability_of(architecture_of(None))[:2]
    if not runs_on_gpu():
        major, minor = max((major, minor), target[:2])
    architecture = architecture_of((major, minor, target[2] if major >= target[0] else ""))

    def place(found: re.Match[str]) -> str:
        number = min(int(found[1]), len(header_lines))
        line = header_lines[number - 1] if number else found[1]
        return f"{name}, line {line}"

    try:
        return _core.link([(_core.InputKind.ptx, os.fsencode(name), ptx)], architecture)
    except LinkerError as error:
        # nvJitLink refuses PTX from before 2012, which drivers load, but only after checking it.
        if "(-c)' requires PTX ISA" in str(error) and ", line " not in str(error):
            return ptx
        message = re.sub(r"ptxas .*, line (\d+)", place, str(error))
        raise LinkerError(f"cannot assemble {name}:\n{message}") from None


def _entries_of(code: Embedded, name: str) -> list[Entry]:
    if ptx_text.is_binary(code.data):
        ptx_text.check_complete(code.data, name)
        _require_gpu("Loading a cubin or a fatbin")
        image = _core.RawModule(code.data)
        found = image.entries().items()
        parameters = {entry: [Parameter(size) for size in sizes] for entry, sizes in found}
    else:
        ptx = ptx_text.clean(code.data)
        image = _core.RawModule(_assemble(ptx, name, code.lines))
        parameters = ptx_text.entries(ptx)
    if not code.is_whole:
        where = f" after line {code.lines[-1]}" if code.lines else ""
        raise LinkerError(
            f"the code in {name} breaks off{where}: it is truncated, or needs the C preprocessor"
        )
    return [Entry(entry, each, image) for entry, each in parameters.items()]


class Module:
    """Kernels from `load_module`. Each is an attribute, and also `module["name"]`."""

    def __init__(self, name: str, entries: Sequence[Entry]) -> None:
        self._name = name
        self._entries = {entry.name: entry for entry in entries}

    def __repr__(self) -> str:
        return f"<module {self._name}: {', '.join(self._entries)}>"

    def __dir__(self) -> list[str]:
        return list(self._entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: str) -> Entry:
        if name not in self._entries:
            raise KeyError(f"{self._name} has no entry {name!r}; it has {', '.join(self._entries)}")
        return self._entries[name]

    def __getattr__(self, name: str) -> Entry:
        if name in ("_name", "_entries"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None


def _read(source: Any) -> tuple[bytes, str]:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), "<bytes>"
    if isinstance(source, str) and re.search(r"[\r\n]|\.version\s", source):
        return source.encode(errors="replace"), "<text>"
    if isinstance(source, str | os.PathLike):
        return Path(source).read_bytes(), os.fspath(source)
    raise TypeError(f"load_module takes text, bytes or a path, not {type(source).__name__}")


def load_module(source: str | bytes | os.PathLike[str]) -> Module:
    """Load PTX, a cubin, a fatbin or a C header that embeds them, from text, bytes or a path.

    `module.NAME[blocks, threads](arguments)` launches an entry. An array is passed as its address.
    """
    data, name = _read(source)
    is_code = ptx_text.is_binary(data) or ptx_text.is_ptx(ptx_text.clean(data))
    pieces = [Embedded(data, [])] if is_code else embedded_code(data)
    if not pieces:
        raise LinkerError(
            f"{name} is not PTX (ASCII or UTF-8 text that starts with .version), a cubin, a "
            "fatbin, or a C header that embeds one of them"
        )
    entries = [entry for piece in pieces for entry in _entries_of(piece, name)]
    if not entries:
        raise LinkerError(f"{name} has no kernels; device functions are for declare_device")
    names = [entry.name for entry in entries]
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
        raise LinkerError(f"{name} defines {repeated[0]} more than once; load one definition")
    return Module(name, entries)

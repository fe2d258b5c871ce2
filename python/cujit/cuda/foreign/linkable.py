"""What `link=` takes, and the declarations of the functions that it defines."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, NoReturn

from cujit import types
from cujit._callees import Callee
from cujit.cuda.foreign.ptx_text import checked_symbol
from cujit.cuda.stubs import only_in_kernels
from cujit.errors import LinkerError


class LoadedModule(NamedTuple):
    """What a setup or teardown callback is given."""

    handle: int
    """The driver's CUlibrary."""


_Callback = Callable[[LoadedModule], object]


class LinkableCode:
    """Code in memory, to be linked into a kernel. Use one of the subclasses.

    `setup_callback` runs once a kernel with this code has been loaded on a GPU, before its first
    launch. `teardown_callback` runs before it is unloaded.
    """

    kind: ClassVar[str]
    suffix: ClassVar[str]

    def __init__(
        self,
        data: str | bytes | io.StringIO | io.BytesIO,
        name: str | None = None,
        setup_callback: _Callback | None = None,
        teardown_callback: _Callback | None = None,
        nrt: bool = False,
    ) -> None:
        if not isinstance(data, str | bytes | bytearray | memoryview | io.StringIO | io.BytesIO):
            raise TypeError(f"{type(self).__name__} takes text or bytes, not {type(data).__name__}")
        for role, callback in (("setup", setup_callback), ("teardown", teardown_callback)):
            if callback is not None and not callable(callback):
                raise TypeError(f"{role}_callback must be callable")
        if nrt:
            raise NotImplementedError("nrt=True needs Numba's device allocator, which cujit lacks")
        self._data = data
        self.name = name or f"<unnamed-{self.kind}>"
        self.setup_callback = setup_callback
        self.teardown_callback = teardown_callback

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @property
    def data(self) -> str | bytes:
        """The code. A stream is read each time, so it may grow until a kernel is compiled."""
        data = self._data
        return data.getvalue() if isinstance(data, io.StringIO | io.BytesIO) else data

    @property
    def code(self) -> bytes:
        """The code as bytes."""
        data = self.data
        return data.encode() if isinstance(data, str) else bytes(data)

    @staticmethod
    def from_path(path: str | os.PathLike[str]) -> "LinkableCode":
        """Read a file, whose suffix tells what kind of code it holds."""
        file = Path(path)
        classes = {each.suffix: each for each in LinkableCode.__subclasses__()}
        if file.suffix not in classes:
            what = f"extension {file.suffix}" if file.suffix else "no extension"
            raise LinkerError(
                f"Don't know how to link file with {what}: {file}. Use {', '.join(classes)}"
            )
        try:
            return classes[file.suffix](file.read_bytes(), name=os.fspath(path))
        except FileNotFoundError:
            raise LinkerError(f"{file} not found") from None

    @staticmethod
    def from_path_or_obj(item: Any) -> "LinkableCode":
        """Return linkable code as it is, and read a path."""
        if isinstance(item, LinkableCode):
            return item
        if isinstance(item, str | os.PathLike):
            return LinkableCode.from_path(item)
        raise TypeError(f"Expected path to file or a LinkableCode, not {type(item).__name__}")


class PTXSource(LinkableCode):
    """PTX text."""

    kind, suffix = "ptx", ".ptx"


class CUSource(LinkableCode):
    """CUDA C++, which NVRTC compiles for the kernel's GPU."""

    kind, suffix = "cu", ".cu"


class Cubin(LinkableCode):
    """Relocatable machine code, as from `nvcc -rdc=true -cubin`."""

    kind, suffix = "cubin", ".cubin"


class Fatbin(LinkableCode):
    """Relocatable code for several GPUs."""

    kind, suffix = "fatbin", ".fatbin"


class Object(LinkableCode):
    """A host object file with relocatable device code, as from `nvcc -dc`."""

    kind, suffix = "object", ".o"


class Archive(LinkableCode):
    """A static library of such object files."""

    kind, suffix = "archive", ".a"


class LTOIR(LinkableCode):
    """Code for link-time optimisation, which can be inlined into the kernel."""

    kind, suffix = "ltoir", ".ltoir"


def link_items(link: Any) -> list[Any]:
    """Return `link=` as a list, whether it is one item or several."""
    if isinstance(link, str | bytes) or not isinstance(link, Iterable):
        return [] if link is None else [link]
    return list(link)


class ExternFunction:
    """A device function that is defined in linked code."""

    def __init__(
        self, name: str, sig: types.Signature, link: list[Any], use_cooperative: bool, abi: str
    ) -> None:
        self.name = name
        self.sig = sig
        self.link = link
        self.use_cooperative = use_cooperative
        self.abi = abi

    def __repr__(self) -> str:
        return f"<device function {self.name}, declared as {self.sig}>"

    def __call__(self, *args: Any) -> NoReturn:
        """Refuse a call on the host."""
        only_in_kernels(self.name)

    def _callee(self) -> Callee:
        signature = (tuple(self.sig.args), self.sig.return_type)
        return Callee(signatures=[signature], symbol=self.name, has_c_abi=self.abi == "c")


def declare_device(
    name: str, sig: Any, link: Any = None, use_cooperative: bool = False, abi: str = "numba"
) -> Callable[..., Any]:
    """Declare a device function that is written in CUDA C++ or PTX, so that kernels can call it.

    Arguments:
        link: paths or linkable code, linked into each kernel that calls the function.
        use_cooperative: whether it synchronises the grid, and so needs a cooperative launch.
        abi: "c" for `T f(arguments)`, or "numba" for `int f(T* result, arguments)`, which
            returns 0.
    """
    arguments, result = types.normalize_signature(sig)
    if result is None:
        raise TypeError("Return type must be provided for device declarations")
    if isinstance(result, types.Array):
        raise TypeError(f"{name} cannot return an array: return a pointer, and use cuda.carray")
    if abi not in ("numba", "c"):
        raise NotImplementedError(f"Unsupported ABI: {abi}. Use 'numba' or 'c'")
    signature = types.Signature(result, arguments)
    return ExternFunction(checked_symbol(name), signature, link_items(link), use_cooperative, abi)

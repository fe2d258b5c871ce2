"""The exceptions and warnings that cujit raises."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

_MAX_CALLERS_SHOWN = 6


class Frame(NamedTuple):
    """A place in kernel code. Columns are UTF-8 offsets, and `end_column` is 0 when unknown."""

    file: str
    function: str
    line: int
    column: int
    end_column: int

    def heading(self) -> str:
        """Name the place as a traceback does."""
        return f'File "{self.file}", line {self.line}, in {self.function}'

    def excerpt(self) -> list[str]:
        """Return the source line with carets under it, or nothing if the source is gone."""
        import unicodedata

        from cujit._sources import source_line

        source = source_line(self.file, self.line).encode(errors="replace")
        if not source.strip():
            return []

        def width(text: bytes) -> int:
            letters = text.decode(errors="ignore")
            return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)

        indent = len(source) - len(source.lstrip())
        start = max(self.column, indent)
        marked = source[start : self.end_column or len(source)]
        carets = " " * width(source[indent:start]) + "^" * max(width(marked), 1)
        return [source[indent:].decode(), carets]


class NumbaError(Exception):
    """The base of compile errors, under the name that programs written for Numba catch."""


class TypingError(NumbaError):
    """Kernel code is ill-typed or unsupported."""

    reason: str = ""
    frames: Sequence[Frame] = ()
    """Where the mistake is, and then the calls that led there."""

    @classmethod
    def located(
        cls, reason: str, frames: Sequence[tuple[str, str, int, int, int]]
    ) -> "TypingError":
        """Build the error with its source line, caret and chain of calls."""
        places = [Frame(*frame) for frame in frames]
        lines = [reason]
        if places:
            lines.append(f"  {places[0].heading()}")
            lines += [f"    {line}" for line in places[0].excerpt()]
        callers = [f"  called from {place.heading()}" for place in places[1:]]
        if len(callers) > _MAX_CALLERS_SHOWN:
            half = _MAX_CALLERS_SHOWN // 2
            callers[half:-half] = [f"  ... {len(callers) - 2 * half} more calls ..."]
        error = _ALSO_BUILTIN.get(reason.partition(":")[0], cls)("\n".join(lines + callers))
        error.reason = reason
        error.frames = places
        return error


class ConstantValueError(TypingError, ValueError):
    """A constant in kernel code has the right type, but a value that is not allowed."""


_ALSO_BUILTIN: dict[str, type[TypingError]] = {"ValueError": ConstantValueError}


def _derive_from_cuda_core(own: type[Exception], name: str) -> None:
    """Let handlers catch `own` by the name that numba-cuda raises, if the program has loaded it."""
    theirs = getattr(sys.modules.get("cuda.core._utils.cuda_utils"), name, None)
    if theirs is not None and not issubclass(own, theirs):
        own.__bases__ += (theirs,)


class InternalError(Exception):
    """A bug in cujit."""


class CudaDriverError(Exception):
    """The CUDA driver cannot do what was asked."""


class CudaAPIError(CudaDriverError):
    """A call into the CUDA driver failed. `code` is its CUresult, which starts the message."""

    def __init__(self, code: int | str, msg: str = "") -> None:
        _derive_from_cuda_core(CudaAPIError, "CUDAError")
        message = code if isinstance(code, str) else f"[{code}] {msg}"
        super().__init__(message)
        number, _, self.msg = message.removeprefix("[").partition("] ")
        self.code = int(number) if number.isdecimal() else None


class OutOfMemoryError(CudaAPIError, MemoryError):
    """The device has too little free memory."""


class LaunchError(CudaAPIError, ValueError):
    """A launch asks for a grid, a block or shared memory that the device cannot give."""


class CudaSupportError(ImportError):
    """The driver, a device or one of NVIDIA's libraries is missing or unusable."""


class NvvmError(Exception):
    """libNVVM rejected a program or its options."""


class LinkerError(RuntimeError):
    """Assembling or linking GPU code failed."""


class NvrtcError(LinkerError):
    """NVRTC rejected linked CUDA C++."""

    def __init__(self, message: str) -> None:
        _derive_from_cuda_core(NvrtcError, "NVRTCError")
        super().__init__(message)


class KernelRuntimeError(RuntimeError):
    """A running kernel could not go on."""


class NumbaWarning(Warning):
    """The base of cujit's warnings, under the name that programs written for Numba filter."""


class NumbaPerformanceWarning(NumbaWarning):
    """A launch is wasteful. It is issued only if a switch in `cujit.config` asks for it."""


class NumbaInvalidConfigWarning(NumbaWarning):
    """Options of `cuda.jit` work against each other."""


class NumbaDebugInfoWarning(NumbaWarning):
    """A debugger will not be able to show a function's source."""

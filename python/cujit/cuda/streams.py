"""Streams, which order work, and events, which mark points in them."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from cujit import _core, config
from cujit.errors import CudaAPIError

if TYPE_CHECKING:
    import asyncio

StreamLike: TypeAlias = Any
"""0 for none, a stream of cujit, CuPy, PyTorch or cuda.core, or a raw handle."""

LEGACY_HANDLE = 1
PER_THREAD_HANDLE = 2


class Handle(int):
    """A driver handle. Programs read it as an integer, or through `value` as with ctypes."""

    @property
    def value(self) -> int:
        """The handle as a plain integer."""
        return int(self)


class Stream:
    """A queue of work that runs in order. Work on different streams may overlap."""

    def __init__(self, handle: int, external: bool = False, own: _core.Stream | None = None):
        self.handle = Handle(handle)
        self.external = external
        # The launcher reads these two. Without `_stream`, the handle serves any context.
        self._stream = own
        default = PER_THREAD_HANDLE if config.CUDA_PER_THREAD_DEFAULT_STREAM else LEGACY_HANDLE
        self.ptr = handle or default

    def __int__(self) -> int:
        return int(self.handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self.handle)

    def __repr__(self) -> str:
        names = {
            0: "Default",
            LEGACY_HANDLE: "Legacy default",
            PER_THREAD_HANDLE: "Per-thread default",
        }
        if self.handle in names:
            return f"<{names[self.handle]} CUDA stream>"
        return f"<{'External ' if self.external else ''}CUDA stream {self.handle:#x}>"

    def _resolved(self) -> _core.Stream:
        return self._stream or _core.current_device().stream_for(self)

    def synchronize(self) -> None:
        """Wait for the stream's work, and raise any error that a kernel left."""
        self._resolved().synchronize()

    def query(self) -> bool:
        """Say whether all of the stream's work has finished, without waiting."""
        return self._resolved().is_idle()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Wait for the stream's work at the end of a `with` block."""
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Self, int, Any], object], arg: Any = None) -> None:
        """Call `callback(stream, status, arg)` once the work queued so far has finished.

        It runs on another thread and must not use CUDA. Later work on the stream waits for it.
        """
        if not callable(callback):
            raise TypeError(f"a stream's callback must be callable, not {type(callback).__name__}")
        self._resolved().add_callback(lambda status: callback(self, status, arg))

    def async_done(self) -> "asyncio.Future[Self]":
        """Return a future that gives this stream once the work queued so far has finished."""
        import asyncio

        loop = asyncio.get_running_loop()
        future: asyncio.Future[Self] = loop.create_future()

        def settle(status: int) -> None:
            if future.done():
                return
            try:
                if status:
                    raise CudaAPIError(status, "work on this stream failed")
                context.raise_kernel_error()
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(self)

        def notify(_stream: Self, status: int, _arg: None) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
                loop.call_soon_threadsafe(settle, status)

        context = _core.current_device()
        self.add_callback(notify)
        return future


class Event:
    """A point in a stream, which the host or other streams can wait for."""

    def __init__(self, timing: bool = True) -> None:
        self._event = _core.Event(_core.current_device(), bool(timing))
        self.handle = Handle(self._event.handle)

    def record(self, stream: StreamLike = 0) -> None:
        """Set the event to the end of the work queued on `stream` so far."""
        self._event.record(stream)

    def query(self) -> bool:
        """Say whether the work before the event has finished, without waiting."""
        return self._event.query()

    def synchronize(self) -> None:
        """Wait for the work before the event, and raise any error that a kernel left."""
        self._event.synchronize()

    def wait(self, stream: StreamLike = 0) -> None:
        """Make later work on `stream` wait for the event. The host does not wait."""
        self._event.wait(stream)

    def elapsed_time(self, evtend: "Event") -> float:
        """Return the milliseconds from this event to `evtend`. Both must have happened."""
        return self._event.milliseconds_until(evtend._event)


def stream() -> Stream:
    """Create a stream. Like Numba's, it takes turns with the default stream."""
    own = _core.current_device().create_stream()
    return Stream(own.handle, own=own)


def default_stream() -> Stream:
    """Return the stream that work goes to when none is named."""
    return Stream(0)


def legacy_default_stream() -> Stream:
    """Return the default stream that all threads share."""
    return Stream(LEGACY_HANDLE)


def per_thread_default_stream() -> Stream:
    """Return the stream that stands for each thread's own default."""
    return Stream(PER_THREAD_HANDLE)


def external_stream(ptr: int) -> Stream:
    """Wrap another library's stream handle. That library must keep the stream alive."""
    if not isinstance(ptr, int):
        raise TypeError(f"ptr for external stream must be an int, not {type(ptr).__name__}")
    return Stream(ptr, external=True)


def event(timing: bool = True) -> Event:
    """Create an event. One without `timing` is cheaper, and cannot be timed."""
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """Return the milliseconds between two events that have happened."""
    return evtstart.elapsed_time(evtend)

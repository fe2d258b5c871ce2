"""The configuration of the launch that is being compiled for, which overloads may read."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Callback = Callable[[Any, "LaunchConfig"], object]

_state = threading.local()
_captures: list[tuple[object, dict[str, "LaunchConfig | None"]]] = []


class LaunchConfig:
    """One launch. Callbacks added while it compiles run before each launch of that code."""

    def __init__(
        self,
        dispatcher: Any,
        griddim: Sequence[int],
        blockdim: Sequence[int],
        sharedmem: int,
        args: Sequence[Any],
    ) -> None:
        self.dispatcher = dispatcher
        self.griddim = tuple(griddim)
        self.blockdim = tuple(blockdim)
        self.sharedmem = sharedmem
        self.args = tuple(args)
        self.pre_launch_callbacks: list[Callback] = []
        self.identity = object()
        """Stands for this launch in caches, without keeping its arguments alive."""

    @property
    def key(self) -> tuple[object, ...]:
        """What tells this configuration from others."""
        return self.griddim, self.blockdim, self.sharedmem

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Make this the configuration that the calling thread sees, while the block runs."""
        for dispatcher, record in _captures:
            if dispatcher is self.dispatcher:
                record["config"] = self
        outer, _state.config = current_launch_config(), self
        try:
            yield
        finally:
            _state.config = outer


def current_launch_config() -> LaunchConfig | None:
    """Return the launch that this thread is compiling for, if there is one."""
    return getattr(_state, "config", None)


def ensure_current_launch_config() -> LaunchConfig:
    """Return the launch that this thread is compiling for, or raise RuntimeError."""
    config = current_launch_config()
    if config is None:
        raise RuntimeError("this thread is not compiling a kernel for a launch")
    return config


@contextlib.contextmanager
def capture_compile_config(dispatcher: object) -> Iterator[dict[str, LaunchConfig | None]]:
    """Give a dictionary whose "config" becomes the launch that makes the kernel compile."""
    capture: tuple[object, dict[str, LaunchConfig | None]] = dispatcher, {"config": None}
    _captures.append(capture)
    try:
        yield capture[1]
    finally:
        _captures.remove(capture)

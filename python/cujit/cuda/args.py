"""Wrappers that say which way a NumPy argument is copied, and the hook that extensions use."""

from collections.abc import Callable, Sequence
from typing import Any

from cujit import types


class ArgHint:
    """A kernel argument, with the directions in which its NumPy arrays are copied."""

    _copies_in = True
    _copies_out = True

    def __init__(self, value: Any) -> None:
        self.value = value


class In(ArgHint):
    """Copied to the device and not back, even if the kernel writes it."""

    _copies_out = False


class Out(ArgHint):
    """Copied back from the device and not to it, so the kernel must write every element."""

    _copies_in = False


class InOut(ArgHint):
    """Copied to the device, and back if the kernel can write it. A bare array means the same."""


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    """Wrap `value` in `default`, unless it has a hint already."""
    return value if isinstance(value, ArgHint) else default(value)


def apply_extensions(
    extensions: Sequence[Any],
    values: Sequence[Any],
    stream: Any,
    afterwards: list[Callable[[], None]],
) -> tuple[Any, ...]:
    """Pass each argument through every extension's `prepare_args`, from the last to the first."""
    prepared = []
    for value in values:
        try:
            kind = types.typeof(value)
        except TypeError:  # Turning such values into ones that have a type is an extension's job.
            kind = None
        for extension in reversed(extensions):
            kind, value = extension.prepare_args(kind, value, stream=stream, retr=afterwards)
        prepared.append(value)
    return tuple(prepared)

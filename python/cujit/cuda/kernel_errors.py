"""Rebuilds on the host the exception that a kernel's thread raised."""

import ast
import sys
from collections.abc import Sequence
from types import TracebackType

from cujit._sources import python_name, source_line
from cujit.errors import Frame

_MOST_CALLERS_SHOWN = 8


def _traceback_at(frame: Frame, inner: TracebackType | None) -> TracebackType:
    """Make a traceback entry for a line of kernel code, which has no Python frame of its own."""
    # Python draws carets from the position of the entry's instruction.
    tree = ast.parse("current_frame()", mode="eval")
    text = source_line(frame.file, frame.line).encode(errors="replace")
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            node.lineno = node.end_lineno = frame.line
            node.col_offset = frame.column
            node.end_col_offset = max(frame.end_column or len(text), frame.column)
    code = compile(tree, python_name(frame.file), "eval").replace(co_name=frame.function)
    finished = eval(code, {"current_frame": sys._getframe})
    return TracebackType(inner, finished, finished.f_lasti, frame.line)


def make_exception(
    cls: type[BaseException],
    pieces: Sequence[object],
    frames: Sequence[Frame],
    possible_callers: Sequence[Frame],
    block: Sequence[int],
    thread: Sequence[int],
) -> BaseException:
    """Return an instance of `cls` that says where and in which thread it was raised.

    `frames` is the place, and then the calls that are known to have led there.
    """
    frame = frames[0]
    # Numba's wording, which programs match. It lists the indices from z to x.
    place = (
        f"In function {frame.function!r}, file {frame.file}, line {frame.line}, "
        f"tid={list(reversed(thread))} ctaid={list(reversed(block))}"
    )
    reason = "".join(map(str, pieces))
    message = f"{place}: {reason}" if reason else place
    try:
        error = cls(message)
    except TypeError:  # The class wants other arguments.
        error = cls.__new__(cls, message)
    error.add_note(f"Raised by threadIdx {tuple(thread)} in blockIdx {tuple(block)}.")
    if possible_callers:
        places = list(dict.fromkeys(caller.heading() for caller in possible_callers))
        places[_MOST_CALLERS_SHOWN:] = ["..."] if len(places) > _MOST_CALLERS_SHOWN else []
        error.add_note("\n  ".join([f"{frames[-1].function} was called from one of:", *places]))
    traceback = None
    for frame in frames:
        traceback = _traceback_at(frame, traceback)
    return error.with_traceback(traceback)

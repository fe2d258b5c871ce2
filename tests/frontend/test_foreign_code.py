"""Code that was never meant to be a kernel either compiles or raises a located TypingError."""

import importlib
import inspect
import os
import sys
import warnings
from types import FunctionType

import pytest

from cujit import _core, types
from cujit.errors import TypingError

SOME_MODULES = (
    "bisect calendar colorsys datetime fractions heapq operator random statistics".split()
)
# Importing these opens a window or a browser, or prints.
NOISY_MODULES = {"antigravity", "idlelib", "this", "tkinter", "turtle", "turtledemo", "__main__"}
ARGUMENT_TYPES = [types.int64, types.float32[:, ::1], types.UniTuple(types.float64, 3)]


def modules():
    is_long = "CUJIT_TEST_LONG" in os.environ
    for name in sorted(sys.stdlib_module_names - NOISY_MODULES) if is_long else SOME_MODULES:
        try:
            importlib.import_module(name)
        except ImportError:
            continue
        yield from [
            module for key, module in list(sys.modules.items()) if key.split(".")[0] == name
        ]


def functions_of(module):
    for value in list(vars(module).values()):
        for candidate in list(vars(value).values()) if inspect.isclass(value) else [value]:
            if isinstance(candidate, FunctionType) and candidate.__globals__ is vars(module):
                yield candidate


@pytest.mark.no_cubin
def test_the_standard_library():
    compiled, refused, faults = 0, 0, []
    with warnings.catch_warnings(action="ignore"):
        for function in {each for module in modules() for each in functions_of(module)}:
            for argument in ARGUMENT_TYPES:
                arguments = [argument] * function.__code__.co_argcount
                try:
                    program = _core.Program(
                        function, arguments, None, _core.Options(), kernel=False
                    )
                    _core.emit(program, "llvm", 90, "numba")
                    compiled += 1
                except Exception as error:
                    refused += 1
                    if not (isinstance(error, TypingError) and error.frames):
                        faults.append(f"{function.__module__}.{function.__qualname__}: {error!r}")
    print(f"{compiled} compiled, {refused} refused")
    assert not faults, "\n".join(faults[:30])
    assert compiled > 50

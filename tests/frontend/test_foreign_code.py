"""Code that was never meant to be a kernel either compiles or raises a located TypingError.

CUJIT_TEST_LONG=1 tries the whole standard library.
"""

import gc
import importlib
import os
import pkgutil
import sys
import warnings
from types import CellType, CodeType, FunctionType

import pytest

from cujit import _core, types
from cujit.errors import TypingError

SOME_MODULES = (
    "bisect calendar colorsys datetime fractions heapq operator random statistics".split()
)
# Importing these opens a window or a browser, prints, or runs a program.
NOISY_MODULES = {"antigravity", "idlelib", "this", "tkinter", "turtle", "turtledemo", "__main__"}
NOISY_MODULES |= {"test", "tests"}
ARGUMENT_TYPES = [types.int64, types.float32[:, ::1], types.UniTuple(types.float64, 3)]


def import_with_submodules(name):
    try:
        module = importlib.import_module(name)
    except Exception:  # It is for another system, or this build lacks its library.
        return
    yield module
    for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
        if child.name not in NOISY_MODULES:
            yield from import_with_submodules(f"{name}.{child.name}")


def code_within(code):
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from code_within(inner)


def functions():
    """Return each function that exists, and each inner one with a number in its cells."""
    is_long = "CUJIT_TEST_LONG" in os.environ
    names = sorted(sys.stdlib_module_names - NOISY_MODULES) if is_long else SOME_MODULES
    scopes = {id(vars(module)) for name in names for module in import_with_submodules(name)}
    found = {
        id(each.__code__): each
        for each in gc.get_objects()
        if type(each) is FunctionType and id(each.__globals__) in scopes
    }
    for outer in list(found.values()):
        for code in code_within(outer.__code__):
            cells = tuple(CellType(1) for _ in code.co_freevars)
            found.setdefault(id(code), FunctionType(code, outer.__globals__, closure=cells))
    return list(found.values())


@pytest.mark.no_cubin
def test_the_standard_library():
    compiled, refused, faults = 0, 0, []
    with warnings.catch_warnings(action="ignore"):
        for function in functions():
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
    print(f"{(compiled + refused) // len(ARGUMENT_TYPES)} functions")
    print(f"{compiled} signatures compiled, {refused} refused")
    assert not faults, "\n".join(faults[:30])
    assert compiled > 20

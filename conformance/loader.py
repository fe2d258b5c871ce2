"""Imports numba-cuda's tests and test helpers from its wheel, with `numba.cuda` patched to cujit.

Many of these files import Numba's internals for a few of their tests. So each top-level statement
runs by itself, and one that fails leaves names that raise its error when they are used. Only the
tests that need such a name fail.

The suite switches some tests off for all users, because of faults in Numba. Those run here.
"""

import ast
import importlib.machinery
import importlib.util
import os
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace

PACKAGE = "numba.cuda.tests"
HELPERS = "numba.cuda.testing"
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))

# Facts about the environment, which the helpers read from Numba's internals.
STAND_INS = {
    "IS_NUMPY_2": True,
    "PYVERSION": sys.version_info[:2],
    "cffi_utils": SimpleNamespace(SUPPORTED=importlib.util.find_spec("cffi") is not None),
    "libs": SimpleNamespace(get_cuda_include_dir=lambda: TOOLKIT / "include"),
    "get_conda_ctk_libdir": lambda: None,
    "_have_nvjitlink": lambda: True,
}
HELPER_OVERRIDES = {
    "cc_X_or_above": lambda major, minor: True,
    "cudadevrt_missing": lambda: False,
    "skip_if_nvjitlink_missing": lambda reason: lambda test: test,
}


def wheel_folder():
    return Path(importlib.util.find_spec("numba_cuda").origin).parent / "numba" / "cuda"


class Unavailable:
    """Takes the place of what a failed statement would have defined."""

    def __init__(self, error):
        self._error = error

    def __call__(self, *arguments, **keywords):
        raise self._error

    __getitem__ = __iter__ = __bool__ = __instancecheck__ = __mro_entries__ = __call__

    def __getattr__(self, name):
        # Test discovery probes every global.
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        raise self._error


def substitute(name, tests):
    """What to bind to a name whose statement is failing. `tests` are a lost class's tests."""
    if name in STAND_INS:
        return STAND_INS[name]
    unavailable = Unavailable(sys.exception())
    if tests:
        return type(name, (unittest.TestCase,), dict.fromkeys(tests, lambda self: unavailable()))
    return (lambda *arguments: unavailable()) if name.startswith("test") else unavailable


def bound_names(statement):
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            names = [alias.asname or alias.name for alias in aliases]
            return [name for name in names if name.isidentifier()]
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=targets):
            nodes = (node for target in targets for node in ast.walk(target))
            return [n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
    return []


def is_unconditional_skip(node):
    """A bare `@unittest.skip` stays: its one test allocates twice the device's memory."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="unittest"), attr="skip")):
            return True
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="skipTest"))):
            return True
    return False


def lift_skips(definition):
    """Drop `@unittest.skip(reason)`, and empty a method that does nothing but skip."""
    decorators = definition.decorator_list
    decorators[:] = [each for each in decorators if not is_unconditional_skip(each)]
    if all(map(is_unconditional_skip, definition.body)):
        definition.body = [ast.copy_location(ast.Pass(), definition.body[0])]


def guarded(statement):
    tests = []
    if isinstance(statement, ast.ClassDef | ast.FunctionDef):
        lift_skips(statement)
    if isinstance(statement, ast.ClassDef):
        methods = (name for member in statement.body for name in bound_names(member))
        tests = [name for name in methods if name.startswith("test")]
    if isinstance(statement, ast.ClassDef | ast.If):
        statement.body = tolerant(statement.body)
    fallbacks = [f"{name} = __substitute__({name!r}, {tests})" for name in bound_names(statement)]
    attempt = ast.parse(f"try: pass\nexcept Exception: {'; '.join(fallbacks) or 'pass'}").body[0]
    attempt.body = [statement]
    return attempt


def tolerant(statements):
    result = []
    for statement in statements:
        match statement:
            case ast.ImportFrom(module="__future__") | ast.Expr(value=ast.Constant()):
                result.append(statement)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                imports = (ast.ImportFrom(module, [alias], level) for alias in aliases)
                result += [guarded(ast.copy_location(each, statement)) for each in imports]
            case _:
                result.append(guarded(statement))
    return result


class TolerantLoader(importlib.machinery.SourceFileLoader):
    def get_code(self, name):
        tree = ast.parse(self.get_data(self.path))
        tree.body = tolerant(tree.body)
        return compile(tree, self.path, "exec")

    def exec_module(self, module):
        module.__substitute__ = substitute
        super().exec_module(module)
        if module.__name__ == HELPERS:
            vars(module).update(HELPER_OVERRIDES)
        elif module.__name__ == f"{PACKAGE}.support":
            # It counts allocations on Numba's device heap, and cujit has none.
            module.MemoryLeakMixin = type("MemoryLeakMixin", (), {})


class Finder:
    def find_spec(self, name, path, target=None):
        if name != HELPERS and not f"{name}.".startswith(f"{PACKAGE}."):
            return None
        stem = wheel_folder().joinpath(*name.split(".")[2:])
        file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if not file.exists():
            return None
        loader = TolerantLoader(name, str(file))
        return importlib.util.spec_from_file_location(name, file, loader=loader)


def install():
    import cujit

    cujit.patch_numba()
    cujit.cuda.HAS_NUMBA = True
    sys.meta_path.insert(0, Finder())

"""Run by any CPython: pickles the functions of the files named, so that another can translate them.

With no files, it takes that CPython's own standard library.
"""

import opcode
import pickle
import sys
import sysconfig
import warnings
from pathlib import Path
from types import CodeType, SimpleNamespace

FIELDS = """argcount kwonlyargcount cellvars code exceptiontable filename firstlineno flags freevars
linetable name names varnames""".split()
IS_FUNCTION = 1
SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "lib2to3", "idlelib"}


def stand_in(code):
    constants = tuple(stand_in(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    fields = {f"co_{field}": getattr(code, f"co_{field}") for field in FIELDS}
    return SimpleNamespace(co_consts=constants, **fields)


def functions_in(code):
    if code.co_flags & IS_FUNCTION:
        yield code
    for constant in code.co_consts:
        if hasattr(constant, "co_code"):
            yield from functions_in(constant)


def standard_library():
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        if SKIPPED_FOLDERS.isdisjoint(path.relative_to(root).parts):
            yield path


def compile_file(path):
    with warnings.catch_warnings(action="ignore"):
        return compile(Path(path).read_bytes(), str(path), "exec")


if __name__ == "__main__":
    opcodes = SimpleNamespace(
        opname=list(opcode.opname),
        EXTENDED_ARG=opcode.EXTENDED_ARG,
        _common_constants=list(getattr(opcode, "_common_constants", ())),
    )
    modules = [stand_in(compile_file(path)) for path in sys.argv[1:] or standard_library()]
    pickle.dump((sys.version_info.minor, opcodes, modules), sys.stdout.buffer, protocol=4)

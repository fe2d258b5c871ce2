"""Random programs give the same bits on the device as CPython gives under the documented rules.

For a long run: `python tests/generated/test_generated_programs.py FIRST_SEED COUNT`.
"""

import linecache
import math
import sys
import traceback

import model_runtime
import numpy as np
import pytest
from generated_programs import CLASSES, MODEL_NAMES, TABLE, THREADS, Program
from model_numbers import TYPES

from cujit import cuda, types

OPTIONS = [{}, {}, {"debug": True}, {}, {"opt": False}, {"lineinfo": True}]
OUTPUTS = ["wholes", "reals", "records", "totals"]


def run_on_device(source, options, arguments):
    """Return the outputs, and the class of the exception that the launch raised, if any."""
    scope = {kind.name: getattr(types, kind.name) for kind in TYPES.values()}
    scope |= CLASSES | {"TABLE": TABLE, "cuda": cuda, "math": math}
    linecache.cache["<generated>"] = (len(source), None, source.splitlines(True), "<generated>")
    exec(compile(source, "<generated>", "exec"), scope)
    outputs = [cuda.to_device(array) for array in arguments[1:]]
    raised = None
    try:
        cuda.jit(scope["kernel"], **options)[1, THREADS](arguments[0], *outputs)
        cuda.synchronize()
    except model_runtime.KERNEL_ERRORS as error:
        raised = type(error)
    return [array.copy_to_host() for array in outputs], raised


def differences(name, actual, expected):
    """Compare by `repr`, which tells -0.0 from 0.0 and takes all NaNs as one."""
    for index in np.ndindex(expected.shape):
        if repr(actual[index]) != repr(expected[index]):
            yield f"{name}{list(index)} is {actual[index]!r}, not {expected[index]!r}"


def check(seed, program):
    options = {"debug": False} | OPTIONS[seed % len(OPTIONS)]
    expected = program.arguments()
    failures = model_runtime.launch(
        program.source, MODEL_NAMES, THREADS, expected, checked=options["debug"]
    )
    actual, raised = run_on_device(program.source, options, program.arguments())
    assert raised in (failures or {None}), f"{raised} was raised, not {failures}"
    wrong = [line for row in zip(OUTPUTS, actual, expected[1:]) for line in differences(*row)]
    assert not wrong, "\n".join([f"with {options}:", *wrong[:4]])


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(48))
def test_program(seed):
    program = Program(seed)
    print(program.source)
    check(seed, program)


def main(first, count):
    failed = []
    for seed in range(first, first + count):
        if seed % 50 == 0:
            print(f"at seed {seed}", flush=True)
        try:
            check(seed, Program(seed))
        except Exception:
            failed.append(seed)
            print(f"seed {seed}: {traceback.format_exc(limit=-1)}", flush=True)
    print(f"{count} programs from seed {first}; {len(failed)} failed: {failed}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

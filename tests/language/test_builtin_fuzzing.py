"""Any builtin, given any values, compiles or is refused with a located TypingError.

Run this file for a longer campaign: it takes the number of calls, and a seed.
"""

import cmath
import collections
import dataclasses
import enum
import math
import operator
import random
import sys
import warnings

import numpy as np
import pytest

from cujit import _core, cuda, types
from cujit.errors import TypingError

Point = collections.namedtuple("Point", "x y")
Box = dataclasses.make_dataclass("Box", ["item"], frozen=True)
Level = enum.IntEnum("Level", "LOW HIGH")
Colour = enum.Enum("Colour", {"RED": 0.5, "BLUE": 1.5})
RECORD = np.dtype([("n", "i2"), ("v", "f4", (2, 2)), ("s", "S3")])

SCALARS = "b1 i1 i4 i8 u1 u4 u8 f2 bfloat16 f4 f8 c8 c16".split()
ARRAYS = "b1[:] i4[::1] u8[:] f2[:] f4[:,::1] f8[:] f8[::1,:] c8[:] f8[:,:,:]".split()
ARRAYS += ["Array(i8, 0, 'C')", "CharSeq(3)[:]"]
OTHERS = ["optional(f8)", "optional(i4[:])", "CPointer(f4)", "NPDatetime('s')", "NPTimedelta('ms')"]
PARAMETERS = [*map(types.as_type, SCALARS + ARRAYS + OTHERS), types.from_dtype(RECORD)[:]]
CONSTANTS = """
    0 1 -1 2 3 64 2**31 -2**63 2**63 2**64 0.5 -0.0 1e308 math.nan 1j True None ... '' 'n' b'ab' ()
    (0,) (1,2) (-1,2) ((),) slice(None) slice(0,0) range(3) range(0) np.float32 np.uint8 int RECORD
    TABLE EMPTY Level.LOW Colour.RED Level Point Box abs min math cuda.threadIdx ValueError
    cuda.local.array(2,'f4') cuda.shared.array(0,'i4') cuda.float32x2(1,2) cuda.cg.this_grid()
""".split()
METHODS = """
    all any argmax argmin astype bit_count bit_length conjugate copy count dot fill index indices
    item max mean min prod ravel reshape std sum swapaxes transpose var view
""".split()
ATTRIBUTES = "T ctypes.data dtype flat imag n nbytes real s shape start strides v value x".split()
OPERATORS = "+ - * / // % ** << >> & | ^ < == != in is and or".split()
FORMS = [
    "({}, {})", "({} if p0 else {})", "{}[{}]", "{}[{}, {}]", "{}[{}:{}]", "{}[::{}]", "(-{})",
    "(~{})", "(not {})", "Point({}, {})", "Box({})", "f'{{({})}}'", "f'{{({}):8.2f}}'", "{}({})",
    "(*{},)", "(lambda: {})", "(lambda: {})()", "(p3 if p0 else p6)",
]  # fmt: skip
STATEMENTS = [
    "return {}", "return {}", "print({})", "{}[{}] = {}", "{}[{}] += {}", "{}[:] = {}", "x, y = {}",
    "for x in {}: print(x)", "x = {}; x += {}", "assert {}, {}", "raise ValueError({})",
    "({}).n = {}", "x = {}\n while p0: x = {}\n return x",
]  # fmt: skip
SCOPE = globals() | {"TABLE": np.arange(6.0).reshape(2, 3), "EMPTY": np.zeros(0, np.int8)}
MODULES = {"math": math, "cmath": cmath, "operator": operator, "np": np, "cuda": cuda}


def function_names():
    own = [name for name in _core.builtin_functions("") if name.partition(".")[0] in MODULES]
    common = [name for name in own if "libdevice" not in name] + own[::20]
    common += [name.removeprefix("builtins.") for name in _core.builtin_functions("builtins.")] * 3
    common += [name.replace("numpy", "np") for name in _core.builtin_functions("numpy.")]
    common += [f"np.{name}" for name, value in vars(np).items() if isinstance(value, np.ufunc)]
    extra = "sum mean nanmax var dot clip where round angle searchsorted count_nonzero linalg.norm"
    common += [f"np.{name}" for name in extra.split()] + [f"cuda.{name}" for name in SCALARS]
    return common + [f"cuda.{a}_{b}" for a in ("warp", "block") for b in ("scan", "reduce")]


def expression(generator, functions, depth):
    def inner(count=1):
        return ", ".join(expression(generator, functions, depth - 1) for _ in range(count))

    choice = generator.random()
    if depth == 0 or choice < 0.25:
        is_constant = generator.random() < 0.35
        parameter = f"p{generator.randrange(len(PARAMETERS))}"
        return f"({generator.choice(CONSTANTS)})" if is_constant else parameter
    if choice < 0.6:
        return f"{generator.choice(functions)}({inner(generator.choice([0, 1, 1, 1, 2, 2, 3, 4]))})"
    if choice < 0.7:
        return f"{inner()}.{generator.choice(METHODS)}({inner(generator.choice([0, 0, 1, 2]))})"
    if choice < 0.75:
        return f"{inner()}.{generator.choice(ATTRIBUTES)}"
    if choice < 0.85:
        return f"({inner()} {generator.choice(OPERATORS)} {inner()})"
    return generator.choice(FORMS).format(inner(), inner(), inner())


def attempt(statement, debug):
    scope = dict(SCOPE)
    try:
        exec(f"def f({', '.join(f'p{i}' for i in range(len(PARAMETERS)))}):\n {statement}", scope)
    except SyntaxError:
        return "not Python"
    options = _core.Options()
    options.debug = options.check_all = options.check_bounds = debug
    try:
        program = _core.Program(scope["f"], PARAMETERS, None, options, kernel=False)
    except TypingError as error:
        assert error.frames
        return "refused"
    _core.emit(program, "llvm", 90)
    _core.emit(program, "llvm", 0)
    return "compiled"


def fuzz(count, seed):
    generator, functions = random.Random(seed), function_names()
    outcomes, faults = collections.Counter(), []
    for _ in range(count):
        parts = [expression(generator, functions, generator.choice([0, 1, 1, 2])) for _ in range(3)]
        statement = generator.choice(STATEMENTS).format(*parts)
        try:
            with warnings.catch_warnings(action="ignore"):
                outcomes[attempt(statement, debug=generator.random() < 0.2)] += 1
        except Exception as error:
            faults.append(f"{statement}: {error!r}")
    assert not faults, "\n".join(faults)
    return outcomes


@pytest.mark.no_cubin
def test_random_calls():
    assert fuzz(2000, seed=0)["compiled"] > 100


if __name__ == "__main__":
    print(fuzz(*map(int, sys.argv[1:])))

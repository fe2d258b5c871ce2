"""The CPU has its own version of each function, so both targets are held to one reference."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from language_support import all_pairs, assert_same, edges, evaluate, member, result_type

from cujit import cuda, float32, float64, types
from cujit.cuda import libdevice

NAMES = [name for name in dir(libdevice) if not name.startswith("_")]
MODES = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}


def test_every_function_runs():
    assert len(NAMES) == 317
    for arity in (1, 2, 3):
        functions = [getattr(libdevice, name) for name in NAMES]
        typed = [(f, result_type(f, *[float32] * arity)) for f in functions]
        calls = [member(f, 0) if isinstance(t, types.BaseTuple) else f for f, t in typed if t]
        results = evaluate(calls, *[np.array([1.0], np.float32)] * arity)
        assert not any(np.isnan(result).any() for result in results)


def rounded(exact, dtype, mode):
    nearest = dtype(exact)
    candidates = [
        np.nextafter(nearest, dtype(-np.inf)),
        nearest,
        np.nextafter(nearest, dtype(np.inf)),
    ]
    below = max(each for each in candidates if Fraction(float(each)) <= exact)
    above = min(each for each in candidates if Fraction(float(each)) >= exact)
    return {"rn": nearest, "rz": below if exact > 0 else above, "rd": below, "ru": above}[mode]


@pytest.mark.parametrize(("letter", "dtype"), [("f", np.float32), ("d", np.float64)])
def test_directed_arithmetic(letter, dtype):
    a, b = all_pairs(np.array([1, -1 / 3, 1e9], dtype), np.array([0.1, -7, 3e-9], dtype))
    operations = {"add": Fraction.__add__, "mul": Fraction.__mul__, "div": Fraction.__truediv__}
    cases = [(name, mode) for name in operations for mode in MODES]
    functions = [getattr(libdevice, f"{letter}{name}_{mode}") for name, mode in cases]
    for (name, mode), actual in zip(cases, evaluate(functions, a, b)):
        exact = map(operations[name], map(Fraction, a.tolist()), map(Fraction, b.tolist()))
        assert_same(actual, [rounded(x, dtype, mode) for x in exact], [a, b], label=name + mode)


@pytest.mark.parametrize("word", ["float", "double"])
def test_directed_conversions(word):
    dtype = np.float32 if word == "float" else np.float64
    x = np.array([0.5, 1.5, -2.5, -0.7, 3e9, 1e19, 1e30, -1e30], dtype)
    targets = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
    cases = [(name, mode) for name in targets for mode in MODES]
    functions = [getattr(libdevice, f"{word}2{name}_{mode}") for name, mode in cases]
    for (name, mode), actual in zip(cases, evaluate(functions, x)):
        limits = np.iinfo(targets[name])
        expected = [min(max(MODES[mode](each), limits.min), limits.max) for each in x.tolist()]
        assert actual.view(targets[name]).tolist() == expected, (name, mode)

    n = np.array([5, 2**62 + 1, -(2**61) - 3])
    cases = [(name, mode) for name in ("ll", "ull") for mode in MODES]
    functions = [getattr(libdevice, f"{name}2{word}_{mode}") for name, mode in cases]
    for (name, mode), actual in zip(cases, evaluate(functions, n)):
        expected = [rounded(each, dtype, mode) for each in n.view(targets[name]).tolist()]
        assert_same(actual, expected, [n], label=name + mode)


def test_special_functions():
    x = np.array([1e-30, 1e-3, 0.25, 0.5, 0.8, 0.999])
    quantile = statistics.NormalDist().inv_cdf
    references = {
        libdevice.normcdfinv: quantile,
        libdevice.erfcinv: lambda x: -quantile(x / 2) / math.sqrt(2),
        libdevice.normcdf: statistics.NormalDist().cdf,
        libdevice.erfcx: lambda x: math.exp(x * x) * math.erfc(x),
        libdevice.rsqrt: lambda x: x**-0.5,
        libdevice.rcbrt: lambda x: 1 / math.cbrt(x),
        libdevice.sinpi: lambda x: math.sin(math.pi * min(x, 1 - x)),
        member(libdevice.sincospi, 1): lambda x: math.sin(math.pi * (0.5 - x)),
        member(libdevice.sincos, 0): math.sin,
        lambda x: math.erf(libdevice.erfinv(x)): lambda x: x,
        lambda x: libdevice.powi(x, -3): lambda x: x**-3,
    }
    for reference, actual in zip(references.values(), evaluate(references, x)):
        assert_same(actual, [float(reference(each)) for each in x.tolist()], [x], ulps=64)


def test_integer_functions():
    a, b = all_pairs(edges(np.int32), edges(np.int32))
    word = 2**32

    def low24(x):
        return (x + 2**23) % 2**24 - 2**23

    references = {
        libdevice.hadd: lambda a, b: (a + b) >> 1,
        libdevice.urhadd: lambda a, b: (a % word + b % word + 1) >> 1,
        libdevice.mulhi: lambda a, b: a * b >> 32,
        libdevice.umulhi: lambda a, b: (a % word) * (b % word) >> 32,
        libdevice.mul24: lambda a, b: low24(a) * low24(b),
        libdevice.umax: lambda a, b: max(a % word, b % word),
        libdevice.umul64hi: lambda a, b: (a % 2**64) * (b % 2**64) >> 64,
        lambda a, b: libdevice.sad(a, b, 3): lambda a, b: abs(a - b) + 3,
        lambda a, b: libdevice.byte_perm(a, b, 0x5410): lambda a, b: a % 2**16 | b << 16,
    }
    for reference, actual in zip(references.values(), evaluate(references, a, b)):
        modulus = 256**actual.itemsize
        expected = [each % modulus for each in map(reference, a.tolist(), b.tolist())]
        assert [each % modulus for each in actual.tolist()] == expected


def test_results_through_pointers_come_in_a_tuple():
    assert result_type(libdevice.remquo, float64, float64) == types.Tuple([float64, types.int32])
    assert result_type(libdevice.sincosf, float32) == types.UniTuple(float32, 2)


def test_a_function_is_documented_and_refuses_the_host():
    assert cuda.libdevice.fmaf.__doc__.startswith("fmaf(x, y, z)")
    with pytest.raises(NotImplementedError, match="inside a kernel"):
        libdevice.fmaf(1, 2, 3)

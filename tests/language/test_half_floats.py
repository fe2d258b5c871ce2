import math
import operator

import numpy as np
import pytest
from language_support import all_pairs, assert_same, edges, evaluate, result_type

from cujit import bfloat16, cuda, float32
from cujit.cuda import bf16, fp16

MODES = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}


def check(references, columns, ulps=0):
    results = evaluate([getattr(fp16, name) for name in references], *columns)
    for (name, reference), actual in zip(references.items(), results):
        with np.errstate(all="ignore"):
            expected = reference(*(column.astype(np.float64) for column in columns))
            assert_same(actual, expected.astype(actual.dtype), columns, ulps=ulps, label=name)


def test_float16_arithmetic():
    a, b = all_pairs(edges(np.float16), edges(np.float16))
    references = {"hadd": np.add, "hsub_rn": np.subtract, "hmul": np.multiply, "hdiv": np.divide}
    for name in ("eq", "lt", "le", "gt", "ge"):
        ordered = references[f"h{name}"] = getattr(operator, name)
        references[f"h{name}u"] = lambda a, b, f=ordered: f(a, b) | np.isnan(a) | np.isnan(b)
    references |= {"hne": lambda a, b: (a < b) | (a > b), "hneu": np.not_equal}
    check(references, [a, b])
    # NumPy leaves the sign of these functions' zeros open.
    references = {"hmax": np.fmax, "hmin_nan": np.minimum}
    references["hadd_sat"] = lambda a, b: np.nan_to_num(np.clip(a + b, 0, 1))
    check(references, [a, b], ulps=1e-3)


def test_float16_functions():
    x = edges(np.float16)
    exact = {"hneg": np.negative, "habs": abs, "hfloor": np.floor, "hceil": np.ceil}
    exact |= {"htrunc": np.trunc, "hrint": np.rint, "hsqrt": np.sqrt, "hrcp": np.reciprocal}
    check(
        exact | {"hisnan": np.isnan, "hisinf": lambda x: np.isposinf(x) * 1 - np.isneginf(x)}, [x]
    )
    close = {
        f"h{name}": getattr(np, name) for name in "sin cos tanh exp exp2 log log2 log10".split()
    }
    check(close | {"hexp10": lambda x: 10**x, "hrsqrt": lambda x: 1 / np.sqrt(x)}, [x], ulps=1)
    check({"htanh_approx": np.tanh}, [x], ulps=4)


def test_fma_rounds_once():
    a, b, c = (np.array([x, x], np.float16) for x in (1 + 2**-10, 1 - 2**-10, -1))
    c[1] = 1
    fused, rectified = evaluate([fp16.hfma, fp16.hfma_relu], a, b, c)
    assert (fused.tolist(), rectified.tolist()) == ([-(2**-20), 2], [0, 2])


def test_the_type_follows_the_operand():
    assert result_type(bf16.hadd, bfloat16, bfloat16) == bfloat16
    assert result_type(cuda.fp16.hadd, float32, float32) is None


def to_eight_bits(x, mode):
    unit = 2 ** (math.frexp(x)[1] - 8)
    return MODES[mode](x / unit) * unit if abs(x) < 2**53 else None


def widened(function):
    return lambda x: float32(function(x))


@pytest.mark.parametrize("source", ["float32", "int16", "uint16", "int32", "int64", "uint64"])
def test_conversions_to_bfloat16(source):
    x = np.array([0, 1, 257, 259, -257, -30001, 32767]).astype(source)
    x = x[x < 2**53]
    functions = [widened(getattr(bf16, f"{source}_to_bfloat16_{mode}")) for mode in MODES]
    for mode, actual in zip(MODES, evaluate(functions, x)):
        assert actual.tolist() == [to_eight_bits(each, mode) for each in x.tolist()], mode


def test_conversions_from_bfloat16_saturate():
    x = np.array([2.5, -2.5, 3.5, 2.0**17, -(2.0**17), 2.0**70], np.float32)
    cases = [(t, mode) for t in ("int16", "uint16", "int32", "uint64") for mode in MODES]
    cases += [("int8", "rz"), ("uint8", "rz")]
    functions = [getattr(bf16, f"bfloat16_to_{target}_{mode}") for target, mode in cases]
    for (target, mode), actual in zip(cases, evaluate(functions, x)):
        limits = np.iinfo(target)
        expected = [min(max(MODES[mode](each), limits.min), limits.max) for each in x.tolist()]
        assert (actual.dtype, actual.tolist()) == (target, expected)


def test_bfloat16_bits_and_nan():
    functions = [bf16.bfloat16_as_uint16, widened(bf16.float32_to_bfloat16_rz)]
    low_nan = np.array([0x7F800001], np.uint32).view(np.float32)[0]
    bits, truncated = evaluate(functions, np.array([1.0, low_nan], np.float32))
    assert bits[0] == 0x3F80
    assert np.isnan(truncated[1])

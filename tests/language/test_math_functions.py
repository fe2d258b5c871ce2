import cmath
import math

import numpy as np
import pytest
from language_support import all_pairs, assert_same, edges, evaluate, member, result_type

from cujit import float16, float32, float64, int32, int64, types

# Python raises where C returns NaN or infinity, so NumPy is the reference.
NUMPY_NAMES = {"pow": "power", "atan2": "arctan2"} | {
    f"a{name}": f"arc{name}" for name in "sin cos tan sinh cosh tanh".split()
}
UNARY = """sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh exp exp2 expm1 log log2 log10
log1p cbrt degrees radians""".split()
EXACT = "sqrt fabs floor ceil trunc isnan isinf isfinite".split()
COMPLEX = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()


def check_against_numpy(names, columns, ulps):
    for name, actual in zip(names, evaluate([getattr(math, name) for name in names], *columns)):
        with np.errstate(all="ignore"):
            expected = getattr(np, NUMPY_NAMES.get(name, name))(*columns)
        assert_same(actual, expected, columns, ulps=ulps, label=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_real_functions(dtype):
    column = edges(dtype)
    check_against_numpy(UNARY, [column], ulps=6)
    check_against_numpy(EXACT, [column], ulps=0)
    check_against_numpy(["atan2", "hypot", "pow"], all_pairs(column, column), ulps=6)
    check_against_numpy(["copysign", "fmod"], all_pairs(column, column[:-1]), ulps=0)
    check_against_numpy(["nextafter"], all_pairs(column, column[1:8]), ulps=0)


def test_functions_that_numpy_lacks():
    x = np.array([0.25, 0.5, 1.5, 3.0, 10.0])
    functions = [math.erf, math.erfc, math.gamma, math.lgamma]
    functions += [lambda x: math.remainder(x, 0.75), lambda x: math.log(x, 3)]
    functions += [lambda x: math.hypot(x, 2, 3), lambda x: math.ldexp(x, -3)]
    functions += [member(math.modf, 0), member(math.modf, 1), member(math.frexp, 0)]
    for function, actual in zip(functions, evaluate(functions, x)):
        assert_same(actual, [function(each) for each in x], [x], ulps=16)
    assert evaluate([member(math.frexp, 1)], x)[0].tolist() == [-1, 0, 1, 2, 4]


def test_a_huge_exponent_does_not_wrap():
    [scaled] = evaluate([math.ldexp], np.ones(2), np.array([2**32 + 1, -(2**32)]))
    assert scaled.tolist() == [math.inf, 0]


def test_integer_functions():
    a, b = all_pairs(np.array([0, 1, -12, 18, 2**40]), np.array([0, -8, 27]))
    for function, actual in zip([math.gcd, math.lcm], evaluate([math.gcd, math.lcm], a, b)):
        assert actual.tolist() == list(map(function, a.tolist(), b.tolist()))
    n = np.array([0, 1, 15, 16, (2**31 + 1) ** 2 - 1, (2**32 - 1) ** 2, 2**64 - 1], np.uint64)
    assert evaluate([math.isqrt], n)[0].tolist() == list(map(math.isqrt, n.tolist()))


def test_isclose():
    a, b = all_pairs(*[np.array([0, 1, 1 + 1e-10, 1.1, np.inf, np.nan])] * 2)
    functions = [math.isclose, lambda a, b: math.isclose(a, b, abs_tol=0.2)]
    for function, actual in zip(functions, evaluate(functions, a, b)):
        assert actual.tolist() == list(map(function, a, b))


@pytest.mark.parametrize(
    ("function", "operands", "expected"),
    [
        (math.sin, [int32], float64),
        (math.sin, [float16], float16),
        (math.tan, [float16], float32),
        (math.floor, [float32], float32),
        (math.atan2, [float32, int64], float64),
        (math.pow, [float32, int32], float32),
        (math.pow, [float32, int64], float64),
        (math.frexp, [float32], types.Tuple([float32, int32])),
        (math.sqrt, [types.complex64], None),
        (cmath.sqrt, [float32], types.complex64),
        (cmath.polar, [types.complex64], types.UniTuple(float32, 2)),
        (cmath.rect, [float32, float32], types.complex64),
    ],
)
def test_result_types(function, operands, expected):
    assert result_type(function, *operands) == expected


def part_agrees(actual, expected, size, sign_matters):
    if math.isnan(expected):
        return math.isnan(actual)
    if not sign_matters:
        actual, expected = abs(actual), abs(expected)
    if expected == 0 or math.isinf(expected):
        return actual == expected and math.copysign(1, actual) == math.copysign(1, expected)
    return abs(actual - expected) <= 1e-14 * (size if math.isfinite(size) else abs(expected))


def test_cmath_matches_python_at_special_values():
    sizes = [0.0, 2e-320, 1e-200, 0.5, 1.0, 2.0, 710.0, 1e200, 1.7e308, math.inf]
    parts = [*sizes, *(-size for size in sizes), math.nan]
    z = np.array([complex(x, y) for x in parts for y in parts])
    wrong = []
    for name, results in zip(COMPLEX, evaluate([getattr(cmath, name) for name in COMPLEX], z)):
        for operand, actual in zip(z.tolist(), results.tolist()):
            try:
                expected = getattr(cmath, name)(operand)
            except (ValueError, OverflowError):
                continue
            # C leaves some of these cases open, and versions of Python differ on them.
            is_open = not cmath.isfinite(operand) and 0 in (operand.real, operand.imag)
            if is_open and name in ("tan", "tanh", "acosh") and cmath.isnan(expected):
                continue
            size = max(abs(expected.real), abs(expected.imag), 1e-300)
            sign_matters = not cmath.isnan(operand) and not (
                math.isinf(operand.real) and math.isinf(operand.imag)
            )
            pairs = [(actual.real, expected.real), (actual.imag, expected.imag)]
            if not all(part_agrees(*pair, size, sign_matters) for pair in pairs):
                wrong.append(f"{name}({operand}) = {actual}, not {expected}")
    assert not wrong, "\n".join(wrong[:20])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_other_complex_functions(dtype):
    z = edges(dtype)[1:]
    functions = [cmath.exp, cmath.phase, member(cmath.polar, 0), cmath.isfinite, cmath.isnan]
    functions += [lambda z: cmath.rect(z.real, z.imag), lambda z: cmath.log(z, 2j)]
    functions += [lambda z: z**2, lambda z: z**5, lambda z: z**-2, lambda z: z**0, lambda z: 2**z]
    for function, actual in zip(functions, evaluate(functions, z)):
        expected = np.array([function(each) for each in z.tolist()], actual.dtype)
        assert_same(actual, expected, [z], ulps=8)


def test_complex_division_does_not_overflow():
    z = np.array([1e300 + 1e300j, 3e-300 - 4e-300j])
    assert evaluate([lambda z: z / z], z)[0].tolist() == [1, 1]

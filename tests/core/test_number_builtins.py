import fractions
import math

import numpy as np
import pytest
from core_support import assert_like_python, on_device, result_type

from cujit import complex64, cuda, float32, float64, int32, int64, uint64

REALS = [-2.5, -0.5, 0.5, 1.5, 2.675, 1234.5678]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: abs(x) + int(x) + round(x) + bool(x) + float(int(x)),
        lambda x: round(x, 1) + round(x, -2),
        lambda x: min(x, 1, 2 * x) + max((x, 0.0)) + sum((x, 1, x), 3),
        lambda x: divmod(x, 0.75)[0] + divmod(x, -2)[1],
        lambda x: pow(x, 2) + abs(complex(3, 4)) + complex(x).conjugate().real + x.imag,
        lambda x: any((x > 1, x < -1)) + 2 * all((x > 0, x < 2)),
        lambda x: isinstance(x, float) + 2 * isinstance(x, (int, tuple)) + 4 * hasattr(x, "real"),
    ],
)
def test_builtins_match_python(function):
    assert_like_python(function, REALS)


def test_reductions_over_arrays():
    assert_like_python(
        lambda a: min(a) + 10 * max(a) + 100 * sum(a) + (4 in a), [[3, 1, 2], [4, 9, 4]]
    )


def test_run_time_exponents():
    bases, exponents = (each.ravel() for each in np.meshgrid([-3, -1, 1, 2], [-3, -2, 0, 1, 5]))
    expected = [
        int(fractions.Fraction(int(b)) ** int(e)) for b, e in zip(bases, exponents, strict=True)
    ]
    assert on_device(lambda b, e: b**e, bases, exponents) == expected
    floats = bases.astype(np.float64)
    assert on_device(lambda b, e: b**e, floats, exponents) == pytest.approx(floats**exponents)


def test_min_and_max_ignore_nan_and_keep_big_integers():
    assert on_device(lambda x: min(x, 1.0) + max(2.0, x), [math.nan]) == [3]
    big = np.array([2**64 - 3], np.uint64)
    assert on_device(lambda x: max(x, -1), big, dtype=np.uint64) == [2**64 - 3]


@pytest.mark.parametrize(
    ("function", "argument", "strong", "weak"),
    [
        (lambda x: x * 0.5, float32, float64, float32),
        (lambda x: 1 - x / (2 * math.pi), float32, float64, float32),
        (lambda x: x**2 + x**0.5, float32, float64, float32),
        (lambda x: max(x, 0), float32, float64, float32),
        (lambda x: x if x > 0 else 0.0, float32, float64, float32),
        (lambda x: x * float64(0.5), float32, float64, float64),
        (lambda x: x * 0.5, int32, float64, float64),
        (lambda x: x + 1, uint64, int64, uint64),
        (lambda x: x * 2.0, complex64, cuda.complex128, complex64),
    ],
)
def test_weak_literals(function, argument, strong, weak):
    assert result_type(function, argument) == strong
    assert result_type(function, argument, literals="weak") == weak


def test_weak_accumulator_takes_the_items_type():
    def total(items):
        result = 0.0
        for item in items:
            result += item
        return result

    assert result_type(total, float32[:], literals="weak") == float32


def test_only_a_product_with_one_use_is_fused():
    x = 1 + 2.0**-30
    exact = float(fractions.Fraction(x) ** 2 - 1)

    def reused(x):
        square = x * x
        return (square - 1) + 0 * (square > 5)

    def square(x):
        return x * x

    assert exact != x * x - 1
    assert on_device(lambda x: x * x - 1, [x]) == [exact]
    assert on_device(lambda x: 1 - x * x, [x]) == [-exact]
    assert on_device(reused, [x]) == [x * x - 1]
    assert on_device(lambda x: square(x) - 1, [x]) == [x * x - 1]

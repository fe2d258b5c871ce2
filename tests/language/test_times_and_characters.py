import operator

import numpy as np
import pytest
from language_support import all_pairs, assert_same, evaluate, result_type, run

from cujit import cuda
from cujit.errors import TypingError

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def times(dtype):
    return np.array([0, 1, -1, 14, -731, 2000, -(2**63)]).view(dtype)


def check(functions, *columns):
    for function, actual in zip(functions, evaluate(functions, *columns)):
        with np.errstate(all="ignore"):
            assert_same(actual, function(*columns), columns, label=function.__name__)


@pytest.mark.no_debug
@pytest.mark.parametrize(
    ("left", "right", "functions"),
    [
        ("M8[D]", "M8[s]", [operator.sub, np.maximum, np.fmin, *COMPARISONS]),
        ("M8[M]", "M8[D]", [operator.sub, operator.lt]),
        ("M8[Y]", "m8[h]", [operator.add, operator.sub]),
        ("m8[W]", "M8[M]", [operator.add]),
        ("m8[Y]", "m8[M]", [operator.add, operator.eq]),
        ("m8[ms]", "m8[s]", [operator.sub, operator.truediv, operator.mod, np.greater]),
        ("m8[s]", "m8[s]", [operator.floordiv, np.minimum]),
    ],
)
def test_arithmetic_between_times(left, right, functions):
    check(functions, *all_pairs(times(left), times(right)))


@pytest.mark.parametrize("factors", [np.array([0, 3, -2]), np.array([0, 2.5, -0.3, np.nan])])
def test_scaling_a_duration(factors):
    functions = [operator.mul, lambda a, b: b * a, operator.truediv, operator.floordiv]
    check(functions, *all_pairs(times("m8[s]"), factors))


def test_times_made_in_a_kernel():
    def later(n):
        return np.datetime64("2024-02-28") + np.timedelta64(n, "D") + np.timedelta64(1, "h")

    [actual] = evaluate([later], np.arange(3))
    assert_same(actual, [later(n) for n in range(3)])


def test_unary_operations():
    check([operator.neg, operator.pos, abs, np.isnat, np.isfinite], times("m8[us]"))


@pytest.mark.parametrize(("source", "target"), [("D", "M"), ("h", "Y"), ("Y", "W"), ("ms", "s")])
def test_a_store_converts_the_unit(source, target):
    def kernel(out, a):
        out[:] = a

    a = np.append(np.arange(-150_000, 150_000, 97), -(2**63)).view(f"M8[{source}]")
    out = np.zeros(len(a), f"M8[{target}]")
    run(kernel, out, a)
    assert_same(out, a.astype(out.dtype), [a])


def test_meaningless_operations_are_refused():
    assert result_type(operator.add, np.dtype("M8[D]"), np.dtype("M8[D]")) is None
    assert result_type(operator.add, np.dtype("m8[M]"), np.dtype("m8[D]")) is None
    with pytest.raises(TypingError, match="months"):
        run(lambda a, b: a.fill(b), times("m8[D]"), times("m8[M]")[1])


@pytest.mark.parametrize("kind", "SU")
def test_character_sequences(kind):
    words = ["", "a", "ab", "abc", "b", "a\0c"]
    left, right = all_pairs(np.array(words, f"{kind}3"), np.array(words[:3], f"{kind}2"))
    constant = left[6].item()
    check([*COMPARISONS, lambda a, b: a == constant], left, right)
    lengths, last = evaluate([len, lambda a: a[-1] == constant[-1] if len(a) else False], left)
    assert lengths.tolist() == list(map(len, left.tolist()))
    assert last.tolist() == [word.endswith(constant[-1:]) for word in left.tolist()]


def bubble_sort(words):
    for _ in words:
        for i in range(len(words) - 1):
            if words[i] > words[i + 1]:
                words[i], words[i + 1] = words[i + 1], words[i]


def rotate(words):
    def pair(i):
        return words[i], words[0]

    previous = None
    first, second = pair(1)
    for i, word in enumerate(words):
        older, previous = previous, word
        first, second = second, first
        words[i] = first if older is None or i == 2 else older


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(("function", "dtype"), [(bubble_sort, "S3"), (rotate, "U3")])
def test_text_is_a_value_that_later_stores_leave_alone(function, dtype, debug):
    words = np.array(["pqr", "b", "xy", "a", "mn"], dtype)
    expected = words.copy()
    function(expected)
    cuda.jit(function, debug=debug)[1, 1](words)
    assert words.tolist() == expected.tolist()

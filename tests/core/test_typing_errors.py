import math

import numpy as np
import pytest
from core_support import typing_error

from cujit import cuda, float32, int64
from cujit.errors import TypingError


def broken(a):
    größe = 1
    return größe + (a * "x")


def middle(a):
    return broken(a)


def test_error_shows_line_caret_types_and_callers():
    error = typing_error(lambda a: middle(a), float32[:])
    line = broken.__code__.co_firstlineno + 2
    lines = str(error).splitlines()
    assert lines[:4] == [
        "kernels do not support array(float32, 1d, A) * str",
        f'  File "{__file__}", line {line}, in broken',
        '    return größe + (a * "x")',
        "                    ^^^^^^^",
    ]
    assert [frame.function for frame in error.frames] == ["broken", "middle", "<lambda>"]
    assert len(lines) == 6


def array_or_number(a):
    result = 0
    for i in range(a.size):
        if a[i] > result:
            result = a
    return result


def growing_tuple(a):
    items = ()
    for item in a:
        items = (*items, item)
    return items


def catching(a):
    try:
        return a[0]
    except IndexError:
        return 0


def generator(a):
    yield a


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (array_or_number, "for the variable 'result'"),
        (growing_tuple, "for the variable 'items'"),
        (lambda a: a if a[0] else 1, "Cannot unify"),
        (lambda a: undefined, "name 'undefined' is not defined"),
        (lambda a: a.colour, "has no attribute 'colour'"),
        (lambda a: math.colour, "module(math) has no attribute 'colour'"),
        (lambda a: math.sqrt(a), "math.sqrt() does not take (array(float32, 1d, A))"),
        (lambda a: np.zeros(3), "cannot allocate"),
        (lambda a: sorted(a), "cannot call builtins.sorted"),
        (lambda a: a(), "cannot be called"),
        (lambda a: 1 if a else 0, "neither true nor false"),
        (lambda a: float32(1j), "cannot convert complex128 to float32"),
        (lambda a: a[0] + 0x40_0000_0000_0000_0000, "too large"),
        (lambda a: [a, a], "list"),
        (catching, "try"),
        (lambda a: generator(a), "generator"),
    ],
)
def test_unsupported_code_is_located(function, message):
    error = typing_error(function, float32[:])
    assert message in error.reason
    assert error.frames[0].file == __file__
    assert len(str(error).splitlines()) < 15


def test_mistake_inside_a_builtin_is_blamed_on_its_caller():
    error = typing_error(lambda a: sum(a), int64[:, :])
    assert [frame.file for frame in error.frames] == [__file__]


def test_kernel_cannot_return_a_value():
    with pytest.raises(TypingError, match="void return type but got int64"):
        cuda.jit(lambda: 1)[1, 1]()


def test_wrong_argument_count_leaves_the_kernel_usable():
    @cuda.jit
    def fill(a, value):
        a[0] = value

    a = np.zeros(1)
    with pytest.raises((TypeError, TypingError), match="missing its argument 'value'"):
        fill[1, 1](a)
    fill[1, 1](a, 3)
    assert a[0] == 3

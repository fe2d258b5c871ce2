import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cujit import cuda
from cujit.errors import TypingError

SIGNATURES = ["int32(int32, int32)", "float32(float32, float32)", "float64(float64, float64)"]


@pytest.fixture(scope="module")
def subtract():
    return cuda.vectorize(SIGNATURES)(lambda a, b: a - b)


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-99, 99, shape).astype(dtype)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((1000,), (1000,)),
        ((3, 4, 5), (3, 4, 5)),
        ((7, 1), (9,)),
        ((2, 1, 5), (3, 1)),
        ((1, 1), (1,)),
        ((4, 1, 3), ()),
        ((0, 3), (3,)),
    ],
)
def test_broadcasts_as_numpy(subtract, left, right):
    a, b = numbers(*left), np.asarray(3 * numbers(*right))
    assert_array_equal(subtract(a, b), a - b, strict=True)
    assert_array_equal(subtract(cuda.to_device(a), b).copy_to_host(), a - b, strict=True)


def test_any_strides(subtract):
    a = numbers(8, 8)
    on_device = cuda.to_device(a)
    assert_array_equal(subtract(a.T, a[::-1]), a.T - a[::-1])
    assert_array_equal(subtract(on_device.T, on_device[::-1]).copy_to_host(), a.T - a[::-1])


def test_scalars_take_the_type_of_the_arrays(subtract):
    a = numbers(5)
    assert_array_equal(subtract(a, 0.5), a - 0.5, strict=True)
    assert_array_equal(subtract(2, a.astype(np.int32)), 2 - a.astype(np.int32), strict=True)
    assert_array_equal(subtract(1.5, 1.0), np.array([0.5]), strict=True)


def test_a_scalar_is_never_truncated(subtract):
    a = numbers(5, dtype=np.int32)
    assert_array_equal(subtract(a, 0.5), a - 0.5, strict=True)
    with pytest.raises(OverflowError):
        subtract(a, 2**40)


def test_arrays_widen_but_never_narrow(subtract):
    a = numbers(5, dtype=np.int16)
    assert_array_equal(subtract(cuda.to_device(a), 1).copy_to_host(), np.int32(a - 1), strict=True)
    with pytest.raises(TypeError, match=r"No matching version.*complex128"):
        subtract(a + 1j, a)


def test_outputs_that_are_given(subtract):
    a = numbers(4, 3)
    host = np.zeros((4, 6), np.float32)
    view = host[:, ::2]
    assert subtract(a, 1, out=view) is view
    assert_array_equal(view, a - 1)
    assert not host[:, 1::2].any()

    device = cuda.to_device(a)
    assert subtract(device, 2, device) is device
    assert_array_equal(device.copy_to_host(), a - 2)


def test_an_output_may_overlap_an_input(subtract):
    a = numbers(5000)
    device = cuda.to_device(a)
    subtract(device[1:], device[:-1], out=device[1:])
    assert_array_equal(device.copy_to_host()[1:], np.diff(a))


def test_a_stream_gives_a_finished_host_result(subtract):
    a = numbers(100_000)
    assert_array_equal(subtract(a, 1, stream=cuda.stream()), a - 1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f, a: f(a), TypeError, "Got 1 positional argument"),
        (lambda f, a: f(a, a[:2]), ValueError, "broadcast"),
        (lambda f, a: f(a, a, out=a[:2]), ValueError, "output shape"),
        (lambda f, a: f(a, a, out=np.zeros(3)), TypeError, "dtype float64"),
        (lambda f, a: f(a, a, out=[0, 0, 0]), TypeError, "must be an array"),
        (lambda f, a: f(a, a, a, out=a), ValueError, "both positional and keyword"),
    ],
)
def test_bad_calls(subtract, call, error, message):
    with pytest.raises(error, match=message):
        call(subtract, numbers(3))


def test_without_signatures_each_call_sets_the_types():
    @cuda.vectorize
    def norm(x, y):
        return math.sqrt(x * x + y * y)

    for dtype in (np.float32, np.float64):
        assert_array_equal(norm(dtype([3, 5]), dtype([4, 12])), dtype([5, 13]), strict=True)
    assert norm.__name__ == "norm"


def test_a_mistake_shows_at_the_definition():
    with pytest.raises(TypingError, match=r"x\.nothing"):
        cuda.vectorize(["float32(float32)"])(lambda x: x.nothing)


def test_reduce():
    add = cuda.vectorize(SIGNATURES)(lambda a, b: a + b)
    a = numbers(1025, dtype=np.int32)
    device = cuda.to_device(a)
    assert_array_equal(add.reduce(device), a.sum(dtype=np.int32), strict=True)
    assert_array_equal(device.copy_to_host(), a)
    with pytest.raises(TypeError, match="empty"):
        add.reduce(a[:0])


def test_kernels_can_call_it_on_scalars(subtract):
    @cuda.jit
    def kernel(a):
        a[0] = subtract(a[1], a[2])

    a = np.float32([0, 5, 3])
    kernel[1, 1](a)
    assert a[0] == 2

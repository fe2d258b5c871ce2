import itertools
import math

import numpy as np
import pytest
from core_support import assert_like_python, on_device, result_type, typing_error

from cujit import cuda, float32, float64, int64

CUBE = np.arange(60).reshape(3, 4, 5)
LAYOUTS = {"C": CUBE, "F": np.asfortranarray(CUBE), "strided": CUBE.transpose(1, 0, 2)}


def checksum(view):
    if view.ndim == 1:
        total = 0
        for item in view:
            total = (total * 31 + item) % 1_000_003
        return total
    total = view.shape[0]
    for row in view:
        total = (total * 17 + checksum(row)) % 1_000_003
    return total


def views(a):
    return (
        a[1],
        a[-1, 1:],
        a[:, 2],
        a[..., -2],
        a[1:, ::2, ::-1],
        a[None, 1, :, None],
        a[2][1:3],
        a[5:2],
        a[::-2, 1, 1:-1],
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_views_match_numpy(layout):
    @cuda.jit
    def kernel(a, out):
        for i, view in enumerate(views(a)):
            out[i] = checksum(view)

    array = LAYOUTS[layout]
    out = np.zeros(len(views(array)), np.int64)
    kernel[1, 1](array, out)
    assert out.tolist() == [checksum(view) for view in views(array)]


def test_slices_with_run_time_bounds():
    @cuda.jit
    def kernel(a, bounds, out):
        i = cuda.grid(1)
        start, stop, step = bounds[i]
        out[i, 0] = checksum(a[start:stop:step])
        out[i, 1] = checksum(a[start::step])
        out[i, 2] = checksum(a[:stop:step])

    a = np.arange(1, 7)
    ends = [-(2**63), -9, -6, -2, 0, 3, 6, 2**63 - 1]
    bounds = np.array(list(itertools.product(ends, ends, [-3, -1, 1, 2])))
    out = np.zeros((len(bounds), 3), np.int64)
    kernel[1, len(bounds)](a, bounds, out)
    assert out.tolist() == [
        [checksum(a[i:j:k]), checksum(a[i::k]), checksum(a[:j:k])] for i, j, k in bounds.tolist()
    ]


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (lambda a: a[1], float32[::1]),
        (lambda a: a[1:3], float32[:, ::1]),
        (lambda a: a[1, 2:], float32[::1]),
        (lambda a: a[:, 1], float32[:]),
        (lambda a: a[:, 1:], float32[:, :]),
        (lambda a: a[::2], float32[:, :]),
    ],
)
def test_view_is_contiguous_only_when_it_must_be(view, expected):
    assert result_type(view, float32[:, ::1]) == expected


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_negative_indices_wrap(dtype):
    rows = np.tile(np.arange(5.0), (4, 1))
    assert_like_python(lambda row, i: row[i], rows, np.array([-5, -1, 0, 4], dtype))


def test_array_attributes():
    @cuda.jit
    def kernel(a, out):
        facts = (*a.shape, *a.strides, a.ndim, a.size, a.itemsize, a.nbytes, len(a))
        for i, fact in enumerate(facts):
            out[i] = fact
        out[-1] = a.dtype.type(300.7) + (a.dtype == np.int64)

    out = np.zeros(12, np.int64)
    kernel[1, 1](LAYOUTS["F"], out)
    assert out.tolist() == [3, 4, 5, 8, 24, 96, 3, 60, 8, 480, 3, 301]


def test_whole_floats_are_indices():
    def lookup(table, x):
        low = math.floor(x)
        high = min(low + 1, len(table) - 1) if x > 0 else 0
        return table[low] + 10 * table[high] + len(table[: math.ceil(x)])

    assert_like_python(lookup, np.tile([3, 5, 7], (3, 1)), [0.0, 0.5, 2.25])
    assert result_type(lambda x: math.floor(x), float64) == float64


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: a[a[0] / 2], "float64 is not a valid index"),
        (lambda a: a[math.floor(a[0]) / 2], "float64 is not a valid index"),
        (lambda a: a[True], "bool is not a valid index"),
        (lambda a: a[a], "1d, A) is not a valid index"),
        (lambda a: a[0, 0], "too many indices"),
        (lambda a: a[0.5:], "bounds must be integers"),
    ],
)
def test_bad_indices(function, message):
    assert message in typing_error(function, int64[:]).reason


@pytest.mark.parametrize("size", [5, 5000])
def test_captured_host_array_is_a_frozen_copy(size):
    table = np.asfortranarray(np.arange(2 * size, dtype=np.int32).reshape(size, 2))

    @cuda.jit
    def kernel(i, out):
        out[0] = table[i, 1] + table.shape[0]

    out = np.zeros(1, np.int64)
    kernel[1, 1](3, out)
    table[:] = 0
    kernel[1, 1](-1, out)
    assert out[0] == 2 * size - 1 + size

    def write():
        table[0, 0] = 1

    assert "read-only" in typing_error(write).reason


def test_captured_device_array_is_live():
    counts = cuda.to_device(np.zeros(3, np.int32))

    @cuda.jit
    def count():
        cuda.atomic.add(counts, cuda.threadIdx.x % 3, 1)

    count[1, 7]()
    count[1, 1]()
    assert counts.copy_to_host().tolist() == [4, 2, 2]


def test_unpacking_checks_the_length():
    def first_of_two(row):
        first, _ = row
        return first

    assert on_device(first_of_two, [[4, 5]]) == [4]
    with pytest.raises(ValueError, match="cannot unpack"):
        on_device(first_of_two, [[4, 5, 6]])

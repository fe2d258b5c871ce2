"""Views, reductions and whole-array assignment, against the same functions run by NumPy."""

import random

import numpy as np
import pytest
from language_support import run

from cujit import carray, cuda, farray, float64, types
from cujit.errors import TypingError

CUBE = np.arange(24.0).reshape(2, 3, 4)
LAYOUTS = {"C": CUBE, "F": np.asfortranarray(CUBE)}


def snapshot(view_of, array):
    """Return the view's shape and elements, as a kernel sees them."""

    def kernel(shape, elements, a):
        view = view_of(a)
        shape[: view.ndim] = view.shape
        for position, x in enumerate(view.flat):
            elements[position] = x

    expected = view_of(array)
    shape, elements = np.zeros(expected.ndim, int), np.zeros(expected.size, expected.dtype)
    run(kernel, shape, elements, array)
    return elements.reshape(shape)


VIEWS = [
    lambda a: a.T,
    lambda a: a.transpose(1, 0, 2)[::-1],
    lambda a: np.transpose(a, (-1, 0, 1)),
    lambda a: a.swapaxes(0, 1),
    lambda a: a.view(np.int64),
    lambda a: np.broadcast_to(a[:, :1], (5, 2, 3, 4)),
]
C_VIEWS = [
    lambda a: a.reshape(4, -1),
    lambda a: np.reshape(a, (1, 24)),
    lambda a: a.ravel()[::-2].reshape((3, 4)),
    lambda a: a[:, :, ::2].ravel(),
    lambda a: a[:0].reshape(0, 5),
    lambda a: a.view(np.uint8),
    lambda a: a[:, 1].view(np.complex128).imag,
    lambda a: a.view(np.complex128).real,
]


@pytest.mark.parametrize(
    ("view_of", "layout"),
    [(view, layout) for view in VIEWS for layout in LAYOUTS] + [(view, "C") for view in C_VIEWS],
)
def test_views(view_of, layout):
    array = LAYOUTS[layout]
    np.testing.assert_array_equal(snapshot(view_of, array), view_of(array), strict=True)


def assign(target, value):
    target[...] = value


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: a.reshape(5, -1)[0, 0], "size 24"),
        (lambda a: a.reshape(-1, -1)[0, 0], "size 24"),
        (lambda a: a.T.reshape(24)[0], "needs a copy"),
        (lambda a: a[..., ::2].view(np.int32)[0, 0, 0], "contiguous"),
        (lambda a: a.item(), "size 1"),
        (lambda a: a[:0].max(), "empty"),
        (lambda a: assign(a, a[0, :, 0]), "size 3 to size 4"),
        (lambda a: assign(a, (1, 2)), "size 2 to size 4"),
        (lambda a: np.negative(a[0, 0, :-1], a[0, 0, 1:]), "overlaps"),
    ],
)
def test_impossible_requests_raise(function, message):
    def kernel(a):
        function(a)

    with pytest.raises(ValueError, match=message):
        run(kernel, CUBE.copy())


@pytest.mark.parametrize("function", [lambda a: a + a, lambda a: np.zeros(3), lambda a: a.copy()])
def test_allocation_is_refused_with_advice(function):
    with pytest.raises(TypingError, match="cannot allocate"):
        run(function, CUBE)


def test_index_iterators():
    def kernel(out, a):
        for index in np.ndindex(a.shape):
            out[index] = a[index]
        for (i, j, k), x in np.ndenumerate(a):
            out[i, j, k] += x * j
        for i, j in np.ndindex(2, 0):
            out[i, j] = -1
        out.flat[-1] = a.item(1) + a[:1, 0, 2].item()

    out, expected = np.zeros((2, 2, 3, 4))
    run(kernel, out, LAYOUTS["F"])
    kernel(expected, CUBE)
    np.testing.assert_array_equal(out, expected)


def test_arrays_behind_a_pointer():
    @cuda.jit(types.void(types.CPointer(float64)))
    def kernel(pointer):
        carray(pointer, (2, 3))[0, 1] = 1
        farray(pointer, (2, 3))[0, 1] = 2

    a = cuda.to_device(np.zeros(6))
    kernel[1, 1](a.device_ctypes_pointer.value)
    assert a.copy_to_host().tolist() == [0, 1, 2, 0, 0, 0]


def assignments(a, row):
    a[0] = 7
    a[1, :, 1:3] = (1, 2)
    a[1, :2, 2:] = ((3, 4), (5, 6))
    a[0, 1] = a[1, 2]
    a[0, :, 0] = a[1, :1, 3]
    a[1, 0].fill(9)
    a[:, 2] += a[:, 1]
    a[0, 0, 1:] *= 2
    row[:] = a[1, 1]
    a[0, 2, ::-1] = row


@pytest.mark.parametrize("layout", LAYOUTS)
def test_assignment(layout):
    actual, expected = (LAYOUTS[layout].copy(order="K") for _ in range(2))
    run(lambda a: assignments(a, cuda.local.array(4, float64)), actual)
    assignments(expected, np.zeros(4))
    np.testing.assert_array_equal(actual, expected)


def overlapping(a, case):
    y, x, dy, dx, height, width, turned = case[0]
    target = a[y::dy, x::dx][:height, :width]
    y, x, dy, dx, height, width, turned = case[1]
    source = (a.T if turned else a[:, ::1])[y::dy, x::dx][:height, :width]
    target[:] = source


def test_assignment_from_overlapping_memory():
    rng = random.Random(1)

    def random_view(height, width):
        dy, dx = (rng.choice([1, -1, 2, -2] if n <= 3 else [1, -1]) for n in (height, width))
        y, x = (rng.randrange(6 - abs(d) * (n - 1)) for d, n in ((dy, height), (dx, width)))
        return (
            y if dy > 0 else 5 - y,
            x if dx > 0 else 5 - x,
            dy,
            dx,
            height,
            width,
            rng.random() < 0.5,
        )

    cases = []
    for _ in range(500):
        shape = rng.randint(1, 6), rng.randint(1, 6)
        cases.append([random_view(*shape), random_view(*(rng.choice([n, n, n, 1]) for n in shape))])
    cases = np.array(cases)
    actual, expected = np.tile(np.arange(36).reshape(6, 6), (2, len(cases), 1, 1))

    @cuda.jit
    def kernel(a, cases):
        overlapping(a[cuda.blockIdx.x], cases[cuda.blockIdx.x])

    kernel[len(cases), 1](actual, cases)
    for a, case in zip(expected, cases):
        overlapping(a, case)
    np.testing.assert_array_equal(actual, expected)


REDUCTIONS = "sum prod mean var std min max argmin argmax any all".split()
NAN_REDUCTIONS = "nansum nanprod nanmean nanvar nanstd nanmin nanmax count_nonzero".split()


@pytest.mark.parametrize(
    "array",
    [
        np.array([[3, -100], [100, 100]], np.int8).T,
        np.array([True, False, True]),
        np.array([0.5, -2, 4, -2], np.float32),
        np.array([1, np.nan, 0, 3]),
        np.array([1 + 2j, -1j, 1 + 3j]),
    ],
    ids=lambda array: array.dtype.name,
)
def test_reductions(array):
    functions = tuple(getattr(np, name) for name in REDUCTIONS + NAN_REDUCTIONS)
    functions += (
        lambda a: a.sum(),
        lambda a: a.argmax(),
        lambda a: a[:0].sum(),
        np.linalg.norm,
        np.size,
    )

    def kernel(out, a):
        for i, function in cuda.unroll(enumerate(functions)):
            out[i] = function(a)

    out = np.zeros(len(functions), complex)
    run(kernel, out, array)
    np.testing.assert_allclose(out, [function(array) for function in functions], rtol=1e-6)


def helpers(out, a):
    out[:4] = np.dot(a, a), np.searchsorted(a, 2), np.searchsorted(a, 2, side="right"), a.dot(a)
    out[4:] = np.clip(a[3], 0, 3), np.where(a[0] > 1, 5, 6), np.round(a[0], 1), np.round(a[3])


def test_small_numpy_helpers():
    a = np.array([0.26, 2, 2, 4.5])
    actual, expected = np.zeros((2, 8))
    run(helpers, actual, a)
    helpers(expected, a)
    np.testing.assert_allclose(actual, expected)


@pytest.mark.no_debug
def test_copies_through_a_local_array_need_no_memory():
    def double(values):
        values *= 2

    def kernel(out, a):
        point = cuda.local.array(3, float64)
        point[:] = a[cuda.grid(1)]
        double(point)
        out[cuda.grid(1)] = point

    ptx, _ = cuda.compile_ptx(kernel, (float64[:, ::1], float64[:, ::1]), cc=(9, 0))
    assert ".local" not in ptx


def test_a_copy_leaves_its_source_unwritten():
    source, out = np.arange(4.0), np.zeros(4)
    source.flags.writeable = False
    run(assign, out, source)
    assert out.tolist() == [0, 1, 2, 3]


def test_arguments_and_dynamic_shared_arrays_may_overlap():
    def shift(out):
        first, second = cuda.shared.array(0, float64), cuda.shared.array(0, float64)
        first[:] = out
        second[1:] = first[:-1]
        out[:] = second

    a = cuda.to_device(np.arange(5.0))
    kernel = cuda.jit(assign)
    kernel[1, 1](a[3:], a[:2])
    kernel[1, 1](a[1:3], a[:2])
    assert a.copy_to_host().tolist() == [0, 0, 1, 0, 1]
    cuda.jit(shift)[1, 1, 0, a.nbytes](a)
    assert a.copy_to_host().tolist() == [0, 0, 0, 1, 0]

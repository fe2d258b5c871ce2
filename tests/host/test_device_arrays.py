import copy
import itertools
import pickle
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cujit import cuda, errors, types

RECORD = np.dtype([("id", "i2"), ("mass", "f8"), ("cell", "f4", (2, 3))], align=True)


def counting(shape, dtype=np.int32, order="C"):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape, order=order)


def random_slice(rng, extent):
    ends = [None, *range(-extent - 1, extent + 2)]
    return slice(rng.choice(ends), rng.choice(ends), rng.choice([None, 1, 2, 3, -1, -2]))


def random_index(rng, shape):
    items = [rng.randrange(-n, n) if rng.random() < 0.2 else random_slice(rng, n) for n in shape]
    items[rng.randrange(len(items)) :] = rng.choice([[], [...], [None], [..., None]])
    return (*items, ...) if ... not in items else tuple(items)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4", "c16", "M8[s]", "S3", "U2", ">i4"])
@pytest.mark.parametrize("order", "CF")
def test_round_trip(dtype, order):
    host = counting((3, 4, 2), order=order).astype(dtype)
    device = cuda.to_device(host)
    assert (device.shape, device.strides, device.dtype) == (host.shape, host.strides, host.dtype)
    assert (device.size, device.nbytes, device.ndim, len(device)) == (24, host.nbytes, 3, 3)
    back = device.copy_to_host()
    assert back.strides == host.strides
    assert_array_equal(back, host, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "c16", "S3"])
def test_views_read_and_write_what_numpy_does(dtype):
    rng = random.Random(1)
    for _ in range(150):
        host = counting((4, 5, 6), dtype, rng.choice("CF"))
        device = cuda.to_device(host)
        index = random_index(rng, host.shape)
        view = device[index]
        assert view.shape == host[index].shape
        assert view.flags["C_CONTIGUOUS"] == host[index].flags.c_contiguous
        assert_array_equal(view.copy_to_host(), host[index])

        new = (counting(view.shape) + 100).astype(dtype)[...]
        new = np.flip(new) if rng.random() < 0.5 else np.asfortranarray(new).reshape(view.shape)
        host[index] = new
        view.copy_to_device(cuda.to_device(new) if rng.random() < 0.5 else np.asarray(new, dtype))
        assert_array_equal(device.copy_to_host(), host)


def test_copy_into_a_host_view_spares_its_neighbours():
    host = np.zeros((4, 6), np.int32)
    cuda.to_device(counting((6, 4)))[::-2, 1:3].T.copy_to_host(host[1:3, ::-2])
    expected = np.zeros_like(host)
    expected[1:3, ::-2] = counting((6, 4))[::-2, 1:3].T
    assert_array_equal(host, expected)


def test_copy_with_more_axes_than_one_launch_takes():
    host = counting((2,) * 11)
    assert_array_equal(cuda.to_device(host).T.copy().copy_to_host(), host.T)


@pytest.mark.parametrize("size", [70_001, 600_001, 5_000_003])
def test_large_copies(size):
    host = np.arange(size)
    device = cuda.to_device(host)
    assert_array_equal(device.copy_to_host(), host)
    assert_array_equal(device[::-2].copy_to_host(), host[::-2])
    assert_array_equal(cuda.to_device(host[::2]).copy_to_host(), host[::2])


def test_reshape_makes_a_view_exactly_when_numpy_does():
    host = counting((4, 6, 2))
    device = cuda.to_device(host)
    indices = [np.s_[:], np.s_[::2], np.s_[:, :3], np.s_[::-1, :, :1], np.s_[:, ::2], np.s_[:0]]
    shapes = [(-1,), (2, -1), (-1, 2), (2, 1, -1, 2), (-1, 3, 1), (3, -1)]
    for index, shape, order in itertools.product(indices, shapes, "CFA"):
        expected = host[index].reshape(shape, order=order)
        result = device[index].reshape(shape, order=order)
        assert_array_equal(result.copy_to_host(), expected, strict=True)
        if expected.size:
            assert (result._buffer is device._buffer) == np.shares_memory(expected, host)


def test_transpose_squeeze_ravel_view_and_split():
    host = counting((2, 1, 4, 6))
    device = cuda.to_device(host)
    operations = [
        lambda a: a.T,
        lambda a: a.transpose(2, 0, -1, 1),
        lambda a: np.transpose(a, (1, 0, 3, 2)),
        lambda a: a.squeeze(),
        lambda a: a[:1].squeeze(axis=1),
        lambda a: a[..., ::2].ravel(),
        lambda a: a.ravel("F"),
        lambda a: a.T.flatten("A"),
        lambda a: a[:, :, ::2].view("i8"),
        lambda a: a.view("u1"),
        lambda a: a.T.astype("f4"),
        lambda a: a.astype("?"),
        lambda a: a[0].astype("S2"),
    ]
    for operation in operations:
        assert_array_equal(operation(device).copy_to_host(), operation(host), strict=True)
    assert [part.shape for part in device.ravel().split(20)] == [(20,), (20,), (8,)]


def test_assignment_broadcasts_converts_and_handles_overlap():
    host = counting((5, 4), "f4")
    device = cuda.to_device(host)
    for array, move in ((host, np.asarray), (device, cuda.to_device)):
        array[0, 0] = 7
        array[:, 1] = -1
        array[1:3] = [1, 2, 3, 4]
        array[3:, 2:] = move(np.array([[8], [9]]))
        array[1:] = array[:-1]
        array[::-1, 0] = array[:, 0]
    assert_array_equal(device.copy_to_host(), host)
    assert device[-1, -1] == host[-1, -1]
    assert type(device[0, 0]) is np.float32
    assert list(device[0]) == list(host[0])


def test_records_and_fields():
    host = np.zeros(3, RECORD)
    device = cuda.to_device(host)
    for array in (host, device):
        array[1]["mass"] = 2.5
        array[2]["cell"][1] = [1, 2, 3]
        array["id"] = [4, 5, 6]
    assert_array_equal(device.copy_to_host(), host)
    assert device[1]["mass"] == 2.5
    assert_array_equal(device["cell"].copy_to_host(), host["cell"])
    assert cuda.to_device(host[1]).copy_to_host() == host[1]


def test_broadcast_and_empty_arrays():
    host = np.broadcast_to(counting((3, 1)), (2, 3, 4))
    assert_array_equal(cuda.to_device(host).copy_to_host(), host)
    assert cuda.to_device(np.empty((0, 3))).copy_to_host().shape == (0, 3)
    assert cuda.to_device(2.5).copy_to_host() == 2.5


def test_pickle_and_copy_are_independent_of_the_original():
    host = counting((3, 4), order="F")
    device = cuda.to_device(host)
    copies = [pickle.loads(pickle.dumps(device)), copy.deepcopy(device), device.copy("F")]
    device[:] = 0
    for each in copies:
        assert each.strides == host.strides
        assert_array_equal(each.copy_to_host(), host)


def test_allocation_takes_every_spelling_of_shape_and_dtype():
    assert cuda.device_array(np.int8(3), "f4").shape == (3,)
    assert cuda.device_array([2, 3], types.int16, order="F").strides == (2, 4)
    assert cuda.device_array(2, ("f4", 3)).shape == (2, 3)
    assert cuda.device_array_like(np.empty((4, 6)).T[::2]).strides == (8, 24)
    backward = cuda.device_array(4, "i4", strides=(-4,))
    backward[:] = [1, 2, 3, 4]
    assert backward.copy_to_host().tolist() == [1, 2, 3, 4]


def test_repr():
    assert repr(cuda.device_array((2, 4), "f4")[:, ::2]).startswith(
        "DeviceNDArray(shape=(2, 2), dtype=float32, strides=(16, 8), device="
    )


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda d: d.copy_to_host(np.zeros((3, 2), "i4")), ValueError, "incompatible shape"),
        (lambda d: d.copy_to_device(np.zeros((2, 3), "f4")), TypeError, "incompatible dtype"),
        (lambda d: d.copy_to_host(np.broadcast_to(np.int32(0), (2, 3))), ValueError, "read-only"),
        (lambda d: d.copy_to_host([0]), TypeError, "not to list"),
        (lambda d: d[2], IndexError, "index 2 is out of bounds for axis 0 with size 2"),
        (lambda d: d[0, 0, 0], IndexError, "too many indices"),
        (lambda d: d[[0, 1]], IndexError, "not by list"),
        (lambda d: d[::0], ValueError, "step cannot be zero"),
        (lambda d: d.setitem(0, [1, 2]), ValueError, "size 2 to array axis 0"),
        (lambda d: d.reshape(4), ValueError, "cannot reshape"),
        (lambda d: d.transpose(0, 0), ValueError, "invalid axes"),
        (lambda d: cuda.device_array(-1), ValueError, "negative"),
        (lambda d: cuda.device_array(1.5), TypeError, "integers"),
        (lambda d: cuda.device_array((2**40, 2**40)), ValueError, "too big"),
        (lambda d: cuda.device_array(2**45), errors.OutOfMemoryError, "256 TiB"),
        (lambda d: cuda.to_device(np.array([None])), TypeError, "dtype object"),
        (lambda d: cuda.to_device(np.ma.array([1])), NotImplementedError, "Masked"),
        (lambda d: d.copy_to_host(stream="fast"), TypeError, "a stream must be"),
    ],
)
def test_mistakes_are_named_and_damage_nothing(action, error, message):
    device = cuda.to_device(counting((2, 3)))
    with pytest.raises(error, match=message):
        action(device)
    assert_array_equal(device.copy_to_host(), counting((2, 3)))

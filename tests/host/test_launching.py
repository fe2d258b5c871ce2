import dataclasses
import enum
import traceback
from typing import NamedTuple

import numpy as np
import pytest
from host_kernels import add, copy, increment, refuse_negative
from numpy.testing import assert_array_equal

from cujit import cuda, errors, types


@cuda.jit
def store(out, value):
    out[0] = value


def test_ways_to_launch():
    a = cuda.to_device(np.zeros(300, np.int32))
    stream = cuda.stream()
    increment[3, 128](a)
    increment[(3, 1), [np.int8(100), 1, 1], stream, 16](a)
    increment.launch(3, 128, a, stream=stream, sharedmem=0)
    increment.configure(3, 128)(a)
    increment.forall(a.size)(a)
    increment.forall(a.size, tpb=32)(a)
    increment.forall(0)(a)
    assert a.copy_to_host().tolist() == [6] * 300
    assert increment[3, (2, 4)].blockdim == (2, 4, 1)


@pytest.mark.parametrize(
    "value",
    [
        True,
        -3,
        2**63 + 1,
        2.5,
        1 - 2j,
        np.int8(-4),
        np.uint16(9),
        np.float32(0.1),
        np.complex64(1j),
    ],
)
def test_scalars_keep_their_type_and_value(value):
    out = np.zeros(1, np.asarray(value).dtype)
    store[1, 1](out, value)
    assert out[0] == value
    assert types.typeof(value) == types.from_dtype(out.dtype)


def test_aggregates():
    class Colour(enum.IntEnum):
        RED = 7

    class Pair(NamedTuple):
        scale: float
        values: np.ndarray

    @dataclasses.dataclass(frozen=True)
    class Job:
        pair: Pair
        extra: tuple

    @cuda.jit
    def run(job):
        job.pair.values[0] = job.pair.scale * job.extra[0][1] + job.extra[1].value

    values = np.zeros(1)
    run[1, 1](Job(Pair(2.0, values), (cuda.to_device(np.arange(3) + 4), Colour.RED)))
    assert values[0] == 17


def test_explicit_signature_converts_scalars():
    @cuda.jit("void(complex128[:], float32, int16, complex64, boolean, UniTuple(uint32, 2))")
    def typed(out, real, small, pair, flag, masks):
        out[0] = real
        out[1] = small
        out[2] = pair
        out[3] = flag
        out[4] = masks[0]

    out = np.zeros(5, complex)
    typed[1, 1](out, 0.1, -7.9, 3, 2, (-1, 0))
    assert out.tolist() == [np.float32(0.1), -7, 3, 1, 2**32 - 1]
    with pytest.raises(OverflowError, match="70000 does not fit in int16"):
        typed[1, 1](out, 0.1, 70000, 3, 2, (0, 0))


def test_numpy_views_are_copied_without_their_neighbours():
    a = np.arange(12)
    increment[1, 32](a[::-3])
    assert a.tolist() == [0, 1, 3, 3, 4, 6, 6, 7, 9, 9, 10, 12]
    unaligned = np.zeros(17, np.uint8)[1:].view(np.int64)
    increment[1, 32](unaligned)
    assert unaligned.tolist() == [1, 1]


def test_each_numpy_argument_is_its_own_copy():
    a = np.arange(64)
    copy[1, 64](a[::-1], a)
    assert_array_equal(a, np.arange(64)[::-1])


def test_one_array_written_through_two_arguments_loses_nothing():
    @cuda.jit
    def both(first, second):
        first[0] = 1
        second[1] = 2

    a = np.zeros(2)
    both[1, 1](a, a)
    assert a.tolist() == [1, 2]


def test_in_and_out():
    a, out = np.ones(4), np.zeros(4)
    increment[1, 4](cuda.In(a))
    assert a.tolist() == [1] * 4
    add[1, 4](cuda.In(a), cuda.InOut(a), cuda.Out(out))
    assert out.tolist() == [2] * 4


def test_record_argument_is_copied_back():
    @cuda.jit
    def double(record):
        record.mass *= 2

    records = np.array([(1, 1.5), (2, 2.5)], np.dtype([("id", "i4"), ("mass", "f8")], align=True))
    double[1, 1](records[1])
    device = cuda.to_device(records)
    double[1, 1](device[0])
    assert device.copy_to_host()["mass"].tolist() == [3, 5]


@pytest.mark.parametrize("signature", [None, "void(float64[:], float64[:])"])
def test_read_only_array_may_be_read_but_not_written(signature):
    kernel = cuda.jit(signature)(copy.py_func) if signature else copy
    frozen, out = np.arange(4.0), np.zeros(4)
    frozen.flags.writeable = False
    kernel[1, 4](frozen, out)
    assert_array_equal(out, frozen)
    with pytest.raises(TypeError, match="argument 2 of copy is read-only"):
        kernel[1, 4](out, frozen)


def test_extensions_prepare_arguments():
    class Lists:
        def prepare_args(self, ty, val, stream, retr):
            array = np.array(val)
            retr.append(lambda: val.__setitem__(slice(None), array.tolist()))
            return types.typeof(array), array

    values = [1, 2]
    cuda.jit(extensions=[Lists()])(increment.py_func)[1, 2](values)
    assert values == [2, 3]


def test_captured_device_array_is_live():
    total = cuda.to_device(np.zeros(1))

    @cuda.jit
    def count():
        cuda.atomic.add(total, 0, 1)

    count[2, 3]()
    total[0] += 10
    count[1, 1]()
    assert total[0] == 17


def test_dynamic_shared_memory_past_48_kib():
    @cuda.jit
    def last(out):
        pool = cuda.shared.array(0, np.int32)
        pool[pool.size - 1] = pool.size
        out[0] = pool[pool.size - 1]

    out = np.zeros(1)
    last[1, 1, 0, 60_000](out)
    assert out[0] == 15_000
    with pytest.raises(errors.LaunchError, match="1000000 dynamic bytes of shared memory"):
        last[1, 1, 0, 1_000_000](out)


def test_cooperative_launch_and_its_limit():
    @cuda.jit
    def reverse(a):
        i = cuda.grid(1)
        value = a[a.size - 1 - i]
        cuda.cg.this_grid().sync()
        a[i] = value

    a = np.arange(256)
    reverse[8, 32](a)
    assert_array_equal(a, np.arange(256)[::-1])
    (compiled,) = reverse.overloads.values()
    with pytest.raises(errors.LaunchError, match="blocks resident"):
        reverse[compiled.max_cooperative_grid_blocks(1024) * 2 + 1, 1024](a)


def test_resource_queries():
    @cuda.jit("void(float32[::1])", launch_bounds=64)
    def staged(a):
        tile = cuda.shared.array(100, np.float32)
        tile[cuda.threadIdx.x] = a[cuda.threadIdx.x]
        cuda.syncthreads()
        a[cuda.threadIdx.x] = tile[99 - cuda.threadIdx.x]

    (compiled,) = staged.overloads.values()
    assert 400 <= compiled.shared_mem_per_block <= 1424
    assert compiled.max_threads_per_block == 64
    assert compiled.regs_per_thread > 0
    with pytest.raises(errors.LaunchError, match="launch_bounds allow 64"):
        staged[1, 65](np.zeros(100, np.float32))


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda a: increment(a), ValueError, "configuration was not specified"),
        (lambda a: increment[1](a), ValueError, "griddim and blockdim"),
        (lambda a: increment[0, 1](a), ValueError, r"griddim is \(0, 1, 1\)"),
        (lambda a: increment[-1, 1](a), errors.CudaAPIError, "griddim cannot be -1"),
        (lambda a: increment[(1, 70000), 1](a), ValueError, "65535"),
        (lambda a: increment[1, (32, 33)](a), ValueError, "at most 1024 threads"),
        (lambda a: increment[1.0, 1](a), TypeError, "sequence of integers"),
        (lambda a: increment[(1, 1, 1, 1), 1](a), ValueError, "1, 2 or 3 integers"),
        (lambda a: increment[1, 1, 48](a), ValueError, "48 is not a stream"),
        (lambda a: increment[1, 1](a=a), TypeError, "by position"),
        (lambda a: increment[1, 1]([1]), TypeError, "argument 1 is or holds a list"),
        (lambda a: increment[1, 1](a, a), (TypeError, errors.TypingError), "argument"),
        (lambda a: increment[1, 1](np.zeros(1, ">f8")), TypeError, "dtype >f8"),
        (lambda a: store[1, 1](a, 2**64), ValueError, "too large"),
    ],
)
def test_bad_launches_are_named_and_run_nothing(action, error, message):
    a = cuda.to_device(np.zeros(1))
    with pytest.raises(error, match=message):
        action(a)
    increment[1, 1](a)
    assert a[0] == 1


def masses():
    values = np.ones(64)
    values[37] = -1
    return cuda.to_device(values)


def test_error_names_its_line_and_thread():
    with pytest.raises(ValueError, match=r"tid=\[0, 0, 5\] ctaid=\[0, 0, 1\]: negative") as caught:
        refuse_negative[2, 32](masses())
        cuda.synchronize()
    last = traceback.extract_tb(caught.value.__traceback__)[-1]
    assert (last.name, last.line) == ("refuse_negative", 'raise ValueError("negative mass")')
    cuda.synchronize()


def test_error_surfaces_when_results_are_read():
    values = masses()
    with pytest.raises(ValueError, match="negative mass"):
        refuse_negative[2, 32](values)
        values.copy_to_host()
    with pytest.raises(ValueError, match="negative mass"):
        refuse_negative[2, 32](values.copy_to_host())


def test_debug_launch_raises_at_once():
    with pytest.raises(ValueError, match="negative mass"):
        cuda.jit(debug=True)(refuse_negative.py_func)[2, 32](masses())


def test_error_outlives_its_kernel():
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(first)

    def fail():
        raise Odd

    with pytest.raises(Odd, match="In function 'fail'"):
        cuda.jit(fail)[1, 1]()
        cuda.synchronize()

"""Thread indices, shared memory, barriers, atomics and warp operations."""

import functools
import operator

import numpy as np
import pytest
from core_support import typing_error

from cujit import cuda, float32, int32, int64

FULL = 0xFFFFFFFF
TILE = 4


def test_every_thread_knows_its_place():
    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        tx, ty, tz = cuda.threadIdx
        block = cuda.blockDim
        lane = (tx + block.x * (ty + block.y * tz)) % cuda.warpsize
        out[x, y, z] += (cuda.gridsize(3) == out.shape) + (cuda.laneid == lane)

    out = np.zeros((10, 9, 8), np.int32)
    kernel[(2, 3, 2), (5, 3, 4)](out)
    assert (out == 2).all()


def test_shared_tile_with_computed_shape():
    @cuda.jit
    def transpose(a, out):
        tile = cuda.shared.array((TILE, TILE + 1), a.dtype)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        tile[x, y] = a[cuda.blockIdx.x, x, y]
        cuda.syncthreads()
        out[cuda.blockIdx.x, x, y] = tile[y, x]

    a = np.arange(48, dtype=np.int16).reshape(3, TILE, TILE)
    out = np.zeros_like(a)
    transpose[3, (TILE, TILE)](a, out)
    assert np.array_equal(out, a.transpose(0, 2, 1))


@pytest.mark.parametrize("rows", [3, 2000])
def test_dynamic_shared_memory_in_two_dimensions(rows):
    @cuda.jit
    def kernel(out):
        table = cuda.shared.array((0, 8), "float32")
        table[-1, cuda.threadIdx.x] = cuda.threadIdx.x
        cuda.syncthreads()
        out[cuda.threadIdx.x] = table[-1, 7 - cuda.threadIdx.x] + table.shape[0]

    out = np.zeros(8)
    kernel[1, 8, 0, rows * 32](out)
    assert out.tolist() == [rows + 7 - i for i in range(8)]


def test_constant_argument_sizes_an_array():
    @cuda.jit
    def kernel(out, n: cuda.Constant):
        out[0] = cuda.local.array(2 * n, np.uint8).size

    out = np.zeros(1)
    for n in (3, 5, 3):
        kernel[1, 1](out, n)
        assert out[0] == 2 * n
    assert len(kernel.overloads) == 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda n: cuda.local.array(n, float32), "shape must be known while compiling"),
        (lambda n: cuda.local.array(-1, float32), "cannot be negative"),
        (lambda n: cuda.local.array(2.0, float32), "must be a constant integer, not float64"),
        (lambda n: cuda.local.array((2**40, 2**40), float32), "local array can take 524288"),
        (lambda n: cuda.shared.array(20_000, float32), "give it an extent of 0"),
        (lambda n: cuda.shared.array(4, "flaot32"), "'flaot32'"),
        (lambda n: cuda.shared.array(4, float32, alignment=12), "power of 2"),
        (lambda n: cuda.grid(4), "1, 2 or 3 dimensions"),
        (
            lambda n: cuda.atomic.inc(cuda.local.array(1, int32), 0, n),
            "unsigned integers, not int32",
        ),
    ],
)
def test_mistakes(function, message):
    assert message in typing_error(function, int64).reason


def test_barriers_that_vote():
    @cuda.jit
    def kernel(out):
        t = cuda.threadIdx.x
        out[t, 0] = cuda.syncthreads_count(t % 3 == 0)
        out[t, 1] = cuda.syncthreads_and(t < 69)
        out[t, 2] = cuda.syncthreads_or(t == 69)

    out = np.zeros((70, 3), np.int32)
    kernel[1, 70](out)
    assert (out == [24, 0, 1]).all()


def test_barrier_in_a_loop_that_some_threads_continue():
    @cuda.jit
    def kernel(remaining, out):
        t = cuda.threadIdx.x
        left = remaining[t]
        while cuda.syncthreads_or(left > 0):
            if left <= 0:
                continue
            left -= 1
            out[t] += 1

    remaining = np.arange(64) % 5
    out = np.zeros(64, np.int64)
    kernel[1, 64](remaining, out)
    assert np.array_equal(out, remaining)


def test_grid_sync():
    @cuda.jit
    def kernel(a):
        grid = cuda.cg.this_grid()
        i = cuda.grid(1)
        for row in range(1, a.shape[0]):
            a[row, i] = a[row - 1, -1 - i] + 1
            grid.sync()

    a = np.zeros((5, 96), np.int32)
    a[0] = np.arange(96)
    kernel[3, 32](a)
    assert np.array_equal(a[-1], a[0] + 4)


INTEGERS = [np.int32, np.uint32, np.int64, np.uint64]
ATOMICS = [
    *((name, dtype) for name in ("add", "sub", "min", "max") for dtype in [*INTEGERS, "f4", "f8"]),
    *((name, dtype) for name in ("and_", "or_", "xor") for dtype in (np.int32, np.uint64)),
]


@pytest.mark.parametrize(("name", "dtype"), ATOMICS)
def test_atomics_combine_every_thread(name, dtype):
    atomic = getattr(cuda.atomic, name)

    @cuda.jit
    def kernel(cells, values):
        i = cuda.grid(1)
        atomic(cells, (i % 2, -1), values[i])

    values = (np.arange(256) * 37 % 101 - 20).astype(dtype)
    cells = np.full((2, 2), 47, dtype)
    kernel[4, 64](cells, values)
    combine = {"min": np.minimum, "max": np.maximum}.get(name) or getattr(operator, name)
    for row in range(2):
        with np.errstate(over="ignore"):
            assert cells[row].tolist() == [
                47,
                functools.reduce(combine, values[row::2], cells[0, 0]),
            ]


def test_atomics_return_the_old_value():
    @cuda.jit
    def kernel(a, f, out):
        out[0] = cuda.atomic.inc(a, 0, 5)
        out[1] = cuda.atomic.dec(a, 0, 9)
        out[2] = cuda.atomic.exch(a, 0, 2)
        out[3] = cuda.atomic.cas(a, 0, 7, 1)
        out[4] = cuda.atomic.compare_and_swap(a, 2, 8)
        cuda.atomic.max(f, 0, 1.0)
        cuda.atomic.nanmax(f, 1, 1.0)
        cuda.atomic.nanmin(f, 2, np.nan)

    a, f, out = np.array([5], np.uint32), np.array([np.nan, np.nan, 3]), np.zeros(5)
    kernel[1, 1](a, f, out)
    assert (out.tolist(), a[0]) == ([5, 0, 9, 2, 2], 8)
    np.testing.assert_array_equal(f, [np.nan, 1, 3])


def test_spin_lock():
    @cuda.jit
    def kernel(lock, total):
        while cuda.atomic.cas(lock, 0, 0, 1) != 0:
            cuda.nanosleep(10)
        cuda.threadfence()
        total[0] += 1
        cuda.threadfence()
        cuda.atomic.exch(lock, 0, 0)

    total = np.zeros(1, np.int64)
    kernel[4, 16](np.zeros(1, np.int32), total)
    assert total[0] == 64


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64, np.float32, np.complex128])
def test_shuffles(dtype):
    @cuda.jit
    def kernel(a, out):
        t = cuda.threadIdx.x
        out[0, t] = cuda.shfl_sync(FULL, a[t], 3)
        out[1, t] = cuda.shfl_up_sync(FULL, a[t], 2)
        out[2, t] = cuda.shfl_down_sync(FULL, a[t], 5)
        out[3, t] = cuda.shfl_xor_sync(FULL, a[t], 9)

    lanes = np.arange(32)
    a = ((lanes - 9) * 0x1_0000_0003).astype(dtype)
    out = np.zeros((4, 32), dtype)
    kernel[1, 32](a, out)
    up, down = np.where(lanes < 2, lanes, lanes - 2), np.where(lanes > 26, lanes, lanes + 5)
    assert np.array_equal(out, a[[np.full(32, 3), up, down, lanes ^ 9]])


def test_votes_and_matches_under_a_mask():
    @cuda.jit
    def kernel(out):
        t = cuda.threadIdx.x
        if t < 8:
            out[t, 0] = cuda.ballot_sync(0xFF, t % 2)
            out[t, 1] = cuda.all_sync(0xFF, t < 8) + 2 * cuda.any_sync(0xFF, t > 7)
            out[t, 2] = cuda.eq_sync(0xFF, t > 100)
            out[t, 3] = cuda.match_any_sync(0xFF, t // 4)
            lanes, agree = cuda.match_all_sync(0xFF, 1.5)
            out[t, 4] = lanes * agree
            out[t, 5] = cuda.lanemask_lt()
            cuda.syncwarp(0xFF)

    out = np.zeros((8, 6), np.int64)
    kernel[1, 32](out)
    assert out.tolist() == [[0xAA, 1, 1, 0xF << t // 4 * 4, 0xFF, 2**t - 1] for t in range(8)]

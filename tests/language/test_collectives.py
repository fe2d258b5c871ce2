import functools
import itertools
import math

import numpy as np
import pytest

from cujit import cuda


def compose(first, second):
    """Compose two affine maps, which is associative and not commutative."""
    return first[0] * second[0] % 1009, (first[1] * second[0] + second[1]) % 1009


@cuda.jit
def collectives(out, maps):
    row = cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y
    thread = row * cuda.blockDim.x + cuda.threadIdx.x
    own = maps[cuda.blockIdx.x, thread, 0], maps[cuda.blockIdx.x, thread, 1]
    results = out[cuda.blockIdx.x, thread]
    results[0] = cuda.warp_reduce(own, compose)
    results[1] = cuda.warp_scan(own, compose)
    results[2] = cuda.warp_scan(own, compose, initial=(2, 3))
    results[3] = cuda.block_reduce(own, compose)
    results[4] = cuda.block_scan(own, compose)
    results[5] = cuda.block_scan(own, compose, initial=(2, 3))


def reference(values):
    total = functools.reduce(compose, values)
    exclusive = itertools.accumulate(values, compose, initial=(2, 3))
    return [[total, *scans] for scans in zip(itertools.accumulate(values, compose), exclusive)]


@pytest.mark.parametrize("block", [(1,), (20,), (32,), (33,), (256,), (5, 7, 3), (1024,)], ids=str)
def test_order_is_kept_for_any_block_shape(block):
    size = math.prod(block)
    maps = np.random.default_rng(size).integers(1, 1009, (2, size, 2))
    out = np.zeros((2, size, 6, 2), int)
    collectives[2, block](out, maps)
    for actual, values in zip(out, maps.tolist()):
        by_warp = [row for start in range(0, size, 32) for row in reference(values[start:][:32])]
        np.testing.assert_array_equal(actual[:, :3], by_warp)
        np.testing.assert_array_equal(actual[:, 3:], reference(values))


def test_plain_numbers_and_repeated_calls():
    @cuda.jit
    def kernel(out, a):
        x = a[cuda.threadIdx.x]
        for i in range(3):
            out[i] = cuda.block_reduce(x + i)
        out[3] = cuda.block_reduce(x, max)
        out[4] = cuda.block_reduce(x > 95, lambda p, q: p or q)
        out[5] = cuda.block_reduce(np.int8(x))

    out = np.zeros(6)
    kernel[1, 100](out, np.arange(100, dtype=np.float32))
    assert out.tolist() == [4950, 5050, 5150, 99, 1, 4950]

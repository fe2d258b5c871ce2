"""A user's program, for `make lint` to pass through mypy. Each ignored error has to occur."""

from typing import Any

import numpy as np

import cujit
from cujit import cuda, float32, int32
from cujit.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32


@cuda.jit(device=True)
def square(x: float) -> float:
    return x * x


@cuda.jit
def scatter(states: Any, out: Any, width: cuda.Constant[int]) -> None:
    tile = cuda.shared.array(width, float32)
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    tile[cuda.threadIdx.x] = square(xoroshiro128p_uniform_float32(states, i))
    cuda.syncthreads()
    cuda.atomic.add(out, int32(cuda.laneid), cuda.libdevice.sinf(tile[0]))


@cujit.jit((float32[:],), fastmath=True)
def clear(out: Any) -> None:
    out[cuda.grid(1)] = 0


@cuda.vectorize(["float32(float32)"])
def halve(x: float) -> float:
    return x / 2


def main() -> None:
    stream = cuda.stream()
    out = cuda.to_device(np.ones(32, np.float32), stream)
    clear[1, 32](out)
    clear.forall(out.size, 32)(out)
    scatter[(1, 1), (32, 1), stream, 0](create_xoroshiro128p_states(32, seed=1), out, 32)
    with cuda.gpus[0], cuda.graph() as graph:
        clear[1, 32](out)
    graph.launch()
    assert not halve(out).copy_to_host().any()


def mistakes() -> None:
    cuda.gird(1)  # type: ignore[attr-defined]
    cuda.threadIdx.w  # type: ignore[attr-defined]
    cuda.device_array(4).copy_to_hots()  # type: ignore[attr-defined]
    clear[1](None)  # type: ignore[index]

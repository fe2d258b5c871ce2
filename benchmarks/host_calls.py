"""Allocation, copies and the libraries on top, beside numba-cuda and CuPy.

Times include the wait for the GPU to finish.
"""

import functools

import cupy
import numpy as np

from benchmarks import libraries
from benchmarks.report import print_table, with_speedups
from benchmarks.timing import compare

SMALL, LARGE = 1024, 1 << 26
synchronize = cupy.cuda.runtime.deviceSynchronize


@functools.cache
def host(size):
    return (np.arange(size, dtype=np.int32) & 1).astype(np.float32)


def waited(call):
    return lambda: (call(), synchronize())


def slicing(array):
    return lambda: array[10:500]


def elementwise(cuda, size):
    @cuda.vectorize(["float32(float32, float32)"])
    def multiply_add(a, b):
        return a * b + a

    x, y = cuda.to_device(host(size)), cuda.to_device(host(size))
    assert bool((cupy.asarray(multiply_add(x, y)) == 2 * cupy.asarray(x)).all())
    return waited(lambda: multiply_add(x, y))


def reduction(cuda, size):
    total, x = cuda.reduce(lambda a, b: a + b), cuda.to_device(host(size))
    assert total(x) == size // 2
    return lambda: total(x)


def download(cuda, size, into=None):
    return functools.partial(cuda.to_device(host(size)).copy_to_host, into)


def cupy_elementwise(size):
    kernel = cupy.ElementwiseKernel("T a, T b", "T c", "c = a * b + a")
    x, y = cupy.asarray(host(size)), cupy.asarray(host(size))
    return waited(lambda: kernel(x, y))


def cupy_reduction(size):
    x = cupy.asarray(host(size))
    return lambda: x.sum().item()


def sized_calls(label, size):
    target = host(size).copy()
    return {
        f"to_device, {label}": (
            lambda cuda: waited(lambda: cuda.to_device(host(size))),
            lambda: waited(lambda: cupy.asarray(host(size))),
        ),
        f"copy_to_host, {label}": (
            lambda cuda: download(cuda, size),
            lambda: cupy.asarray(host(size)).get,
        ),
        f"copy_to_host into an array, {label}": (
            lambda cuda: download(cuda, size, target),
            lambda: functools.partial(cupy.asarray(host(size)).get, out=target),
        ),
        f"vectorize, {label}": (
            lambda cuda: elementwise(cuda, size),
            lambda: cupy_elementwise(size),
        ),
        f"reduce, {label}": (lambda cuda: reduction(cuda, size), lambda: cupy_reduction(size)),
    }


def all_calls():
    """By label: what makes the call from a `cuda` module, and what makes CuPy's equivalent."""
    return {
        "device_array": (
            lambda cuda: functools.partial(cuda.device_array, SMALL, np.float32),
            lambda: functools.partial(cupy.empty, SMALL, np.float32),
        ),
        "slicing": (
            lambda cuda: slicing(cuda.to_device(host(SMALL))),
            lambda: slicing(cupy.asarray(host(SMALL))),
        ),
        **sized_calls("4 KiB", SMALL),
        **sized_calls("256 MiB", LARGE),
        "a million random states": (
            lambda cuda: waited(lambda: cuda.random.create_xoroshiro128p_states(10**6, seed=1)),
            None,
        ),
    }


def run(options):
    modules = {name: libraries.load(name) for name in options.libraries}
    rows = []
    for label, (make, make_for_cupy) in all_calls().items():
        with options.noting_failure(label):
            calls = {name: make(cuda) for name, cuda in modules.items()}
            if make_for_cupy:
                calls["CuPy"] = make_for_cupy()
            times = compare(calls, synchronize, budget=0.04)
            row = {"call": label} | {name: 1e6 * time for name, time in times.items()}
            rows.append(with_speedups(row, ["numba-cuda", "CuPy"]))
    print_table("Host calls (µs)", rows)
    return rows

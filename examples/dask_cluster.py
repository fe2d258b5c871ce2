"""A kernel over a dask.array, on a cluster of two worker processes."""

import os

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

from cujit import cuda


def make_moving_average(reach):
    @cuda.jit
    def moving_average(series, out):
        i = cuda.grid(1)
        if reach <= i < series.size - reach:
            out[i] = series[i - reach : i + reach + 1].mean()

    return moving_average


def smooth(chunk, kernel):
    out = np.zeros_like(chunk)
    kernel.forall(chunk.size)(chunk, out)
    return out


def main():
    reach = 5
    # The kernel travels to the workers with its closure, and each of them compiles it once.
    kernel = make_moving_average(reach)
    values = np.random.default_rng(0).random(400_000)
    series = da.from_array(values, chunks=50_000)
    smoothed = series.map_overlap(smooth, depth=reach, boundary=0, kernel=kernel, meta=values[:0])

    local = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
        result = smoothed.compute()
        workers = set(client.run(os.getpid).values())

    window = np.full(2 * reach + 1, 1 / (2 * reach + 1))
    np.testing.assert_allclose(result, np.convolve(values, window, "same"))
    print(f"{len(workers)} worker processes smoothed {series.npartitions} chunks, as NumPy does.")


if __name__ == "__main__":
    main()

"""Sums, counts and searches."""

import math

import numpy as np

from benchmarks.case import Case, Problem, blocks, uniform

THREADS = 256


class BlockSum(Case):
    name, small, large, streaming = "block_sum", 20_000, 1 << 26, True

    def kernel(self, cuda):
        @cuda.jit
        def block_sum(values, sums):
            partial = cuda.shared.array(THREADS, np.float32)
            thread = cuda.threadIdx.x
            total = np.float32(0)
            for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
                total += values[i]
            partial[thread] = total
            cuda.syncthreads()
            step = cuda.blockDim.x // 2
            while step > 0:
                if thread < step:
                    partial[thread] += partial[thread + step]
                cuda.syncthreads()
                step //= 2
            if thread == 0:
                sums[cuda.blockIdx.x] = partial[0]

        return block_sum

    def problem(self, n, rng):
        count = min(1024, math.ceil(n / THREADS))
        return Problem((count,), (THREADS,), (uniform(rng, n), np.zeros(count, np.float32)), (n,))

    def expected(self, values, sums):
        return np.bincount(np.arange(values.size) // THREADS % sums.size, values)


class Histogram(Case):
    name, small, large, atomics_bound = "histogram", 20_000, 20_000_000, True

    def kernel(self, cuda):
        @cuda.jit
        def histogram(values, low, high, counts):
            width = (high - low) / counts.size
            for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
                index = int((values[i] - low) / width)
                if 0 <= index < counts.size:
                    cuda.atomic.add(counts, index, 1)

        return histogram

    def problem(self, n, rng):
        arguments = (uniform(rng, n), 0.0, 1.0, np.zeros(256, np.int32))
        return Problem((min(1024, math.ceil(n / 256)),), (256,), arguments, (n, 256))

    def expected(self, values, low, high, counts):
        return np.histogram(values, counts.size, (low, high))[0]


class CountAbove(Case):
    name, small, large, atomics_bound = "count_above", 20_000, 50_000_000, True

    def kernel(self, cuda):
        @cuda.jit
        def count_above(values, threshold, count):
            i = cuda.grid(1)
            if i < values.size and values[i] > threshold:
                cuda.atomic.add(count, 0, 1)

        return count_above

    def problem(self, n, rng):
        arguments = (uniform(rng, n), 0.5, np.zeros(1, np.int32))
        return Problem(blocks([n], [256]), (256,), arguments, (n,))

    def expected(self, values, threshold, count):
        return np.array([np.sum(values > threshold)])


class NearestCentroid(Case):
    name, small, large, outliers = "nearest_centroid", 3_000, 2_000_000, 1e-3

    def kernel(self, cuda):
        @cuda.jit
        def nearest_centroid(points, centroids, labels):
            i = cuda.grid(1)
            if i >= points.shape[0]:
                return
            best, nearest = np.float32(math.inf), 0
            for k in range(centroids.shape[0]):
                distance = np.float32(0)
                for d in range(points.shape[1]):
                    distance += (points[i, d] - centroids[k, d]) ** 2
                if distance < best:
                    best, nearest = distance, k
            labels[i] = nearest

        return nearest_centroid

    def problem(self, n, rng):
        arguments = (uniform(rng, n, 8), uniform(rng, 30, 8), np.zeros(n, np.int32))
        return Problem(blocks([n], [256]), (256,), arguments, (n, 30, 8))

    def expected(self, points, centroids, labels):
        return ((points[:, None] - centroids) ** 2).sum(axis=2).argmin(axis=1)

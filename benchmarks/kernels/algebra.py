"""Dense and sparse linear algebra, and shortest paths."""

import numpy as np

from benchmarks.case import Case, Problem, blocks, uniform

TILE = 16


class Saxpy(Case):
    name, small, large, streaming = "saxpy", 10_000, 60_000_000, True

    def kernel(self, cuda):
        @cuda.jit
        def saxpy(a, x, y, out):
            i = cuda.grid(1)
            if i < out.size:
                out[i] = a * x[i] + y[i]

        return saxpy

    def problem(self, n, rng):
        arguments = (np.float32(2.5), uniform(rng, n), uniform(rng, n), np.zeros(n, np.float32))
        return Problem(blocks([n], [256]), (256,), arguments, (n,))

    def expected(self, a, x, y, out):
        return a * x + y


def matrix_product(n, rng):
    arguments = (uniform(rng, n, n), uniform(rng, n, n), np.zeros((n, n), np.float32))
    return Problem(blocks((n, n), (TILE, TILE)), (TILE, TILE), arguments, (n, n, n))


class Matmul(Case):
    name, small, large = "matmul", 100, 2000

    def kernel(self, cuda):
        @cuda.jit
        def matmul(a, b, c):
            j, i = cuda.grid(2)
            if i < c.shape[0] and j < c.shape[1]:
                c[i, j] = 0
                for k in range(a.shape[1]):
                    c[i, j] += a[i, k] * b[k, j]

        return matmul

    def problem(self, n, rng):
        return matrix_product(n, rng)

    def expected(self, a, b, c):
        return a @ b


class TiledMatmul(Case):
    name, small, large = "tiled_matmul", 100, 2048

    def kernel(self, cuda):
        @cuda.jit
        def tiled_matmul(a, b, c):
            tile_a = cuda.shared.array((TILE, TILE), np.float32)
            tile_b = cuda.shared.array((TILE, TILE), np.float32)
            j, i = cuda.grid(2)
            tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
            total = np.float32(0)
            for start in range(0, a.shape[1], TILE):
                tile_a[ty, tx] = 0
                tile_b[ty, tx] = 0
                if i < a.shape[0] and start + tx < a.shape[1]:
                    tile_a[ty, tx] = a[i, start + tx]
                if j < b.shape[1] and start + ty < b.shape[0]:
                    tile_b[ty, tx] = b[start + ty, j]
                cuda.syncthreads()
                for k in range(TILE):
                    total += tile_a[ty, k] * tile_b[k, tx]
                cuda.syncthreads()
            if i < c.shape[0] and j < c.shape[1]:
                c[i, j] = total

        return tiled_matmul

    def problem(self, n, rng):
        return matrix_product(n, rng)

    def expected(self, a, b, c):
        return a @ b


class SparseProduct(Case):
    name, small, large = "spmv", 2_000, 2_000_003

    def kernel(self, cuda):
        @cuda.jit
        def spmv(starts, columns, values, x, y):
            row = cuda.grid(1)
            if row < y.size:
                total = 0.0
                for k in range(starts[row], starts[row + 1]):
                    total += values[k] * x[columns[k]]
                y[row] = total

        return spmv

    def problem(self, n, rng):
        lengths = rng.integers(1, 16, n)
        starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        rows = np.repeat(np.arange(n, dtype=np.int32), lengths)
        columns = (rows + rng.integers(-500, 500, rows.size, dtype=np.int32)).clip(0, n - 1)
        arguments = (starts, columns, rng.random(rows.size), rng.random(n), np.zeros(n))
        return Problem(blocks([n], [128]), (128,), arguments, (n,))

    def expected(self, starts, columns, values, x, y):
        return np.add.reduceat(values * x[columns], starts[:-1])


class FloydWarshall(Case):
    name, small, large = "floyd_warshall", 150, 6000

    def kernel(self, cuda):
        @cuda.jit
        def floyd_warshall(k, before, after):
            j, i = cuda.grid(2)
            if i < before.shape[0] and j < before.shape[1]:
                after[i, j] = min(before[i, j], before[i, k] + before[k, j])

        return floyd_warshall

    def problem(self, n, rng):
        distances = rng.integers(1, 1000, (n, n), dtype=np.int32)
        arguments = (n // 3, distances, np.zeros((n, n), np.int32))
        return Problem(blocks((n, n), (32, 8)), (32, 8), arguments, (n,))

    def expected(self, k, before, after):
        return np.minimum(before, before[:, [k]] + before[[k], :])

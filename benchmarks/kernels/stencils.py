"""Finite differences on grids."""

import numpy as np

from benchmarks.case import Case, Problem, blocks, uniform


class Jacobi(Case):
    name, small, large, streaming = "jacobi", 130, 8000, True

    def kernel(self, cuda):
        @cuda.jit
        def jacobi(u, out):
            j, i = cuda.grid(2)
            if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
                out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

        return jacobi

    def problem(self, n, rng):
        arguments = (uniform(rng, n, n), np.zeros((n, n), np.float32))
        return Problem(blocks((n, n), (32, 8)), (32, 8), arguments, (n, n))

    def expected(self, u, out):
        return np.pad(0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]), 1)


class PeriodicDiffusion(Case):
    name, small, large = "periodic_diffusion", 24, 360

    def kernel(self, cuda):
        @cuda.jit
        def periodic_diffusion(rate, u, out):
            nz, ny, nx = u.shape
            index = cuda.grid(1)
            if index >= u.size:
                return
            x = index % nx
            y = index // nx % ny
            z = index // (nx * ny)
            around = (
                u[z, y, (x - 1) % nx]
                + u[z, y, (x + 1) % nx]
                + u[z, (y - 1) % ny, x]
                + u[z, (y + 1) % ny, x]
                + u[(z - 1) % nz, y, x]
                + u[(z + 1) % nz, y, x]
            )
            out[z, y, x] = u[z, y, x] + rate * (around - 6 * u[z, y, x])

        return periodic_diffusion

    def problem(self, n, rng):
        arguments = (0.1, uniform(rng, n, n, n), np.zeros((n, n, n), np.float32))
        return Problem(blocks([n**3], [256]), (256,), arguments, (n, n, n))

    def expected(self, rate, u, out):
        around = sum(np.roll(u, step, axis) for axis in range(3) for step in (1, -1))
        return u + rate * (around - 6 * u)

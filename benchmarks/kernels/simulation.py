"""Particles and Monte Carlo."""

import math

import numpy as np

from benchmarks.case import Case, Problem, blocks, uniform


class NBody(Case):
    name, small, large, tolerance = "nbody", 500, 30_000, 1e-2

    def kernel(self, cuda):
        @cuda.jit
        def nbody(position, mass, softening, acceleration):
            i = cuda.grid(1)
            if i >= mass.size:
                return
            ax = ay = az = np.float32(0)
            for j in range(mass.size):
                dx = position[j, 0] - position[i, 0]
                dy = position[j, 1] - position[i, 1]
                dz = position[j, 2] - position[i, 2]
                squared = dx * dx + dy * dy + dz * dz + softening
                pull = mass[j] / (squared * math.sqrt(squared))
                ax += pull * dx
                ay += pull * dy
                az += pull * dz
            acceleration[i, 0] = ax
            acceleration[i, 1] = ay
            acceleration[i, 2] = az

        return nbody

    def problem(self, n, rng):
        position, mass = uniform(rng, n, 3), uniform(rng, n) / n
        arguments = (position, mass, np.float32(0.01), np.zeros((n, 3), np.float32))
        return Problem(blocks([n], [128]), (128,), arguments, (n,))

    def expected(self, position, mass, softening, acceleration):
        offsets = position - position[:, None]
        pull = mass / ((offsets**2).sum(axis=2) + softening) ** 1.5
        return np.einsum("ij,ijk->ik", pull, offsets)


class MonteCarloPi(Case):
    name, small, large, outliers = "monte_carlo_pi", 2_000, 1_000_000, 1e-3
    unsupported_by = ("numba-cuda-mlir",)

    def kernel(self, cuda):
        draw = cuda.random.xoroshiro128p_uniform_float32

        @cuda.jit
        def monte_carlo_pi(states, samples, hits):
            i = cuda.grid(1)
            if i < hits.size:
                inside = 0
                for _ in range(samples):
                    x = draw(states, i)
                    y = draw(states, i)
                    if x * x + y * y <= 1.0:
                        inside += 1
                hits[i] = inside

        return monte_carlo_pi

    def problem(self, n, rng):
        state = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
        states = rng.integers(1, 2**64, 2 * n, dtype=np.uint64).view(state)
        return Problem(blocks([n], [128]), (128,), (states, 200, np.zeros(n, np.int32)), (n,))

    def expected(self, states, samples, hits):
        s0, s1, draws = states["s0"], states["s1"], []
        for _ in range(2 * samples):
            draws.append(np.float32(((s0 + s1) >> 11) * 2.0**-53))
            s1 = s1 ^ s0
            s0, s1 = (s0 << 55 | s0 >> 9) ^ s1 ^ s1 << 14, s1 << 36 | s1 >> 28
        return (np.square(draws[::2]) + np.square(draws[1::2]) <= 1).sum(axis=0)

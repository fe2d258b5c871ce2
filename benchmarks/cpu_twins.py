"""The benchmark's kernels as a CPU programmer would write them: parallel loops, unchecked."""

import math
from pathlib import Path

import numpy as np

OPENCL = Path(__file__).with_suffix(".cl")

SIZES = {
    "saxpy": 20_000_000,
    "matmul": 500,
    "spmv": 500_003,
    "floyd_warshall": 3000,
    "jacobi": 4000,
    "periodic_diffusion": 160,
    "convolution": 1000,
    "greyscale": 3000,
    "mandelbrot": 600,
    "nearest_centroid": 300_000,
    "nbody": 2500,
    "tiled_matmul": 512,
    "block_sum": 1 << 20,
}

SIMULATED_SIZES = {"tiled_matmul": 16, "block_sum": 512}
"""The kernels with barriers, whose twins are in OpenCL."""


def loops():
    from numba import njit, prange

    def saxpy(a, x, y, out):
        for i in prange(out.size):
            out[i] = a * x[i] + y[i]

    def matmul(a, b, c):
        for i in prange(c.shape[0]):
            for j in range(c.shape[1]):
                c[i, j] = 0
                for k in range(a.shape[1]):
                    c[i, j] += a[i, k] * b[k, j]

    def spmv(starts, columns, values, x, y):
        for row in prange(y.size):
            total = 0.0
            for k in range(starts[row], starts[row + 1]):
                total += values[k] * x[columns[k]]
            y[row] = total

    def floyd_warshall(k, before, after):
        for i in prange(before.shape[0]):
            for j in range(before.shape[1]):
                after[i, j] = min(before[i, j], before[i, k] + before[k, j])

    def jacobi(u, out):
        for i in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    def periodic_diffusion(rate, u, out):
        nz, ny, nx = u.shape
        for z in prange(nz):
            for y in range(ny):
                for x in range(nx):
                    around = (
                        u[z, y, (x - 1) % nx]
                        + u[z, y, (x + 1) % nx]
                        + u[z, (y - 1) % ny, x]
                        + u[z, (y + 1) % ny, x]
                        + u[(z - 1) % nz, y, x]
                        + u[(z + 1) % nz, y, x]
                    )
                    out[z, y, x] = u[z, y, x] + rate * (around - 6 * u[z, y, x])

    def convolution(image, weights, out):
        height, width = image.shape
        reach_y, reach_x = weights.shape[0] // 2, weights.shape[1] // 2
        for y in prange(height):
            for x in range(width):
                total = np.float32(0)
                for i in range(weights.shape[0]):
                    for j in range(weights.shape[1]):
                        row, column = y + i - reach_y, x + j - reach_x
                        if 0 <= row < height and 0 <= column < width:
                            total += weights[i, j] * image[row, column]
                out[y, x] = total

    def greyscale(rgb, grey):
        for y in prange(grey.shape[0]):
            for x in range(grey.shape[1]):
                grey[y, x] = 0.299 * rgb[y, x, 0] + 0.587 * rgb[y, x, 1] + 0.114 * rgb[y, x, 2]

    @njit
    def escape_time(x, y, limit):
        c = complex(x, y)
        z = 0j
        for step in range(limit):
            z = z * z + c
            if z.real * z.real + z.imag * z.imag >= 4:
                return step
        return limit

    def mandelbrot(left, top, pixel, limit, image):
        for y in prange(image.shape[0]):
            for x in range(image.shape[1]):
                image[y, x] = escape_time(left + x * pixel, top + y * pixel, limit)

    def nearest_centroid(points, centroids, labels):
        for i in prange(points.shape[0]):
            best, nearest = np.float32(math.inf), 0
            for k in range(centroids.shape[0]):
                distance = np.float32(0)
                for d in range(points.shape[1]):
                    distance += (points[i, d] - centroids[k, d]) ** 2
                if distance < best:
                    best, nearest = distance, k
            labels[i] = nearest

    def nbody(position, mass, softening, acceleration):
        for i in prange(mass.size):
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

    return {name: njit(parallel=True)(loop) for name, loop in locals().items() if name in SIZES}

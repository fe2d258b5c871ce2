"""Image processing and synthesis."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.case import Case, Problem, blocks, uniform


class Convolution(Case):
    name, small, large = "convolution", 120, 4000

    def kernel(self, cuda):
        @cuda.jit
        def convolution(image, weights, out):
            x, y = cuda.grid(2)
            height, width = image.shape
            if y >= height or x >= width:
                return
            reach_y, reach_x = weights.shape[0] // 2, weights.shape[1] // 2
            total = np.float32(0)
            for i in range(weights.shape[0]):
                for j in range(weights.shape[1]):
                    row, column = y + i - reach_y, x + j - reach_x
                    if 0 <= row < height and 0 <= column < width:
                        total += weights[i, j] * image[row, column]
            out[y, x] = total

        return convolution

    def problem(self, n, rng):
        arguments = (uniform(rng, n, n), uniform(rng, 7, 7), np.zeros((n, n), np.float32))
        return Problem(blocks((n, n), (32, 8)), (32, 8), arguments, (n, n, 7, 7))

    def expected(self, image, weights, out):
        return np.einsum("yxij,ij->yx", sliding_window_view(np.pad(image, 3), (7, 7)), weights)


class Greyscale(Case):
    name, small, large, streaming, outliers = "greyscale", 150, 7000, True, 1e-3

    def kernel(self, cuda):
        @cuda.jit
        def greyscale(rgb, grey):
            x, y = cuda.grid(2)
            if y < grey.shape[0] and x < grey.shape[1]:
                grey[y, x] = 0.299 * rgb[y, x, 0] + 0.587 * rgb[y, x, 1] + 0.114 * rgb[y, x, 2]

        return greyscale

    def problem(self, n, rng):
        arguments = (rng.integers(0, 256, (n, n, 3), dtype=np.uint8), np.zeros((n, n), np.uint8))
        return Problem(blocks((n, n), (32, 8)), (32, 8), arguments, (n, n))

    def expected(self, rgb, grey):
        return (0.299 * rgb[..., 0] + 0.587 * rgb[..., 1] + 0.114 * rgb[..., 2]).astype(np.uint8)


class Mandelbrot(Case):
    name, small, large, outliers = "mandelbrot", 100, 3000, 1e-3

    def kernel(self, cuda):
        @cuda.jit(device=True)
        def escape_time(x, y, limit):
            c = complex(x, y)
            z = 0j
            for step in range(limit):
                z = z * z + c
                if z.real * z.real + z.imag * z.imag >= 4:
                    return step
            return limit

        @cuda.jit
        def mandelbrot(left, top, pixel, limit, image):
            x, y = cuda.grid(2)
            if y < image.shape[0] and x < image.shape[1]:
                image[y, x] = escape_time(left + x * pixel, top + y * pixel, limit)

        return mandelbrot

    def problem(self, n, rng):
        arguments = (-2.1, -1.49, 3 / n, 255, np.zeros((n, n), np.uint8))
        return Problem(blocks((n, n), (16, 16)), (16, 16), arguments, (n, n))

    def expected(self, left, top, pixel, limit, image):
        y, x = np.indices(image.shape)
        c = left + x * pixel + 1j * (top + y * pixel)
        z, steps, inside = np.zeros_like(c), np.zeros_like(image), np.ones(c.shape, bool)
        for _ in range(limit):
            z = np.where(inside, z * z + c, 0)
            inside &= z.real**2 + z.imag**2 < 4
            steps += inside
        return steps

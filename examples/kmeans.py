"""k-means clustering: row views, a plain Python function called from a kernel, and atomics."""

import math

import numpy as np

from cujit import cuda


def squared_distance(a, b):
    total = 0.0
    for x, y in zip(a, b):
        total += (x - y) ** 2
    return total


@cuda.jit
def assign(points, centres, sums, counts):
    i = cuda.grid(1)
    if i >= len(points):
        return
    nearest, least = 0, math.inf
    for k, centre in enumerate(centres):
        distance = squared_distance(points[i], centre)
        if distance < least:
            nearest, least = k, distance
    cuda.atomic.add(counts, nearest, 1)
    for axis in range(points.shape[1]):
        cuda.atomic.add(sums, (nearest, axis), points[i, axis])


@cuda.jit
def move(centres, sums, counts):
    k = cuda.grid(1)
    if counts[k]:
        for axis in range(centres.shape[1]):
            centres[k, axis] = sums[k, axis] / counts[k]
    sums[k, :] = 0
    counts[k] = 0


rng = np.random.default_rng(0)
truth = np.array([[0, 0, 0], [6, 0, 1], [0, 7, -2], [5, 6, 6]], float)
samples = np.tile(truth, (25_000, 1)) + rng.normal(size=(100_000, 3))

points, centres = cuda.to_device(samples), cuda.to_device(samples[:4])
sums, counts = cuda.to_device(np.zeros((4, 3))), cuda.to_device(np.zeros(4, np.int32))
for _ in range(10):
    assign.forall(len(samples))(points, centres, sums, counts)
    move[1, len(truth)](centres, sums, counts)

print(centres.copy_to_host().round(2))
np.testing.assert_allclose(centres.copy_to_host(), truth, atol=0.05)

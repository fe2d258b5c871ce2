"""A star cluster under gravity: shared-memory tiles, and float32 throughout with weak literals."""

import math

import numpy as np

from cujit import cuda, float32

STARS, TILE, STEPS, TIME_STEP, SOFTENING = 1024, 128, 20, 0.01, 0.01


@cuda.jit(literals="weak")
def accelerate(position, velocity):
    tile = cuda.shared.array((TILE, 3), float32)
    i, thread = cuda.grid(1), cuda.threadIdx.x
    x, y, z = position[i]
    ax = ay = az = float32(0)
    for start in range(0, STARS, TILE):
        tile[thread, :] = position[start + thread]
        cuda.syncthreads()
        for other_x, other_y, other_z in tile:
            dx, dy, dz = other_x - x, other_y - y, other_z - z
            squared = dx * dx + dy * dy + dz * dz + SOFTENING
            pull = 1 / (STARS * squared * math.sqrt(squared))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        cuda.syncthreads()
    velocity[i, 0] += TIME_STEP * ax
    velocity[i, 1] += TIME_STEP * ay
    velocity[i, 2] += TIME_STEP * az


@cuda.vectorize(["float32(float32, float32)"], literals="weak")
def drift_half_a_step(position, velocity):
    return position + TIME_STEP / 2 * velocity


def energy(position, velocity):
    squared = ((position[:, None] - position) ** 2).sum(axis=2, dtype=float) + SOFTENING
    potential = -np.triu(squared**-0.5, 1).sum() / STARS**2
    return potential + (velocity**2).sum(dtype=float) / (2 * STARS)


rng = np.random.default_rng(0)
start = rng.standard_normal((STARS, 3), np.float32)
position, velocity = cuda.to_device(start), cuda.to_device(np.zeros_like(start))
for _ in range(STEPS):
    drift_half_a_step(position, velocity, out=position)
    accelerate[STARS // TILE, TILE](position, velocity)
    drift_half_a_step(position, velocity, out=position)

before = energy(start, np.zeros_like(start))
after = energy(position.copy_to_host(), velocity.copy_to_host())
print(f"The energy was {before:.6f}, and is {after:.6f} now that the stars are falling.")
assert abs(after / before - 1) < 1e-5
assert (velocity.copy_to_host() * start).sum() < 0

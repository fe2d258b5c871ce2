import dataclasses
import enum
import math
from typing import NamedTuple

import numpy as np

from cujit import cuda

PARTICLE = np.dtype(
    [("id", "i1"), ("mass", "f8"), ("position", "f4", 2), ("tag", "S3")], align=True
)
TABLE = np.array([10, 20, 30], np.uint8)


class Point(NamedTuple):
    x: int
    y: float


@dataclasses.dataclass(frozen=True)
class Body:
    place: Point
    alive: bool


class Colour(enum.Enum):
    RED = 1
    BLUE = -2


@cuda.jit(debug=True)
def show(matrix, columns, large, particles, waves, days, flag):
    scratch = cuda.local.array(3, np.float32)
    for k in range(3):
        scratch[k] = k / 10
    table = cuda.const.array_like(TABLE)
    backwards = matrix[1, ::-2]
    particle = particles[1]
    shape = matrix.shape
    mixed = (np.int8(65), 2.5, (flag, None))
    wave = waves[1]
    point = Point(1, 0.1)
    body = Body(point, flag)
    colour = Colour.BLUE
    nothing = None
    maybe = 7 if flag else None
    absent = None if flag else 7
    either = np.uint64(2**63) if flag else -1
    half = np.float16(0.1)
    vector = cuda.float32x2(1.5, 2)
    day = days[0]
    word = "it's"
    steps = range(1, 9, 2)
    module = math
    breakpoint()
    matrix[0, 0] += 1


matrix = np.arange(6, dtype=np.int32).reshape(2, 3)
particles = np.array([(1, 0.5, (1, 2), b"e"), (-2, 1.5, (3, 4), b"mu")], PARTICLE)
waves = np.array([1j, 0.1 - 2j], np.complex64)
days = np.array(["2024-02-29"], "M8[D]")
show[1, 1](matrix, np.asfortranarray(matrix), np.arange(10**5), particles, waves, days, True)
print("corner:", matrix[0, 0])

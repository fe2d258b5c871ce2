"""The kernels that map directly to Triton's model, where a program works on a whole tile.

Each function here takes the case's arguments as PyTorch tensors, and launches once.
"""

import triton
import triton.language as tl

TILE = 1024


@triton.jit
def _saxpy(a, x, y, out, n, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(out + i, a * tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def saxpy(a, x, y, out):
    _saxpy[(triton.cdiv(len(x), TILE),)](float(a), x, y, out, len(x), TILE)


@triton.jit
def _jacobi(u, out, columns, TILE: tl.constexpr):
    j = tl.program_id(0) * TILE + tl.arange(0, TILE)
    at = (tl.program_id(1) + 1) * columns + j
    inside = (j > 0) & (j < columns - 1)
    around = tl.load(u + at - columns, inside) + tl.load(u + at + columns, inside)
    around = around + tl.load(u + at - 1, inside) + tl.load(u + at + 1, inside)
    tl.store(out + at, 0.25 * around, inside)


def jacobi(u, out):
    rows, columns = u.shape
    _jacobi[(triton.cdiv(columns, TILE), rows - 2)](u, out, columns, TILE)


@triton.jit
def _floyd_warshall(k, before, after, n, TILE: tl.constexpr):
    j = tl.program_id(0) * TILE + tl.arange(0, TILE)
    row = tl.program_id(1) * n
    detour = tl.load(before + row + k) + tl.load(before + k * n + j, j < n)
    tl.store(after + row + j, tl.minimum(tl.load(before + row + j, j < n), detour), j < n)


def floyd_warshall(k, before, after):
    n = len(before)
    _floyd_warshall[(triton.cdiv(n, TILE), n)](k, before, after, n, TILE)


@triton.jit
def _count_above(values, threshold, count, n, TILE: tl.constexpr):
    i = tl.program_id(0) * TILE + tl.arange(0, TILE)
    above = tl.load(values + i, i < n, other=threshold) > threshold
    tl.atomic_add(count, tl.sum(above.to(tl.int32)), sem="relaxed")


def count_above(values, threshold, count):
    n = len(values)
    _count_above[(triton.cdiv(n, TILE),)](values, threshold, count, n, TILE)


TWINS = {twin.__name__: twin for twin in (saxpy, jacobi, floyd_warshall, count_above)}

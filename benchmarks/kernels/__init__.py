"""The benchmark's kernels, by field.

Each is written as a Numba user would write it. Its twin is the same algorithm with the same launch
shape and float types, as a CUDA C++ programmer would write it: `int` indices and `__restrict__`.
"""

from benchmarks.case import Case
from benchmarks.kernels import algebra, held_out, images, reductions, simulation, stencils

CASES = {
    case.name: case()
    for module in (algebra, stencils, images, reductions, simulation, held_out)
    for case in vars(module).values()
    if isinstance(case, type) and case.__base__ is Case
}

"""Shows what the optimiser would make of a launch on a GPU, without running it."""

import re

import numpy as np

from cujit import _core, cuda, types

HOPPER = (9, 0)


def floats(*shape):
    return np.empty(shape, np.float32)


def plan(function, grid, block, *arguments, **options):
    """Return the variant that a first launch would get."""
    handles, slots = _core.read_arguments(arguments, ())
    signature = tuple(map(types.from_handle, handles))
    overload = cuda.jit(debug=False, **options)(function)._typed(signature).overload
    dimensions = [(*np.atleast_1d(shape).tolist(), 1, 1)[:3] for shape in (grid, block)]
    return cuda.optimizer.Variant(signature, overload.plan(*dimensions, list(slots)))


def around(variant, name):
    """Return the IR before and after the first step of that name."""
    steps = variant.steps(HOPPER)
    position = [step for step, _ in steps].index(name)
    return steps[position - 1][1], steps[position][1]


def final(variant):
    return variant.steps(HOPPER)[-1][1]


def count(pattern, text):
    return len(re.findall(pattern, text))


def run_both_ways(function, grid, block, *arguments):
    """Launch with no passes and with all of them eager, check that they agree, and return both
    the eager kernel and the arrays that it left."""
    results = []
    for switches in ((cuda.optimizer.PASSES, False), ((), True)):
        copies = [np.copy(value) if isinstance(value, np.ndarray) else value for value in arguments]
        with cuda.optimizer.disabled(*switches[0], eager=switches[1]):
            kernel = cuda.jit(debug=False)(function)
            kernel[grid, block](*copies)
        results.append(copies)
    for plain, eager in zip(*results):
        np.testing.assert_array_equal(eager, plain)
    return kernel, results[1]

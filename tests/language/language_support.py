"""Runs many small functions over columns of operands, in one kernel."""

import itertools

import numpy as np

from cujit import cuda, types
from cujit.errors import TypingError

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [np.float16, np.float32, np.float64]
NUMBERS = [np.bool_, *INTEGERS, *FLOATS, np.complex64, np.complex128]


def result_type(function, *operands):
    """Return the type of the call, or None if it does not compile."""
    caller = [lambda a: function(a), lambda a, b: function(a, b), lambda a, b, c: function(a, b, c)]
    try:
        return cuda.jit(caller[len(operands) - 1]).compile_device(operands).signature.return_type
    except TypingError:
        return None


def evaluate(functions, *columns, **options):
    """Return, for each function, the array of its results for each row of the columns."""
    functions = tuple(functions)
    results = [result_type(f, *(column.dtype for column in columns)) for f in functions]
    # Compiling the kernel reports why a function has no type.
    outputs = tuple(np.zeros(len(columns[0]), types.as_dtype(r or types.int8)) for r in results)

    @cuda.jit(**options)
    def kernel(outputs, columns):
        i = cuda.grid(1)
        if i >= len(columns[0]):
            return
        for function, output in cuda.unroll(zip(functions, outputs)):
            if len(columns) == 1:
                output[i] = function(columns[0][i])
            elif len(columns) == 2:
                output[i] = function(columns[0][i], columns[1][i])
            else:
                output[i] = function(columns[0][i], columns[1][i], columns[2][i])

    kernel[len(columns[0]) // 64 + 1, 64](outputs, columns)
    return outputs


def run(function, *arguments):
    """Run the function as a kernel of one thread, and report what it raised."""
    cuda.jit(function)[1, 1](*arguments)
    cuda.synchronize()


def member(function, position):
    return lambda *operands: function(*operands)[position]


def edges(dtype):
    """Return the values of a type at which arithmetic tends to go wrong."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = {0, 1, 2, 7, 64, -1, -2, -7, limits.min, limits.min + 1, limits.max}
        return np.array(sorted(x for x in values if limits.min <= x <= limits.max), dtype)
    if dtype.kind == "c":
        return np.array([0, 1, -2j, 1.5 - 2j, -3 + 0.25j, 0.5 + 4j], dtype)
    limits = np.finfo(dtype)
    sizes = [0, 0.3, 1, 2.5, 7, limits.smallest_subnormal, limits.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def all_pairs(*columns):
    rows = np.array(list(itertools.product(*(range(len(column)) for column in columns))))
    return [column[rows[:, position]] for position, column in enumerate(columns)]


def assert_same(actual, expected, operands=(), *, ulps=0, label=""):
    """Compare values, NaNs and, when the comparison is exact, the signs of zeros."""
    expected = np.asarray(expected)
    assert actual.dtype == expected.dtype, f"{label}: {actual.dtype}, not {expected.dtype}"
    with np.errstate(all="ignore"):
        agree = (actual == expected) | ((actual != actual) & (expected != expected))
        if ulps and actual.dtype.kind in "fc":
            limits = np.finfo(actual.dtype)
            error = ulps * (limits.eps * abs(expected) + limits.smallest_subnormal)
            # The last place before an overflow is no more exact than any other.
            bounded = actual if actual.dtype.kind == "c" else actual.clip(-limits.max, limits.max)
            agree |= np.isfinite(expected) & (abs(bounded - expected) <= error)
        elif actual.dtype.kind == "f":
            agree &= (expected != 0) | (np.signbit(actual) == np.signbit(expected))
    wrong = [
        f"{tuple(column[i].item() for column in operands)} gave {actual[i]}, not {expected[i]}"
        for i in np.flatnonzero(~agree)[:5]
    ]
    assert not wrong, f"{label}: " + "; ".join(wrong)

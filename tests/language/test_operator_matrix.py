"""Every operator on every pair of number types: numba-cuda's types, and NumPy's values."""

import functools
import importlib.util
import json
import operator

import numpy as np
import pytest
from language_support import NUMBERS, all_pairs, assert_same, edges, evaluate, result_type

from cujit import types

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and_", "or_", "xor", "lshift", "rshift"]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]
BINARY = ARITHMETIC + BITWISE + COMPARISONS
UNARY = ["neg", "pos", "invert", "not_"]
NAMES = [np.dtype(dtype).name for dtype in NUMBERS]

ASK_NUMBA = """
import itertools, json, operator, numpy
numpy.row_stack = numpy.vstack
from numba.cuda import types
from numba.cuda.descriptor import cuda_target

context = cuda_target.typing_context
context.refresh()
cuda_target.target_context.refresh()
answers = {{}}
for names, arity in (({binary}, 2), ({unary}, 1)):
    for name, operands in itertools.product(names, itertools.product({types}, repeat=arity)):
        try:
            found = context.resolve_function_type(
                getattr(operator, name), tuple(getattr(types, each) for each in operands), {{}}
            )
        except Exception:
            found = None
        answers[" ".join([name, *operands])] = found and str(found.return_type)
print(json.dumps(answers))
"""


@functools.cache
def type_of(name, *operands):
    found = result_type(getattr(operator, name), *operands)
    return found and types.as_dtype(found)


@pytest.mark.skipif(not importlib.util.find_spec("numba_cuda"), reason="needs numba-cuda")
def test_result_types_are_those_of_numba_cuda(run_python):
    script = ASK_NUMBA.format(binary=BINARY, unary=UNARY, types=NAMES)
    answers = json.loads(run_python(script).stdout)
    assert len(answers) == len(BINARY) * 14**2 + len(UNARY) * 14
    differences = {
        question: (str(type_of(*question.split())), answer)
        for question, answer in answers.items()
        if str(type_of(*question.split())) != str(answer)
    }
    assert differences == {}


def integer_power(base, exponent):
    if exponent >= 0:
        return pow(base, exponent, 2**64)
    return {0: -(2**63), 1: 1, -1: (-1) ** (exponent % 2)}.get(base, 0)


def compare(function, left, right):
    if left.dtype.kind in "biu" and right.dtype.kind in "biu":
        return function(left.astype(object), right.astype(object)).astype(bool)
    common = type_of("add", left.dtype.name, right.dtype.name)
    return function(left.astype(common), right.astype(common))


def reference(name, left, right, dtype):
    function = getattr(operator, name)
    if name in COMPARISONS:
        return compare(function, left, right)
    if name == "pow" and dtype.kind in "iu":
        powers = map(integer_power, left.astype(dtype).tolist(), map(int, right))
        return np.array([power % 2**64 for power in powers], np.uint64).astype(dtype)
    if name == "pow" and dtype.kind == "f" and right.dtype.kind in "biu":
        return (left.astype(float) ** right.astype(float)).astype(dtype)
    return function(left.astype(dtype), right.astype(dtype))


@pytest.mark.no_debug
@pytest.mark.no_cubin
@pytest.mark.parametrize("left_type", NAMES)
def test_binary_values_are_those_of_numpy(left_type):
    for right_type in NAMES:
        left, right = all_pairs(edges(left_type), edges(right_type))
        names = [name for name in BINARY if type_of(name, left_type, right_type) is not None]
        results = evaluate([getattr(operator, name) for name in names], left, right)
        for name, actual in zip(names, results):
            with np.errstate(all="ignore"):
                expected = reference(name, left, right, actual.dtype)
                rows, ulps = np.full(len(left), True), 0
                if actual.dtype.kind == "c":
                    # Python, NumPy and C each have their own infinities in complex arithmetic.
                    size = abs(left.astype(complex)) + abs(right.astype(complex))
                    is_tiny = (left != 0) & (abs(left.astype(complex)) < 1e-3)
                    rows, ulps = np.isfinite(expected) & (size < 10) & ~is_tiny, 32
                elif name == "pow" and actual.dtype.kind == "f":
                    # Multiplying out can overflow on the way to a subnormal result.
                    is_subnormal = (expected != 0) & (abs(expected) < np.finfo(actual.dtype).tiny)
                    rows, ulps = ~is_subnormal, 64
            label = f"{left_type} {name} {right_type}"
            operands = (left[rows], right[rows])
            assert_same(actual[rows], expected[rows], operands, ulps=ulps, label=label)


@pytest.mark.parametrize("name", NAMES)
def test_unary_values_are_those_of_numpy(name):
    column = edges(name)
    names = [each for each in UNARY if type_of(each, name) is not None]
    for each, actual in zip(names, evaluate([getattr(operator, n) for n in names], column)):
        operand = column.astype(int) if name == "bool" and each in ("neg", "pos") else column
        expected = np.logical_not(operand) if each == "not_" else getattr(operator, each)(operand)
        assert_same(actual, expected.astype(actual.dtype), [column], label=each)

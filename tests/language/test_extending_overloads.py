import operator

import numpy as np
import pytest
from language_support import evaluate, run

from cujit import cuda, extending, types
from cujit.errors import TypingError
from cujit.extending import overload, overload_attribute, overload_method, register_jitable


def value_of(function, operand):
    return evaluate([function], np.array([operand]))[0][0]


def test_an_overload_chooses_by_type():
    def describe(x, scale=1):
        raise AssertionError("a stub's own body is never compiled")

    @overload(describe)
    def choose(x, scale=1):
        if isinstance(x, types.Integer):
            bits = x.bitwidth
            return lambda x, scale=1: bits * scale
        if isinstance(x, types.Float):
            raise TypingError("floats have no description")

    assert value_of(describe, np.int16(5)) == 16
    assert value_of(lambda x: describe(x, scale=3), np.int8(5)) == 24
    with pytest.raises(TypingError, match=r"(?s)floats have no description.*describe\(x\)"):
        run(lambda x: describe(x), 1.5)
    with pytest.raises(TypingError, match=r"does not take \(complex128\)"):
        run(lambda x: describe(x), 1j)


def test_the_most_specific_target_wins():
    def which(x):
        pass

    for target, answer in {"cpu": 1, "generic": 2, "cuda": 3}.items():
        overload(which, strict=False, target=target)(lambda x, answer=answer: lambda x: answer)
    assert value_of(which, 0) == 3


def test_methods_attributes_and_operators():
    @overload_method(types.Array, "nth_doubled")
    def nth_doubled(a, n):
        return lambda a, n: 2 * a[n]

    @overload_attribute(types.Array, "final")
    def final(a):
        return lambda a: a[-1]

    @overload(operator.matmul)
    def inner_product(a, b):
        if isinstance(a, types.Vector) and a == b:
            return lambda a, b: a.x * b.x + a.y * b.y

    def kernel(a):
        a[0] = a.nth_doubled(n=1) + a.final + cuda.int2(1, 2) @ cuda.int2(300, 400)

    a = np.array([0, 10, 5])
    run(kernel, a)
    assert a[0] == 1125


def test_an_overload_sees_strings_and_dtypes():
    def make(name, dtype):
        pass

    @overload(make)
    def choose(name, dtype):
        size = len(name.literal_value) * dtype.instance_type.bitwidth
        return lambda name, dtype: size

    assert value_of(lambda x: make("abc", np.int16), 0) == 48


@pytest.mark.parametrize(("prefer_literal", "expected"), [(True, 7), (False, 0)])
def test_constant_integers_can_be_seen_as_literals(prefer_literal, expected):
    def peek(n):
        pass

    @overload(peek, prefer_literal=prefer_literal)
    def choose(n):
        known = n.literal_value if isinstance(n, types.IntegerLiteral) else 0
        return lambda n: known

    assert value_of(lambda x: peek(3 + 4) + peek(x), 1) == expected


@pytest.mark.parametrize(
    ("implementation", "message"),
    [
        (lambda y, step=1: 0, "in argument names"),
        (lambda x, stride=1: 0, "in keyword argument names"),
        (lambda x, step=2: 0, "default values"),
    ],
)
def test_a_strict_overload_and_its_implementation_agree(implementation, message):
    def stub(x):
        pass

    overload(stub)(lambda x, step=1: implementation)
    with pytest.raises(TypingError, match=message):
        run(lambda x: stub(x), 1)


def test_register_jitable_leaves_the_function_alone():
    assert register_jitable(abs) is register_jitable(inline="always")(abs) is abs


def test_a_bad_implementation_is_named():
    def stub(x):
        pass

    overload(stub)(lambda x: 42)
    with pytest.raises(TypingError, match="must return a Python function"):
        run(lambda x: stub(x), 1)


def test_low_level_hooks_say_what_to_use():
    for use in (lambda: extending.intrinsic(abs), lambda: extending.models.StructModel):
        with pytest.raises(NotImplementedError, match="overload"):
            use()


def test_overloads_registered_with_numba():
    numba = pytest.importorskip("numba")

    def halve(x):
        pass

    @numba.extending.overload(halve)
    def choose(x):
        assert type(x).__module__.startswith("numba.")
        return (lambda x: x // 2) if isinstance(x, numba.types.Integer) else (lambda x: x / 2)

    @numba.extending.overload_method(numba.types.Float, "plus_one")
    def plus_one(x):
        return lambda x: x + 1

    @numba.extending.register_jitable
    def twice(x):
        return 2 * x

    assert value_of(lambda x: twice(halve(x)), 5) == 4
    assert value_of(lambda x: halve(x).plus_one(), 5.0) == 3.5

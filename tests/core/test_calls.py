import functools
import math
import subprocess

import numpy as np
import pytest
from core_support import assert_like_python, on_device, result_type, typing_error

from cujit import cuda, float32, float64, int32, int64


def affine(x, scale=2, *rest, shift=1):
    return x * scale + shift + sum(rest)


def test_defaults_keywords_and_star_arguments():
    def use(x):
        pair = (x, 3)
        return affine(x) + affine(x, shift=5, scale=x) + affine(*pair, 7, 8) + affine(x=1)

    assert_like_python(use, [1, 4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: affine(), "missing its argument 'x'"),
        (lambda: affine(1, x=2), "two values for 'x'"),
        (lambda: affine(1, colour=2), "no keyword parameter 'colour'"),
        (lambda: (lambda a: a)(1, 2), "takes 1 positional arguments, but got 2"),
    ],
)
def test_arguments_that_do_not_fit(call, message):
    assert message in typing_error(call).reason


def test_inner_functions_see_current_values():
    def outer(x):
        def scaled(y, extra=x):
            return y * factor + extra

        factor = 2
        total = scaled(1)
        for factor in range(x):
            total += scaled(3)
        return total + (lambda f: f(10))(scaled)

    assert_like_python(outer, [0, 1, 4])


def test_functions_as_arguments_and_results():
    def adder(n):
        return lambda x: x + n

    def twice(function, x):
        return function(function(x))

    assert_like_python(lambda x: twice(adder(x), 1) + twice(abs, -x), [3, -4])


def test_captures_stay_current_in_tuples_and_results():
    def make(x):
        def read():
            return x

        x += 10
        return read

    def call_all(functions):
        return functions[0]() + functions[1]()

    def use(x):
        functions = (lambda: x, make(x))
        x *= 100
        return call_all(functions)

    assert_like_python(use, [1, 2])


def test_inner_functions_from_different_calls_keep_their_own_variables():
    def compose(outer, inner):
        return lambda x: outer(inner(x))

    def composed(x):
        return compose(compose(abs, lambda x: x - 7), compose(lambda x: x * x, float))(x)

    def chain(scale, earlier):
        def scaled(x):
            return x * scale

        return scaled if earlier is None else earlier(1) + scaled(100)

    def through_a_default(x):
        read = lambda: x
        call = lambda function=read: function()
        x += 5
        return call()

    for function in (composed, lambda x: chain(3, chain(x, None)), through_a_default):
        assert_like_python(function, [1, 2])


@pytest.mark.parametrize("debug", [False, True])
def test_a_local_array_outlives_the_call_that_returns_it(debug):
    def filled(x):
        made = cuda.local.array(2, np.int64)
        made[:] = x
        return made

    @cuda.jit(debug=debug)
    def kernel(out):
        first, second = (lambda: filled(1))(), filled(2)
        out[0] = 10 * first[out[0]] + second[out[0]]

    out = np.zeros(1, np.int64)
    kernel[1, 1](out)
    assert out[0] == 12


def test_partials_and_callable_objects():
    class Scaler:
        factor = 3

        def __call__(self, x):
            return self.factor * x

    triple = Scaler()
    shifted = functools.partial(affine, 5, shift=7)
    assert_like_python(lambda x: triple(x) + shifted(x) + shifted(shift=x), [1, 2])


def test_kernel_may_still_name_numbas_cuda():
    numba = pytest.importorskip("numba")
    assert on_device(lambda x: x + numba.cuda.grid(1), [10, 10]) == [10, 11]


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def halved(n):
    if n > 0:
        return halved(n - 1) / 2
    return 1


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def fibonacci(n):
    def inner(k):
        return k if k < 2 else inner(k - 1) + inner(k - 2)

    return inner(n)


@pytest.mark.parametrize("function", [factorial, halved, is_even, fibonacci])
def test_recursion(function):
    assert_like_python(function, [0, 1, 5, 6])


def test_recursion_under_an_explicit_signature():
    namespace = {"cuda": cuda}
    for base in (1, 2):
        exec(
            "@cuda.jit('int64(int64)', device=True)\n"
            f"def product(n):\n    return n * product(n - 1) if n else {base}",
            namespace,
        )
    product = namespace["product"]
    assert on_device(lambda n: product(n), [4]) == [48]


def endless(n):
    return endless(n)


def ever_deeper(nest):
    return ever_deeper((nest,))


def test_recursion_without_an_end():
    assert "returns without recursing" in typing_error(endless, int64).reason
    assert "nest 64 deep" in typing_error(ever_deeper, int64).reason


def test_constants_reach_callees_and_come_back():
    def scratch(rows):
        return cuda.local.array((rows, 2), float32)

    def width():
        return 3

    def use():
        return scratch(width() * 2).size + scratch(1).size

    assert on_device(use) == [14]


def test_explicit_signature_converts_arguments_and_result():
    @cuda.jit("int32(float32)", device=True)
    def truncated(x):
        return x * 2.5

    assert on_device(lambda x: truncated(x), [3]) == [7]
    assert result_type(lambda x: truncated(x), float64) == int32
    assert "declared for (float32)" in typing_error(lambda a: truncated(a), float32[:]).reason


def test_globals_and_closures_are_frozen_per_signature():
    step = 1

    @cuda.jit
    def bump(a):
        a[0] += step

    a = np.zeros(1)
    bump[1, 1](a)
    step = 10
    bump[1, 1](a)
    assert a[0] == 2
    bump.recompile()
    bump[1, 1](a)
    assert a[0] == 12


def test_function_made_by_exec():
    namespace = {"math": math}
    exec("def abs(x):\n    return math.sqrt(x) + 1", namespace)
    made = namespace["abs"]
    assert on_device(lambda x: made(x), [4.0]) == [3]


def test_kernel_with_star_arguments_and_defaults():
    @cuda.jit
    def total(out, first=5, *rest):
        out[0] = first + sum(rest)

    out = np.zeros(1)
    total[1, 1](out)
    assert out[0] == 5
    total[1, 1](out, 1, 2.5, np.int8(3))
    assert out[0] == 6.5


def add(x, y):
    return x + y


def test_names_are_mangled_for_cxxfilt():
    name = cuda.jit(add, device=True).compile((int32, float32)).fndesc.mangled_name
    assert name == "_ZN10test_calls3addEif"
    compiled = cuda.jit(lambda a, t: None, device=True).compile(
        (float32[:, ::1], "UniTuple(i8, 2)")
    )
    demangled = subprocess.check_output(["c++filt", compiled.entry_name], text=True).strip()
    assert demangled.endswith("(Array<float, 2, C, mutable, aligned>, UniTuple<long long, 2>)")


def test_functions_of_one_name_stay_apart():
    def stepper(n):
        def step(x):
            return x + n if x > 9 else step(x + n)

        return step

    by_two, by_five = stepper(2), stepper(5)
    assert_like_python(lambda x: by_two(x) * 100 + by_five(x), [0, 3])

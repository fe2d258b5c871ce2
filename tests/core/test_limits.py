"""Past a limit there is a located refusal, and large programs below the limits still work."""

import pytest
from core_support import on_device, typing_error

from cujit import cuda, int64


def function_from(*lines):
    namespace = {"cuda": cuda}
    exec("\n".join(lines), namespace)
    return namespace["f"]


def nested_calls(depth):
    links = [f"def f{i + 1}(n): return f{i}(n) + 1" for i in range(depth)]
    return function_from("def f0(n): return n", *links, f"f = f{depth}")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (function_from("def f(t):", *[" t = (t, t)"] * 60), "100000 values"),
        (function_from("def f(n):", " t = (None,)", *[" t = t + t"] * 60), "100000 values"),
        (function_from("def f(t):", *[" t = (t,)"] * 5000), "nest 64 deep"),
        (nested_calls(300), "nest 256 deep"),
        (
            function_from(
                "def f(n):",
                " for i in cuda.unroll(range(4000)):",
                "  for j in cuda.unroll(range(4000)): pass",
            ),
            "2000000 operations",
        ),
    ],
)
def test_refusal(function, message):
    error = typing_error(function, int64)
    assert message in error.reason
    assert error.frames


def test_deep_calls():
    assert on_device(nested_calls(200), [5]) == [205]


def test_long_chain_of_loops_that_widen_one_another():
    count = 150
    loops = [f" x{i + 1} = 0\n for _ in range(n): x{i + 1} = x{i}" for i in range(count)]
    chain = function_from("def f(n):", " x0 = n / 2", *loops, f" return x{count}")
    assert on_device(chain, [1]) == [0.5]

"""Runs plain Python functions on the device, with CPython as the oracle."""

import numpy as np
import pytest

from cujit import cuda, types
from cujit.errors import TypingError


def on_device(function, *columns, dtype=np.float64, **options):
    """Call the function in one thread for each row of the columns."""
    columns = [np.asarray(column) for column in columns]
    callee = cuda.jit(function, device=True, **options)

    @cuda.jit
    def apply(out, inputs):
        i = cuda.grid(1)
        if len(inputs) == 0:
            out[i] = callee()
        elif len(inputs) == 1:
            out[i] = callee(inputs[0][i])
        else:
            out[i] = callee(inputs[0][i], inputs[1][i])

    out = np.zeros(len(columns[0]) if columns else 1, dtype)
    apply[1, out.size](out, tuple(columns))
    cuda.synchronize()
    return out.tolist()


def assert_like_python(function, *columns, dtype=np.float64):
    rows = zip(*(np.asarray(column).tolist() for column in columns), strict=True)
    expected = [function(*row) for row in (rows if columns else [()])]
    assert on_device(function, *columns, dtype=dtype) == expected


def result_type(function, *arguments, **options):
    return cuda.jit(function, device=True, **options).compile(arguments).signature.return_type


def typing_error(function, *arguments):
    with pytest.raises(TypingError) as caught:
        cuda.jit(function, device=True).compile(tuple(map(types.as_type, arguments)))
    return caught.value


def function_from(*lines):
    namespace = {"cuda": cuda}
    exec("\n".join(lines), namespace)
    return namespace["f"]


def nested_calls(depth):
    links = [f"def f{i + 1}(n): return f{i}(n) + 1" for i in range(depth)]
    return function_from("def f0(n): return n", *links, f"f = f{depth}")

"""Recursion ends in RecursionError, on either target, before a stack overflows."""

import pytest

# In a process of its own, because an overflow would take the GPU from all later tests.
PROGRAM = """
    import functools
    import numpy as np
    from cujit import cuda

    @cuda.jit
    def depth(n):
        scratch = cuda.local.array({items}, np.int64)
        scratch[n % {items}] = 1
        return 0 if n == 0 else depth(n - 1) * 3 % 7 + depth(0) + scratch[n % {items}]

    @cuda.jit({options})
    def descend(n, out):
        out[cuda.grid(1)] = depth(n)

    out = np.zeros(256, np.int64)
    try:
        descend[4, 64](10**8, out)
        cuda.synchronize()
    except RecursionError:
        print("refused")
    descend[4, 64]({levels}, out)
    assert (out == functools.reduce(lambda x, _: x * 3 % 7 + 1, range({levels}), 0)).all()
"""


def test_large_frames_do_not_overflow(run_python):
    names = [f"v{i}" for i in range(400)]
    body = "".join(f"        {name} = n * {i}\n" for i, name in enumerate(names))
    program = PROGRAM.format(options="debug=True", items=1, levels=1)
    program = program.replace("        scratch[n", body + "        scratch[n", 1)
    assert run_python(program).stdout == "refused\n"


@pytest.mark.parametrize(
    ("options", "items", "levels", "optimize"),
    [("", 1, 25, "0"), ("", 400, 2, "1"), ("debug=True", 1, 10, "0")],
)
def test_runaway_recursion_is_an_error(run_python, options, items, levels, optimize):
    program = PROGRAM.format(options=options, items=items, levels=levels)
    assert run_python(program, CUJIT_CPU_OPTIMIZE=optimize).stdout == "refused\n"

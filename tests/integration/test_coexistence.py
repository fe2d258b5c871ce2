"""Numba, PyTorch and Triton each bring an LLVM of their own into the process."""

import importlib.util

import pytest

WITH_CUJIT = """
import numpy as np
from cujit import cuda

def fill(out):
    out[cuda.grid(1)] = {value}

out = np.zeros(4)
cuda.jit(fill)[1, 4](out)
assert (out == {value}).all()
"""

WITH_NUMBA = """
import llvmlite.binding, numba
assert numba.njit(lambda x: x + 1)(1) == 2
"""

WITH_TRITON = """
import torch, triton, triton.language as tl

@triton.jit
def count(out):
    tl.store(out + tl.arange(0, 4), tl.arange(0, 4))

tensor = torch.zeros(4, device="cuda")
count[(1,)](tensor)
assert tensor.tolist() == [0, 1, 2, 3]
"""


@pytest.mark.parametrize("cujit_first", [True, False])
def test_one_process(run_python, on_gpu, cujit_first):
    pytest.importorskip("numba")
    others = WITH_NUMBA + WITH_TRITON * bool(on_gpu and importlib.util.find_spec("triton"))
    # The CPU target is the one that uses LLVM's code generator and its JIT.
    run_python(
        WITH_CUJIT.format(value=1) * cujit_first + others + WITH_CUJIT.format(value=2),
        CUJIT_DEVICE="cpu" if cujit_first or not on_gpu else "cuda",
        CUJIT_CACHE="0",
    )


def test_cujit_never_imports_numba(run_python):
    run_python(WITH_CUJIT.format(value=1) + "import sys\nassert 'numba' not in sys.modules")

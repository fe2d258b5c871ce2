"""`compile`, `compile_ptx` and their relatives, none of which needs a GPU."""

import re

import numpy as np
import pytest

from cujit import cuda, types
from cujit.cuda.compiled import architecture_of
from cujit.errors import NvvmError


def add(x, y):
    return x + y


def store(out):
    out[0] = 1


def parameter_count(ptx):
    return len(re.findall(r"_param_\d+[,\n]", ptx))


@pytest.mark.parametrize(
    ("cc", "target"),
    [
        ((7, 5), "75"),
        ((8, 0), "80"),
        ((9, 0, "a"), "90a"),
        ((10, 0, "f"), "100f"),
        ((12, 0), "120"),
    ],
)
def test_the_target_follows_cc(cc, target):
    ptx, result = cuda.compile_ptx(store, "void(float32[:])", cc=cc)
    assert re.search(rf"\.target sm_{target}\b", ptx)
    assert ".visible .entry" in ptx
    assert parameter_count(ptx) == 7
    assert result == types.void


def test_the_two_abis():
    ptx, result = cuda.compile(add, (types.float32, types.float32))
    assert re.search(r"\.func\s+\(\.param \.[bf]32 func_retval0\) add\(", ptx)
    assert (parameter_count(ptx), result) == (2, types.float32)
    assert " plus(" in cuda.compile(add, "(f4, f4)", abi_info={"abi_name": "plus"})[0]
    ptx, result = cuda.compile_ptx(add, "int32(int32, int32)", device=True)
    assert re.search(r"func_retval0\) _ZN\w+3addEii\(", ptx)
    assert (parameter_count(ptx), result) == (3, types.int32)


def test_a_jitted_function_keeps_its_options():
    divide = cuda.jit(lambda x, y: x / y, fastmath=True)
    ptx, _ = cuda.compile_ptx(divide, "(float32, float32)", device=True)
    assert "div.approx" in ptx
    assert divide.signatures == []


def test_for_the_current_device():
    target = f".target sm_{architecture_of(None)}"
    assert target in cuda.compile_ptx_for_current_device(store, "(int8[:],)")[0]
    assert target in cuda.compile_for_current_device(add, "(int8, int8)")[0]


def test_launch_bounds():
    ptx, _ = cuda.compile_ptx(store, "(int8[:],)", cc=(9, 0), launch_bounds=(128, 2, 4))
    found = re.findall(r"\.(maxntid|minnctapersm|maxclusterrank) (\d+)", ptx)
    assert dict(found) == {"maxntid": "128", "minnctapersm": "2", "maxclusterrank": "4"}


@pytest.mark.no_debug
def test_optimised_code_drops_dead_and_identity_arithmetic():
    def kernel(out, x):
        unused = x * 99
        out[0] = (x + 0) * 1 + x * 0

    optimised, plain = (
        cuda.compile_ptx(kernel, "(int64[::1], int64)", cc=(8, 0), opt=opt)[0]
        for opt in (True, False)
    )
    assert not re.search(r"\b(add|mul|mad)\.", optimised)
    assert len(optimised.splitlines()) <= len(plain.splitlines())


@pytest.mark.no_debug
def test_a_captured_table_is_part_of_the_code():
    table = np.arange(100_000, dtype=np.uint8)
    ptx, _ = cuda.compile(lambda i: table[i], "(int64,)", abi_info={"abi_name": "look_up"})
    assert parameter_count(ptx) == 1
    assert "[100000]" in ptx


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"abi": "fortran"}, NotImplementedError, "Unsupported ABI"),
        ({"device": False}, NotImplementedError, "not supported for kernels"),
        ({"output": "sass"}, NotImplementedError, "Unsupported output"),
        ({"forceinline": True}, ValueError, "LTO-IR"),
        ({"abi_info": {"abi_name": "a b"}}, ValueError, "cannot name a function"),
        ({"device": False, "abi": "numba"}, TypeError, "void return type"),
        ({"cc": "sm_90"}, ValueError, "compute capability"),
        ({"cc": (3, 5)}, NvvmError, "cannot compile for this GPU"),
    ],
)
def test_mistakes(keywords, error, message):
    with pytest.raises(error, match=message):
        cuda.compile(add, "(int32, int32)", **keywords)

"""Finding NVIDIA's libraries, and what they make of cujit's IR. None of this needs a GPU."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from cujit import _core, cuda, types
from cujit.errors import NvvmError

TEXT = 'a "quote", a \\22, 100% of $1, é and\na new line'
TABLE = np.arange(20_000, dtype=np.float64)
SIGNATURE = "void(float32[::1], float64[::1], int32[::1])"


def everything(singles, doubles, integers):
    tile = cuda.shared.array(64, np.float32)
    extra = cuda.shared.array(0, np.int32)
    scratch = cuda.local.array(8, np.float64)
    i = cuda.grid(1)
    half, brain = types.float16(doubles[i]), types.bfloat16(integers[i])
    tile[i] = half * half + cuda.fp16.hfma(half, half, half) + cuda.fp16.hmax(half, -half)
    tile[i] += cuda.bf16.hfma(brain, brain, brain) + brain / brain
    scratch[i % 8] = math.frexp(doubles[i])[0] + TABLE[i] + math.sin(cuda.ldcg(singles, i))
    extra[i] = cuda.syncthreads_count(integers[i]) + cuda.popc(i) + cuda.clz(i) + int(singles[i])
    cuda.atomic.add(singles, 0, min(tile[63 - i], singles[1]))
    cuda.atomic.add(doubles, 0, cuda.atomic.max(doubles, 1, scratch[integers[0]]))
    cuda.atomic.cas(integers, 0, cuda.shfl_xor_sync(-1, extra[i], 1), cuda.match_any_sync(-1, i))
    cuda.threadfence()
    cuda.cg.this_grid().sync()
    cuda.nanosleep(cuda.ballot_sync(cuda.activemask(), i > 3))
    print(TEXT, i, doubles[0])


@pytest.mark.parametrize("cc", [(7, 5), (8, 0), (8, 9), (9, 0), (10, 0), (12, 0)])
def test_every_kind_of_operation_compiles(cc):
    (compiled,) = cuda.jit(SIGNATURE)(everything).overloads.values()
    assert f".target sm_{cc[0]}{cc[1]}" in compiled.ptx(cc=cc)
    assert compiled.cubin(cc=cc).startswith(b"\x7fELF")


def test_printed_text_stays_text(capfd):
    @cuda.jit
    def say():
        print(TEXT)

    say[1, 1]()
    cuda.synchronize()
    assert capfd.readouterr().out == TEXT + "\n"


def test_long_prints_of_many_threads_stay_whole(capfd):
    @cuda.jit
    def say():
        row = (cuda.grid(1),) * 40
        print(row)

    say[2, 40]()
    cuda.synchronize()
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(str((i,) * 40) for i in range(80))


@pytest.mark.no_debug
def test_libnvvm_contracts_nothing_by_itself():
    def product(a, b):
        return a * b

    def kernel(x):
        x[0] = product(x[1], x[2]) + x[3]

    ptx, _ = cuda.compile_ptx(kernel, "void(float32[::1])", cc=(9, 0))
    assert re.findall(r"(?:mul|add|fma)\S*\.f32", ptx) == ["mul.rn.f32", "add.rn.f32"]


def test_an_unknown_architecture_is_refused_with_advice():
    with pytest.raises(NvvmError, match="pip install"):
        cuda.compile_ptx(lambda: None, "void()", cc=(9, 9))


def test_a_wheel_comes_before_a_toolkit(run_python, tmp_path):
    found = {name: Path(path) for name, path in _core.toolchain_paths().items()}
    wheel = tmp_path / "site packagés" / "nvidia" / "cu13"
    places = {"libNVVM": "lib/libnvvm.so.4", "libdevice": "nvvm/libdevice/libdevice.10.bc"}
    for name, place in places.items():
        (wheel / place).parent.mkdir(parents=True)
        (wheel / place).symlink_to(found[name])
    program = f"""
        import sys
        sys.path = [{str(wheel.parent.parent)!r}, *sys.path]
        from cujit import _core, cuda

        assert _core.toolchain_paths()["libNVVM"] == {str(wheel / places["libNVVM"])!r}
        assert "libnvvm" not in open("/proc/self/maps").read()
        (compiled,) = cuda.jit("void()")(lambda: None).overloads.values()
        assert compiled.cubin(cc=(9, 0))
    """
    run_python(program, CUJIT_DEVICE="cpu")


def test_a_broken_libnvvm_says_what_to_install_and_spares_the_cpu(run_python, tmp_path):
    wheel = tmp_path / "packages" / "nvidia" / "cu13"
    for place in ("lib/libnvvm.so.4", "nvvm/libdevice/libdevice.10.bc"):
        (wheel / place).parent.mkdir(parents=True)
        (wheel / place).write_text("cut short")
    program = f"""
        import sys
        sys.path.insert(0, {str(tmp_path / "packages")!r})
        from cujit import cuda

        try:
            cuda.compile_ptx(lambda: None, "void()", cc=(9, 0))
        except cuda.CudaSupportError as error:
            print(error, flush=True)
        cuda.jit(lambda: print("still running"))[1, 1]()
    """
    output = run_python(program, CUJIT_DEVICE="cpu").stdout
    assert "libNVVM" in output
    assert "pip install 'cujit[cu13]'" in output
    assert "still running" in output

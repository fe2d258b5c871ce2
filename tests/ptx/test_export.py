"""`python -m cujit export`."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from nvcc_tools import TOOLKIT

from cujit import cuda
from cujit.commands import export

EXAMPLE = Path(__file__).parents[2] / "examples" / "export"
KERNELS = """
from cujit import cuda, types
import numpy as np

POINT = types.from_dtype(np.dtype([('*/ "x" ??/\\n\\\\', "f4")]))

@cuda.jit
def mixed(int, größe, pair, flag, z, rows, columns, strided):
    i, j = cuda.grid(2)
    if flag:
        rows[i, j] = columns[i, j] * int + größe + pair[1] + z.imag + strided[j]

@cuda.jit((POINT[::1],))
def greet(points):
    print('"100%" é ??/ \\\\', points.size)

def idle():
    pass
"""
MIXED = "(i2, f8, UniTuple(u1, 2), b1, c8, f4[:, ::1], f4[::1, :], f4[:])"

pytestmark = pytest.mark.no_cubin


@pytest.fixture
def run_export(tmp_path):
    module = tmp_path / "exported_kernels.py"
    module.write_text(KERNELS, encoding="utf-8")

    def run(output, *words):
        arguments = [word.replace("@", f"{module}:") for word in words]
        return export.main([*arguments, "-o", str(tmp_path / output)])

    path = sys.path.copy()
    yield run
    sys.path[:] = path
    sys.modules.pop(module.stem, None)


@pytest.mark.skipif(not (TOOLKIT / "include/cuda.h").exists(), reason="needs cuda.h")
def test_the_c_example(tmp_path, on_gpu):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    command = "-m cujit export kernels:saxpy --cc 7.5 -o saxpy.h".split()
    subprocess.run([sys.executable, *command], cwd=tmp_path, check=True)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{TOOLKIT}/include"]
    flags += [f"-L{TOOLKIT}/lib64/stubs", "-l:libcuda.so.1", "-o", "launch"] if on_gpu else ["-c"]
    subprocess.run(["gcc", "launch.c", *flags], cwd=tmp_path, check=True)
    assert '".version 8.0\\n"\n".target sm_75' in (tmp_path / "saxpy.h").read_text()
    assert repr(cuda.load_module(tmp_path / "saxpy.h").saxpy).count("64") == 4
    if on_gpu:
        output = subprocess.check_output([tmp_path / "launch"], text=True)
        assert output == "y[999] = 1999, and 0 values are wrong\n"


@pytest.mark.parametrize("suffix", ["h", "ptx", "cubin"])
def test_load_module_reads_it_back(suffix, run_export, tmp_path, on_gpu, capsys):
    assert run_export(f"out.{suffix}", "@mixed=plain", "--signature", MIXED) == 0
    listed = [line.split()[2].rstrip(":") for line in capsys.readouterr().out.splitlines()[1:]]
    assert (
        listed
        == (
            "int_ gru00f6u00dfe pair_0 pair_1 flag z_real z_imag rows rows_shape0 rows_shape1 "
            "columns columns_shape0 columns_shape1 strided strided_shape0 strided_stride0"
        ).split()
    )
    if suffix == "cubin" and not on_gpu:
        assert b".text.plain\0" in (tmp_path / "out.cubin").read_bytes()
        return
    entry = cuda.load_module(tmp_path / f"out.{suffix}").plain
    assert [size for size, _ in entry.parameters] == [2, 8, 1, 1, 1, 4, 4] + [8] * 9
    if on_gpu:
        rows = np.zeros((2, 3), np.float32)
        columns = np.arange(6, dtype=np.float32).reshape(3, 2).T
        strided = np.arange(6, dtype=np.float32)
        entry[1, (2, 3)](-2, 0.5, 0, 200, True, 0.0, 4.0, rows, 2, 3, columns, 2, 3, strided, 3, 8)
        np.testing.assert_array_equal(rows, columns * -2 + 204.5 + strided[::2])


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -x c++ -std=c++17"])
def test_odd_names_and_strings_stay_text(compiler, run_export, tmp_path):
    assert run_export("a.h", "@greet") == 0
    assert run_export("b.h", "@mixed", "@idle", "--signature", MIXED, "--signature", "()") == 0
    assert run_export("a.ptx", "@greet") == 0
    (tmp_path / "main.c").write_text(
        '#include "a.h"\n#include "b.h"\n#include "a.h"\n#include <stdio.h>\n'
        "int main(void) { mixed_arguments m; void* p[] = mixed_PARAMETERS(m);\n"
        "  return fputs(greet_ptx, stdout) < 0 || sizeof p != 16 * 8 || !*idle_ptx; }\n"
    )
    flags = ["-Wall", "-Werror", "-Wno-unused", "main.c", "-o", "main"]
    subprocess.run([*compiler.split(), *flags], cwd=tmp_path, check=True)
    embedded = subprocess.check_output([tmp_path / "main"])
    assert b".entry greet(" in embedded
    assert (tmp_path / "a.ptx").read_bytes().endswith(embedded)
    assert list(cuda.load_module(tmp_path / "a.ptx")) == ["greet"]
    assert list(cuda.load_module(tmp_path / "b.h")) == ["mixed", "idle"]


def test_a_newer_gpu_gets_the_ptx_version_that_it_needs(run_export, tmp_path):
    assert run_export("out.ptx", "@greet", "--cc", "sm_120") == 0
    assert ".version 8.7\n.target sm_120" in (tmp_path / "out.ptx").read_text()


def test_a_cubin_holds_several_kernels(run_export, tmp_path):
    assert run_export("out.cubin", "@idle=one", "@idle=two", "--signature", "()") == 0
    cubin = (tmp_path / "out.cubin").read_bytes()
    assert b".text.one\0" in cubin
    assert b".text.two\0" in cubin


@pytest.mark.parametrize(
    ("output", "words", "message"),
    [
        ("out.txt", ["@greet"], "must end in .h, .ptx, .cubin"),
        ("out.h", ["greet"], "MODULE:KERNEL"),
        ("out.h", ["no_such_module:greet"], "cannot import no_such_module"),
        ("out.h", ["@absent"], "has no kernel 'absent'"),
        ("out.h", ["@mixed"], "give mixed a --signature"),
        ("out.h", ["@mixed", "--signature", "(int32,)"], "argument"),
        ("out.h", ["@greet=a-b"], "cannot name a function"),
        ("out.h", ["@greet", "@greet"], "same entry name"),
        ("out.ptx", ["@greet", "@greet=other"], "takes one kernel"),
        ("out.h", ["@greet", "--cc", "1.0"], "cannot compile for this GPU"),
    ],
)
def test_mistakes_leave_no_file(output, words, message, run_export, tmp_path, capsys):
    assert run_export(output, *words) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / output).exists()

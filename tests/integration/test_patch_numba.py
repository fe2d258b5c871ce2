import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, sys
import numpy as np
from numba import cuda, float32

@cuda.jit
def fill(out):
    out[cuda.grid(1)] = float32(7)

def work(_=None):
    out = np.zeros(2)
    fill[1, 2](out)
    return f"{cuda.__name__} {out}"

if __name__ == "__main__":
    print(work(), sys.argv[1:])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(work))
    sys.exit(3)
"""


def test_run_covers_the_program_and_its_children(tmp_path):
    script = tmp_path / "café program.py"
    script.write_text(PROGRAM)
    command = [sys.executable, "-m", "cujit", "run", script, "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.splitlines() == ["cujit.cuda [7. 7.] ['--help']", "cujit.cuda [7. 7.]"]
    assert result.returncode == 3


@pytest.mark.parametrize("before", ["", "import numba"])
def test_cpu_numba_works_beside_the_patch(run_python, before):
    pytest.importorskip("numba")
    run_python(f"""
        {before}
        import cujit
        cujit.patch_numba()
        cujit.patch_numba()

        import numba, numpy as np, pytest
        from numba import cuda
        from numba.cuda.cudadrv.devicearray import DeviceNDArray
        from numba.cuda.random import create_xoroshiro128p_states

        @numba.njit
        def square(x):
            return x * x

        @numba.vectorize(["float64(float64)"], target="cuda")
        def squares(x):
            return square(x)

        @numba.guvectorize(["void(float64[:], float64[:])"], "(n)->()", target="cuda")
        def last(row, out):
            out[0] = row[-1]

        assert square(3) == 9
        result = squares(cuda.to_device(np.arange(3.0)))
        assert isinstance(result, DeviceNDArray) and result.copy_to_host().tolist() == [0, 1, 4]
        assert last(np.eye(2)).tolist() == [0, 1]
        assert create_xoroshiro128p_states.__module__ == "cujit.cuda.random"
        with pytest.raises(numba.core.errors.TypingError, match="nothing"):
            cuda.jit("void(int32)")(lambda x: x.nothing)
        with pytest.raises(ImportError, match="internal to Numba"):
            import numba.cuda.cudaimpl
    """)


def test_numba_need_not_be_installed(run_python):
    run_python("""
        import sys
        sys.modules["numba"] = None
        import cujit
        cujit.patch_numba()
        del sys.modules["numba"]

        from numba import cuda, float32, types
        assert cuda is cujit.cuda and float32 is types.float32 is cujit.float32
    """)


def test_patching_too_late_is_refused(run_python):
    run_python("""
        import sys, types, cujit, pytest
        sys.modules["numba.cuda"] = types.ModuleType("numba.cuda")
        with pytest.raises(RuntimeError, match="already imported"):
            cujit.patch_numba()
    """)

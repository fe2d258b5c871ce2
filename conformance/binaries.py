"""Builds the files that the upstream link tests expect, which the wheel does not hold."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

SOURCE = """
extern "C" __device__ int add_from_numba(unsigned* sum, unsigned left, unsigned right) {
  *sum = left + right;
  return 0;
}
"""
OUTPUTS = {
    ".a": ["-lib"],
    ".cubin": ["-cubin"],
    ".fatbin": ["-fatbin"],
    "_multi.fatbin": ["-arch=all-major", "-fatbin"],
    ".o": ["-c"],
    ".ptx": ["-ptx"],
    ".ltoir": ["-dlto", "-ltoir"],
}
PORTABLE = ("_multi.fatbin", ".ptx", ".ltoir")


def build(folder, architecture):
    """Return the environment that points the tests at the files. Without nvcc they are skipped."""
    if not shutil.which("nvcc"):
        return {}
    stem = folder / "test_device_functions"
    stem.with_suffix(".cu").write_text(SOURCE)

    def compile_to(ending):
        flags = OUTPUTS[ending]
        if ending not in PORTABLE:
            flags = [f"-arch={architecture}", *flags]
        command = ["nvcc", "-rdc=true", *flags, f"{stem}.cu", "-o", f"{stem}{ending}"]
        subprocess.run(command, check=True, capture_output=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(compile_to, OUTPUTS))
    return {"NUMBA_CUDA_TEST_BIN_DIR": str(folder)}

"""Builds test inputs with the CUDA toolkit, where there is one."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cujit.cuda.compiled import architecture_of

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
NVCC = shutil.which("nvcc", path=TOOLKIT / "bin") or shutil.which("nvcc")
needs_nvcc = pytest.mark.skipif(NVCC is None, reason="needs nvcc")


def architecture():
    return architecture_of(None)


def nvcc(source, output, *flags):
    """Compile CUDA C++ text into the file `output`."""
    file = output.with_name("source.cu")
    file.write_text(source)
    target = [] if any("gencode" in flag for flag in flags) else [f"-arch=sm_{architecture()}"]
    # NVIDIA's programs do not run with a sanitizer preloaded.
    environment = os.environ | {"LD_PRELOAD": ""}
    subprocess.run([NVCC, *target, *flags, file, "-o", output], env=environment, check=True)
    return output

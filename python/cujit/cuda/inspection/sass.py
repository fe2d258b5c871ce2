"""Disassembles machine code with NVIDIA's nvdisasm."""

import shutil
import subprocess
import tempfile

from cujit.cuda.foreign.nvrtc import toolkit_folders


def disassemble(cubin: bytes, flag: str) -> str:
    """Return what nvdisasm prints with this flag."""
    beside = (shutil.which("nvdisasm", path=root / "bin") for root in toolkit_folders())
    program = next(filter(None, beside), None) or shutil.which("nvdisasm")
    if program is None:
        raise RuntimeError(
            "nvdisasm was not found. Run `pip install nvidia-cuda-nvdisasm`, or put a CUDA "
            "toolkit's bin folder on PATH."
        )
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        result = subprocess.run(
            [program, flag, file.name], capture_output=True, encoding="utf-8", errors="replace"
        )
    if result.returncode != 0:
        raise RuntimeError(f"{program} failed: {result.stderr.strip()}")
    return result.stdout

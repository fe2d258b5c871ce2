"""`python -m cujit info`: what cujit runs on here, and what to install for the rest."""

import argparse
import platform
from collections.abc import Iterator

import numpy as np

import cujit
from cujit import _core, cuda
from cujit.commands import cache
from cujit.errors import CudaDriverError, CudaSupportError


def _devices() -> Iterator[tuple[str, str]]:
    yield "kernels run on", "a GPU" if _core.gpu_count() else "the CPU"
    for device in cuda.gpus[: _core.gpu_count()]:
        major, minor = device.compute_capability
        yield f"GPU {device.id}", f"{device.name}, compute capability {major}.{minor}"


def _driver_version() -> int:
    try:
        return _core.driver_version()
    except (CudaDriverError, CudaSupportError):
        return 0


def _libraries() -> Iterator[tuple[str, str]]:
    version = _driver_version()
    if version:
        yield "driver", f"CUDA {version // 1000}.{version % 1000 // 10}, {_core.driver_path()}"
    else:
        yield "driver", "not found: to use a GPU, install NVIDIA's driver"
    extra = "cu12" if 0 < version < 13000 else "cu13"
    for name, path in _core.toolchain_paths().items():
        yield name, path or f"not found: to compile for a GPU, run pip install 'cujit[{extra}]'"


def main(arguments: list[str]) -> int:
    """Print the report. Fail if the device that was chosen cannot be used."""
    argparse.ArgumentParser(prog="python -m cujit info").parse_args(arguments)
    rows = [
        ("cujit", f"{cujit.__version__}, {cujit.__path__[0]}"),
        ("Python", f"{platform.python_version()}, NumPy {np.__version__}"),
    ]
    status = 0
    try:
        rows += _devices()
    except (CudaDriverError, CudaSupportError, ValueError) as error:
        rows.append(("device", f"unusable: {error}"))
        status = 1
    for label, text in [*rows, *_libraries(), ("cache", cache.describe())]:
        print(f"{label:16}{text}")
    return status

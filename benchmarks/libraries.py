"""The libraries that share numba.cuda's interface."""

import importlib
import importlib.util
import sys
import warnings

import numpy as np

MODULES = {
    "cujit": "cujit.cuda",
    "numba-cuda": "numba.cuda",
    "numba-cuda-mlir": "numba_cuda_mlir.cuda",
}


def is_installed(distribution):
    return importlib.util.find_spec(distribution.replace("-", "_")) is not None


def installed():
    return [name for name in MODULES if is_installed(name)]


def prepare_peer():
    # numba-cuda 0.30.4 needs this name, which NumPy 2.5 removed.
    vars(np).setdefault("row_stack", np.vstack)
    warnings.filterwarnings("ignore", ".*(Grid size|Host array used)")


def load(name):
    """Import a library's `cuda` module, with `cuda.random`."""
    prepare_peer()
    cuda = importlib.import_module(MODULES[name])
    importlib.import_module(MODULES[name] + ".random")
    return cuda


def settle():
    """cujit may first run a quickly compiled draft. Wait for the code that replaces it."""
    if cuda := sys.modules.get(MODULES["cujit"]):
        cuda.optimizer.wait()


def upload(arguments, to_device):
    return [to_device(item) if isinstance(item, np.ndarray) else item for item in arguments]

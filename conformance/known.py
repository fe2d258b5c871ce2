"""The list of upstream tests that do not pass, and why."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

PATH = Path(__file__).with_name("not_passing.toml")
KINDS = {
    "internals": "use Numba's internals",
    "deliberate": "meet a deliberate difference",
    "environment": "need what this machine lacks, or are skipped by the suite itself",
    "needs-gpu": "need a GPU",
    "gap": "meet a gap in cujit",
}

# Kernel code is the subject of every file but these, which test the host's side: the driver,
# device arrays and their exchange, launching, ufuncs, random states, pickling and the cache.
HOST_FILES = (
    "benchmarks/",
    "cudadrv/",
    "cudapy/test_array.py",
    "cudapy/test_caching.py",
    "cudapy/test_cuda_array_interface.py",
    "cudapy/test_cupy_bfloat16_interop.py",
    "cudapy/test_forall.py",
    "cudapy/test_gufunc",
    "cudapy/test_ipc.py",
    "cudapy/test_multi",
    "cudapy/test_random.py",
    "cudapy/test_reduction.py",
    "cudapy/test_retrieve_autoconverted_arrays.py",
    "cudapy/test_serialize.py",
    "cudapy/test_stream_api.py",
    "cudapy/test_transpose.py",
    "cudapy/test_vectorize",
    "cudapy/test_warning.py",
)


@dataclass
class Reason:
    kind: str
    why: str


def load(device):
    """Map files, classes and tests to the reasons that hold on this device."""
    return {
        name: Reason(kind, entry["why"])
        for kind, entries in tomllib.loads(PATH.read_text(encoding="utf-8")).items()
        for entry in entries
        if entry.get("device", "cpu" if kind == "needs-gpu" else device) == device
        for name in entry["tests"]
    }


def reason_for(test, reasons):
    while test and test not in reasons:
        test = test.rpartition("::")[0]
    return reasons.get(test)

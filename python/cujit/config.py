"""Switches, read from the environment at import. Assigning to one here has the same effect.

Those that choose the device or shape its context take effect only before the device is first used.
"""

import os


def _number(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip()
    try:
        return int(text) if text else default
    except ValueError:
        raise ValueError(f"{variable} must be an integer, not {text!r}") from None


def _capability(variable: str) -> tuple[int, int] | None:
    text = os.environ.get(variable, "").strip()
    if not text:
        return None
    major, _, minor = text.partition(".")
    if not (major.isdecimal() and minor.isdecimal()):
        raise ValueError(f"{variable} must be a compute capability such as 9.0, not {text!r}")
    return int(major), int(minor)


DEVICE = os.environ.get("CUJIT_DEVICE", "")
"""Either "cpu" or "cuda". Empty means a GPU if there is one, and otherwise the CPU."""

CPU_DEVICES = _number("CUJIT_CPU_DEVICES", 1)
"""How many devices the CPU stands for, so that programs for several GPUs can be tested."""

CHECK = _number("CUJIT_CHECK", 0)
"""Checked mode: kernels verify what they do, and each array is an allocation of its own."""

POOL_LIMIT = _number("CUJIT_POOL_LIMIT", -1)
"""How many bytes of freed memory are kept for reuse. Negative means a sixteenth of the device."""

# The rest have Numba's names, and NUMBA_ before them in the environment.

DISABLE_CUDA = _number("NUMBA_DISABLE_CUDA", 0)
ENABLE_CUDASIM = _number("NUMBA_ENABLE_CUDASIM", 0)
FORCE_CUDA_CC = _capability("NUMBA_FORCE_CUDA_CC")
CUDA_DEFAULT_PTX_CC = _capability("NUMBA_CUDA_DEFAULT_PTX_CC") or (7, 5)
OPT = _number("NUMBA_OPT", 3)
CUDA_DEBUGINFO_DEFAULT = _number("NUMBA_CUDA_DEBUGINFO", 0)
CUDA_ARRAY_INTERFACE_SYNC = _number("NUMBA_CUDA_ARRAY_INTERFACE_SYNC", 1)
CUDA_PER_THREAD_DEFAULT_STREAM = _number("NUMBA_CUDA_PER_THREAD_DEFAULT_STREAM", 0)
CUDA_MEMORY_MANAGER = os.environ.get("NUMBA_CUDA_MEMORY_MANAGER", "default")
CUDA_INCLUDE_PATH = os.environ.get("NUMBA_CUDA_INCLUDE_PATH", "")
CUDA_NVRTC_EXTRA_SEARCH_PATHS = os.environ.get("NUMBA_CUDA_NVRTC_EXTRA_SEARCH_PATHS", "")
CUDA_LOW_OCCUPANCY_WARNINGS = _number("NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS", 0)
CUDA_WARN_ON_IMPLICIT_COPY = _number("NUMBA_CUDA_WARN_ON_IMPLICIT_COPY", 0)
DISABLE_PERFORMANCE_WARNINGS = _number("NUMBA_DISABLE_PERFORMANCE_WARNINGS", 0)

_memory_manager_class: type | None = None
"""What `cuda.set_memory_manager` was given."""

# Programs written for Numba read and set these. They have no effect on cujit.

CUDA_USE_NVIDIA_BINDING = 0
CUDA_ENABLE_NRT = 0
CUDA_NRT_STATS = 0
CUDA_LOG_LEVEL = ""
CUDA_LOG_API_ARGS = 0
CUDA_LOG_SIZE = 1024
CUDA_VERBOSE_JIT_LOG = 1
CUDA_DEALLOCS_COUNT = 10
CUDA_DEALLOCS_RATIO = 0.2

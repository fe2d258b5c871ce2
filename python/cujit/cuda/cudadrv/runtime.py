"""The version of CUDA, at the path that Numba has it."""

import sys

from cujit import _core

runtime = sys.modules[__name__]


def get_version() -> tuple[int, int]:
    """Return the newest CUDA version that the driver supports, or (0, 0) on the CPU."""
    major, rest = divmod(_core.driver_version(), 1000)
    return major, rest // 10

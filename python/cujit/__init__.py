"""Compile Python functions to CUDA kernels, which also run on the CPU.

`from cujit import cuda` stands in for `from numba import cuda`.
"""

import importlib
from typing import TYPE_CHECKING

from cujit import cuda as cuda
from cujit import errors as errors
from cujit import types as types
from cujit.cuda.decorators import jit as jit
from cujit.cuda.intrinsics import carray as carray
from cujit.cuda.intrinsics import farray as farray
from cujit.cuda.intrinsics import literal_unroll as literal_unroll
from cujit.errors import NumbaPerformanceWarning as NumbaPerformanceWarning
from cujit.errors import NumbaWarning as NumbaWarning
from cujit.errors import TypingError as TypingError
from cujit.types import from_dtype as from_dtype
from cujit.types import typeof as typeof
from cujit.types.names import *  # noqa: F403

__version__ = "0.1.0"

if TYPE_CHECKING:
    from cujit import extending as extending
    from cujit._patch import patch_numba as patch_numba
    from cujit.cuda import guvectorize as guvectorize
    from cujit.cuda import vectorize as vectorize
else:

    def __getattr__(name):
        if name == "extending":
            return importlib.import_module("cujit.extending")
        if name == "patch_numba":
            return importlib.import_module("cujit._patch").patch_numba
        if name in ("vectorize", "guvectorize"):
            return getattr(cuda, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Kernels, device memory and streams, under the names of `numba.cuda`."""

import importlib
from typing import TYPE_CHECKING, Any

from cujit import types as types
from cujit.cuda import cg as cg
from cujit.cuda.intrinsics import *  # noqa: F403
from cujit.cuda.vectors import *  # noqa: F403
from cujit.types.names import *  # noqa: F403

if TYPE_CHECKING:
    from cujit import extending as extending
    from cujit.cuda import bf16 as bf16
    from cujit.cuda import fp16 as fp16
    from cujit.cuda import libdevice as libdevice
    from cujit.cuda import optimizer as optimizer
    from cujit.cuda import random as random
    from cujit.cuda.compiler import compile as compile
    from cujit.cuda.compiler import compile_all as compile_all
    from cujit.cuda.compiler import compile_for_current_device as compile_for_current_device
    from cujit.cuda.compiler import compile_ptx as compile_ptx
    from cujit.cuda.compiler import compile_ptx_for_current_device as compile_ptx_for_current_device
    from cujit.cuda.ufuncs.builders import guvectorize as guvectorize
    from cujit.cuda.ufuncs.builders import vectorize as vectorize
    from cujit.cuda.ufuncs.reduction import Reduce as Reduce
    from cujit.cuda.ufuncs.reduction import reduce as reduce
    from cujit.library.collectives import block_reduce as block_reduce
    from cujit.library.collectives import block_scan as block_scan
    from cujit.library.collectives import warp_reduce as warp_reduce
    from cujit.library.collectives import warp_scan as warp_scan

# What is imported on first use: "module", or "module:attribute".
_LAZY = {
    "compile": "cujit.cuda.compiler:compile",
    "compile_all": "cujit.cuda.compiler:compile_all",
    "compile_for_current_device": "cujit.cuda.compiler:compile_for_current_device",
    "compile_ptx": "cujit.cuda.compiler:compile_ptx",
    "compile_ptx_for_current_device": "cujit.cuda.compiler:compile_ptx_for_current_device",
    "bf16": "cujit.cuda.bf16",
    "block_reduce": "cujit.library.collectives:block_reduce",
    "block_scan": "cujit.library.collectives:block_scan",
    "extending": "cujit.extending",
    "fp16": "cujit.cuda.fp16",
    "libdevice": "cujit.cuda.libdevice",
    "guvectorize": "cujit.cuda.ufuncs.builders:guvectorize",
    "optimizer": "cujit.cuda.optimizer",
    "random": "cujit.cuda.random",
    "Reduce": "cujit.cuda.ufuncs.reduction:Reduce",
    "reduce": "cujit.cuda.ufuncs.reduction:reduce",
    "vectorize": "cujit.cuda.ufuncs.builders:vectorize",
    "warp_reduce": "cujit.library.collectives:warp_reduce",
    "warp_scan": "cujit.library.collectives:warp_scan",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _LAZY[name].partition(":")
    value = importlib.import_module(module)
    return globals().setdefault(name, getattr(value, attribute) if attribute else value)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})

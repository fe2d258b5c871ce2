"""Kernels, device memory and streams, under the names of `numba.cuda`."""

import importlib
from typing import TYPE_CHECKING

from cujit import config as config
from cujit import errors as errors
from cujit import types as types
from cujit.cuda import cg as cg
from cujit.cuda.decorators import jit as jit
from cujit.cuda.intrinsics import *  # noqa: F403
from cujit.cuda.vectors import *  # noqa: F403
from cujit.errors import CudaSupportError as CudaSupportError
from cujit.errors import KernelRuntimeError as KernelRuntimeError
from cujit.types.names import *  # noqa: F403

implementation = "cujit"

if TYPE_CHECKING:
    from cujit import extending as extending
    from cujit.cuda import args as args
    from cujit.cuda import bf16 as bf16
    from cujit.cuda import cudadrv as cudadrv
    from cujit.cuda import fp16 as fp16
    from cujit.cuda import launchconfig as launchconfig
    from cujit.cuda import libdevice as libdevice
    from cujit.cuda import optimizer as optimizer
    from cujit.cuda import random as random
    from cujit.cuda.args import In as In
    from cujit.cuda.args import InOut as InOut
    from cujit.cuda.args import Out as Out
    from cujit.cuda.compiler import compile as compile
    from cujit.cuda.compiler import compile_all as compile_all
    from cujit.cuda.compiler import compile_for_current_device as compile_for_current_device
    from cujit.cuda.compiler import compile_ptx as compile_ptx
    from cujit.cuda.compiler import compile_ptx_for_current_device as compile_ptx_for_current_device
    from cujit.cuda.cudadrv import devicearray as devicearray
    from cujit.cuda.cudadrv import devices as devices
    from cujit.cuda.cudadrv import driver as driver
    from cujit.cuda.cudadrv import runtime as runtime
    from cujit.cuda.cudadrv.devicearray import DeviceNDArray as DeviceNDArray
    from cujit.cuda.cudadrv.devices import close as close
    from cujit.cuda.cudadrv.devices import cuda_error as cuda_error
    from cujit.cuda.cudadrv.devices import current_context as current_context
    from cujit.cuda.cudadrv.devices import detect as detect
    from cujit.cuda.cudadrv.devices import get_current_device as get_current_device
    from cujit.cuda.cudadrv.devices import gpus as gpus
    from cujit.cuda.cudadrv.devices import is_available as is_available
    from cujit.cuda.cudadrv.devices import is_bfloat16_supported as is_bfloat16_supported
    from cujit.cuda.cudadrv.devices import is_float16_supported as is_float16_supported
    from cujit.cuda.cudadrv.devices import is_fp8_supported as is_fp8_supported
    from cujit.cuda.cudadrv.devices import is_supported_version as is_supported_version
    from cujit.cuda.cudadrv.devices import list_devices as list_devices
    from cujit.cuda.cudadrv.devices import profile_start as profile_start
    from cujit.cuda.cudadrv.devices import profile_stop as profile_stop
    from cujit.cuda.cudadrv.devices import profiling as profiling
    from cujit.cuda.cudadrv.devices import require_context as require_context
    from cujit.cuda.cudadrv.devices import select_device as select_device
    from cujit.cuda.cudadrv.devices import synchronize as synchronize
    from cujit.cuda.foreign.linkable import LTOIR as LTOIR
    from cujit.cuda.foreign.linkable import Archive as Archive
    from cujit.cuda.foreign.linkable import Cubin as Cubin
    from cujit.cuda.foreign.linkable import CUSource as CUSource
    from cujit.cuda.foreign.linkable import Fatbin as Fatbin
    from cujit.cuda.foreign.linkable import LinkableCode as LinkableCode
    from cujit.cuda.foreign.linkable import Object as Object
    from cujit.cuda.foreign.linkable import PTXSource as PTXSource
    from cujit.cuda.foreign.linkable import declare_device as declare_device
    from cujit.cuda.foreign.modules import load_module as load_module
    from cujit.cuda.graphs import Graph as Graph
    from cujit.cuda.graphs import graph as graph
    from cujit.cuda.interop import as_cuda_array as as_cuda_array
    from cujit.cuda.interop import from_cuda_array_interface as from_cuda_array_interface
    from cujit.cuda.interop import from_dlpack as from_dlpack
    from cujit.cuda.interop import is_cuda_array as is_cuda_array
    from cujit.cuda.ipc import IpcHandle as IpcHandle
    from cujit.cuda.ipc import open_ipc_array as open_ipc_array
    from cujit.cuda.memory import defer_cleanup as defer_cleanup
    from cujit.cuda.memory import device_array as device_array
    from cujit.cuda.memory import device_array_like as device_array_like
    from cujit.cuda.memory import managed_array as managed_array
    from cujit.cuda.memory import mapped as mapped
    from cujit.cuda.memory import mapped_array as mapped_array
    from cujit.cuda.memory import mapped_array_like as mapped_array_like
    from cujit.cuda.memory import pinned as pinned
    from cujit.cuda.memory import pinned_array as pinned_array
    from cujit.cuda.memory import pinned_array_like as pinned_array_like
    from cujit.cuda.memory import to_device as to_device
    from cujit.cuda.memory import trim as trim
    from cujit.cuda.memory_managers import BaseCUDAMemoryManager as BaseCUDAMemoryManager
    from cujit.cuda.memory_managers import GetIpcHandleMixin as GetIpcHandleMixin
    from cujit.cuda.memory_managers import HostOnlyCUDAMemoryManager as HostOnlyCUDAMemoryManager
    from cujit.cuda.memory_managers import MappedMemory as MappedMemory
    from cujit.cuda.memory_managers import MemoryInfo as MemoryInfo
    from cujit.cuda.memory_managers import MemoryPointer as MemoryPointer
    from cujit.cuda.memory_managers import PinnedMemory as PinnedMemory
    from cujit.cuda.memory_managers import set_memory_manager as set_memory_manager
    from cujit.cuda.streams import Event as Event
    from cujit.cuda.streams import Stream as Stream
    from cujit.cuda.streams import default_stream as default_stream
    from cujit.cuda.streams import event as event
    from cujit.cuda.streams import event_elapsed_time as event_elapsed_time
    from cujit.cuda.streams import external_stream as external_stream
    from cujit.cuda.streams import legacy_default_stream as legacy_default_stream
    from cujit.cuda.streams import per_thread_default_stream as per_thread_default_stream
    from cujit.cuda.streams import stream as stream
    from cujit.cuda.ufuncs.builders import guvectorize as guvectorize
    from cujit.cuda.ufuncs.builders import vectorize as vectorize
    from cujit.cuda.ufuncs.reduction import Reduce as Reduce
    from cujit.cuda.ufuncs.reduction import reduce as reduce
    from cujit.library.collectives import block_reduce as block_reduce
    from cujit.library.collectives import block_scan as block_scan
    from cujit.library.collectives import warp_reduce as warp_reduce
    from cujit.library.collectives import warp_scan as warp_scan

# The same names, by the module that each is imported from on first use.
_LAZY = {
    "cujit": "extending",
    "cujit.cuda": "args bf16 cudadrv fp16 launchconfig libdevice optimizer random",
    "cujit.cuda.args": "In InOut Out",
    "cujit.cuda.compiler": """
        compile compile_all compile_for_current_device compile_ptx compile_ptx_for_current_device
    """,
    "cujit.cuda.cudadrv": "devicearray devices driver runtime",
    "cujit.cuda.cudadrv.devicearray": "DeviceNDArray",
    "cujit.cuda.cudadrv.devices": """
        close cuda_error current_context detect get_current_device gpus is_available
        is_bfloat16_supported is_float16_supported is_fp8_supported is_supported_version
        list_devices profile_start profile_stop profiling require_context select_device synchronize
    """,
    "cujit.cuda.foreign.linkable": """
        Archive CUSource Cubin Fatbin LTOIR LinkableCode Object PTXSource declare_device
    """,
    "cujit.cuda.foreign.modules": "load_module",
    "cujit.cuda.graphs": "Graph graph",
    "cujit.cuda.interop": "as_cuda_array from_cuda_array_interface from_dlpack is_cuda_array",
    "cujit.cuda.ipc": "IpcHandle open_ipc_array",
    "cujit.cuda.memory": """
        defer_cleanup device_array device_array_like managed_array mapped mapped_array
        mapped_array_like pinned pinned_array pinned_array_like to_device trim
    """,
    "cujit.cuda.memory_managers": """
        BaseCUDAMemoryManager GetIpcHandleMixin HostOnlyCUDAMemoryManager MappedMemory MemoryInfo
        MemoryPointer PinnedMemory set_memory_manager
    """,
    "cujit.cuda.streams": """
        Event Stream default_stream event event_elapsed_time external_stream legacy_default_stream
        per_thread_default_stream stream
    """,
    "cujit.cuda.ufuncs.builders": "guvectorize vectorize",
    "cujit.cuda.ufuncs.reduction": "Reduce reduce",
    "cujit.library.collectives": "block_reduce block_scan warp_reduce warp_scan",
}
_HOMES = {name: module for module, names in _LAZY.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = importlib.import_module(_HOMES[name])
        if hasattr(home, "__path__"):
            importlib.import_module(f"{home.__name__}.{name}")
        return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

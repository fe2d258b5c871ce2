"""Raw memory operations, and the host API's classes at the paths that Numba has them."""

import ctypes
from typing import Any

import numpy as np

from cujit import _core
from cujit.cuda.cudadrv import runtime
from cujit.cuda.cudadrv.devicearray import DeviceNDArray
from cujit.cuda.cudadrv.devices import Context as Context
from cujit.cuda.cudadrv.devices import Device as Device
from cujit.cuda.cudadrv.devices import gpus, is_available
from cujit.cuda.ipc import IpcHandle as IpcHandle
from cujit.cuda.memory_managers import AutoFreePointer as AutoFreePointer
from cujit.cuda.memory_managers import BaseCUDAMemoryManager as BaseCUDAMemoryManager
from cujit.cuda.memory_managers import GetIpcHandleMixin as GetIpcHandleMixin
from cujit.cuda.memory_managers import HostOnlyCUDAMemoryManager as HostOnlyCUDAMemoryManager
from cujit.cuda.memory_managers import ManagedMemory as ManagedMemory
from cujit.cuda.memory_managers import MappedMemory as MappedMemory
from cujit.cuda.memory_managers import MemoryInfo as MemoryInfo
from cujit.cuda.memory_managers import MemoryPointer as MemoryPointer
from cujit.cuda.memory_managers import PinnedMemory as PinnedMemory
from cujit.cuda.memory_managers import set_memory_manager as set_memory_manager
from cujit.cuda.streams import Event as Event
from cujit.cuda.streams import Stream as Stream
from cujit.cuda.streams import StreamLike
from cujit.errors import CudaAPIError as CudaAPIError
from cujit.errors import CudaDriverError as CudaDriverError
from cujit.errors import CudaSupportError as CudaSupportError
from cujit.errors import LinkerError as LinkerError


class Driver:
    """What programs ask of the driver as a whole."""

    @property
    def is_available(self) -> bool:
        """The same as `cuda.is_available()`."""
        return is_available()

    def get_device_count(self) -> int:
        """Return the number of devices."""
        return len(gpus)

    def get_device(self, devnum: int = 0) -> Device:
        """Return a device."""
        return gpus[devnum]

    def get_version(self) -> tuple[int, int]:
        """Return the newest CUDA version that the driver supports."""
        return runtime.get_version()

    def cuMemGetInfo(self) -> tuple[int, int]:
        """Return the current device's free and total bytes."""
        return _core.current_device().memory_info()


driver = Driver()


def is_device_memory(obj: object) -> bool:
    """Say whether `obj` is a device array or a pointer to device memory."""
    return bool(getattr(obj, "__cuda_memory__", False))


def require_device_memory(obj: object) -> None:
    """Raise TypeError unless `obj` is device memory."""
    if not is_device_memory(obj):
        raise TypeError(f"Not a CUDA memory object: {type(obj).__name__}")


def _memory_in(obj: Any) -> MemoryPointer:
    require_device_memory(obj)
    memory: MemoryPointer = obj if isinstance(obj, MemoryPointer) else obj.gpu_data
    return memory


def device_ctypes_pointer(obj: Any) -> ctypes.c_void_p:
    """Return the address of device memory, for ctypes."""
    if obj is None:
        return ctypes.c_void_p(0)
    require_device_memory(obj)
    pointer: ctypes.c_void_p = obj.device_ctypes_pointer
    return pointer


def device_pointer(obj: Any) -> int:
    """Return the address of device memory."""
    return device_ctypes_pointer(obj).value or 0


def device_memory_size(devmem: Any) -> int:
    """Return the bytes that device memory spans."""
    return _memory_in(devmem).size


def _device_bytes(obj: Any, size: int) -> DeviceNDArray:
    return DeviceNDArray(size, None, np.uint8, gpu_data=_memory_in(obj).view(0, size))


def _host_bytes(obj: Any, size: int) -> Any:
    flat = obj.reshape(-1, order="A") if isinstance(obj, np.ndarray) and obj.flags.forc else obj
    return np.frombuffer(flat, np.uint8, size)


def host_to_device(dst: Any, src: Any, size: int, stream: StreamLike = 0) -> None:
    """Copy bytes from contiguous host memory to the device."""
    _core.copy_array(_device_bytes(dst, size), _host_bytes(src, size), stream)


def device_to_host(dst: Any, src: Any, size: int, stream: StreamLike = 0) -> None:
    """Copy bytes from the device to contiguous host memory."""
    _core.copy_array(_host_bytes(dst, size), _device_bytes(src, size), stream)


def device_to_device(dst: Any, src: Any, size: int, stream: StreamLike = 0) -> None:
    """Copy bytes within the device."""
    _core.copy_array(_device_bytes(dst, size), _device_bytes(src, size), stream)


def device_memset(dst: Any, val: int, size: int, stream: StreamLike = 0) -> None:
    """Set the first `size` bytes of device memory."""
    _memory_in(dst).memset(val, size, stream)

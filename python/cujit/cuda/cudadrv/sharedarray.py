"""NumPy arrays in memory that kernels use in place."""

from typing import Any

import numpy as np

from cujit import _core
from cujit.cuda.cudadrv.devicearray import DeviceNDArray
from cujit.cuda.streams import StreamLike


class _SharedArray(np.ndarray[Any, Any]):
    # NumPy gives this class to copies and to results too. Those are ordinary host arrays.
    _buffer: _core.Buffer | None = None
    stream: StreamLike = 0

    def __array_finalize__(self, source: Any) -> None:
        buffer = getattr(source, "_buffer", None)
        if buffer is not None and 0 <= self._address - buffer.address <= buffer.size:
            self._buffer = buffer
            self.stream = source.stream

    def device_setup(self, gpu_data: Any, stream: StreamLike = 0) -> None:
        """Say which memory the array is in."""
        self._buffer = gpu_data._as_buffer()
        self.stream = stream

    @property
    def _address(self) -> int:
        address: int = self.__array_interface__["data"][0]
        return address

    def _on_device(self) -> DeviceNDArray:
        if self._buffer is None:
            raise AttributeError("this array is a copy in ordinary memory, not in the device's")
        layout = (self.shape, self.strides, self.dtype, not self.flags.writeable, self.stream)
        return _core.wrap_memory(DeviceNDArray, self._buffer, self._address, *layout)

    def __getattr__(self, name: str) -> Any:
        if name not in _DEVICE_ATTRIBUTES:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._on_device(), name)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


_DEVICE_ATTRIBUTES = frozenset(
    {
        "__cuda_array_interface__",
        "__cuda_memory__",
        "__cuda_ndarray__",
        "alloc_size",
        "copy_to_device",
        "copy_to_host",
        "device_ctypes_pointer",
        "gpu_data",
        "is_c_contiguous",
        "is_f_contiguous",
        "readonly",
    }
)


class MappedNDArray(_SharedArray):
    """An array in pinned host memory. Synchronise before reading what a kernel wrote."""


class ManagedNDArray(_SharedArray):
    """An array whose pages move on demand. Synchronise before reading what a kernel wrote."""

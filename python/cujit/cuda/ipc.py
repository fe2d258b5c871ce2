"""GPU arrays shared with other processes on the same machine."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike

from cujit import _core
from cujit.cuda.cudadrv.devicearray import DeviceNDArray, as_numpy_dtype
from cujit.cuda.cudadrv.devices import Context, get_context
from cujit.cuda.memory_managers import MemoryPointer


class _HandleBytes(bytes):
    @property
    def reserved(self) -> bytes:
        """The bytes, under the name of the field in CUDA's structure."""
        return bytes(self)


class IpcHandle:
    """Names `size` bytes of GPU memory to another process. It can be pickled."""

    def __init__(
        self, base: Any, handle: Any, size: int, source_info: Any = None, offset: int = 0
    ) -> None:
        self.base = base
        self.handle = _HandleBytes(getattr(handle, "reserved", handle))
        self.size = size
        self.source_info = source_info
        self.offset = offset
        self._opened: MemoryPointer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, bytes(self.handle), self.size, self.source_info, self.offset)

    def open(self, context: Context) -> MemoryPointer:
        """Map the memory into this process."""
        if self.base is not None:
            raise ValueError("opening IpcHandle from original process")
        if self._opened is not None:
            raise ValueError("IpcHandle is already opened")
        buffer = context._core.open_ipc(bytes(self.handle), self.offset, self.size)
        self._opened = MemoryPointer._over(context, buffer)
        return self._opened

    open_direct = open_staged = open

    def open_array(
        self, context: Context, shape: Any, dtype: DTypeLike, strides: Sequence[int] | None = None
    ) -> DeviceNDArray:
        """Map the memory into this process, as an array."""
        shape, dtype, strides, begin, _ = _core.describe_array(shape, dtype, strides, False)
        buffer = self.open(context)._as_buffer()
        return _core.wrap_memory(
            DeviceNDArray, buffer, buffer.address - begin, shape, strides, dtype, False, 0
        )

    def close(self) -> None:
        """Wait for this process's work on the memory, and unmap it."""
        if self._opened is None:
            raise ValueError("IpcHandle not opened")
        opened, self._opened = self._opened, None
        opened._as_buffer().finish()
        opened.free()


class IpcArrayHandle:
    """Names a GPU array to another process, which opens it in a `with` block."""

    def __init__(self, ipc_handle: IpcHandle, array_desc: Mapping[str, Any]) -> None:
        self._ipc_handle = ipc_handle
        self._array_desc = array_desc

    def open(self) -> DeviceNDArray:
        """Return the array. It is valid until `close`, and while the original is alive."""
        return self._ipc_handle.open_array(get_context(), **self._array_desc)

    def close(self) -> None:
        """Wait for this process's work on the array, and unmap it."""
        self._ipc_handle.close()

    def __enter__(self) -> DeviceNDArray:
        return self.open()

    def __exit__(self, *_: object) -> None:
        self.close()


@contextlib.contextmanager
def open_ipc_array(
    handle: Any,
    shape: Any,
    dtype: DTypeLike,
    strides: Sequence[int] | None = None,
    offset: int = 0,
) -> Iterator[DeviceNDArray]:
    """Open a raw `CUipcMemHandle` as an array, for the length of a `with` block."""
    shape, dtype, strides, begin, end = _core.describe_array(
        shape, as_numpy_dtype(dtype), strides, False
    )
    memory = IpcHandle(None, handle, end - begin, offset=offset + begin)
    with IpcArrayHandle(memory, {"shape": shape, "dtype": dtype, "strides": strides}) as array:
        yield array

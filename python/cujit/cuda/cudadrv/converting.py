"""Converts a device array's elements to another dtype."""

from typing import Any

import numpy as np

from cujit import _core, cuda
from cujit.cuda.cudadrv.devicearray import DeviceNDArray
from cujit.cuda.streams import StreamLike

_NUMBER_KINDS = "biufc"


@cuda.jit
def _convert(source: Any, out: Any) -> None:
    i = cuda.grid(1)
    if i < out.size:
        out[i] = source[i]


def _kernels_convert(source: np.dtype[Any], target: np.dtype[Any]) -> bool:
    if source.kind == "c" and target.kind != "c":
        return False
    return all(
        each.kind in _NUMBER_KINDS and _core.Type.from_dtype(each) for each in (source, target)
    )


def converted(array: DeviceNDArray, dtype: np.dtype[Any], stream: StreamLike) -> DeviceNDArray:
    """Return a copy in C order. What kernels cannot convert, NumPy does on the host."""
    with cuda.gpus[array._buffer.context.index]:
        if not _kernels_convert(array.dtype, dtype):
            host = array.copy_to_host(stream=stream).astype(dtype, order="C")
            return _core.to_device(host, stream, True)
        result = _core.new_array(array.shape, dtype, None, False, stream)
        _convert.forall(array.size, stream=stream)(array.ravel(stream=stream), result.ravel())
        return result

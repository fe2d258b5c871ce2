"""The arguments of a ufunc call: where they live, and which loop takes their types."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cujit import _core, cuda
from cujit.cuda.interop import view_after_producer

_SCALARS = (int, float, complex, np.number, np.bool_)


class Operand(NamedTuple):
    """All that the plan for a call depends on, of one argument."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    on_device: bool
    is_scalar: bool


@dataclass(frozen=True, eq=False)
class Loop:
    """One signature of a ufunc. Its tuples have the inputs first and then the outputs."""

    core: Any
    dtypes: tuple[np.dtype[Any], ...]
    takes_array: tuple[bool, ...]


def normalize(value: Any) -> Any:
    """Return a cujit device array, a NumPy array or a NumPy scalar."""
    if isinstance(value, cuda.DeviceNDArray):
        return value
    if isinstance(value, _SCALARS):
        return np.asarray(value)[()]
    return view_after_producer(value) if cuda.is_cuda_array(value) else np.asarray(value)


def describe(value: Any) -> Operand:
    """Describe a normalized value."""
    on_device = isinstance(value, cuda.DeviceNDArray)
    return Operand(value.dtype, value.shape, on_device, isinstance(value, np.generic))


def _converts(operand: Operand, dtype: np.dtype[Any], as_array: bool, casting: Any) -> bool:
    if operand.is_scalar and casting != "exact":
        both_integers = operand.dtype.kind in "iu" and dtype.kind in "iu"
        return both_integers or np.can_cast(operand.dtype, dtype, "same_kind")
    if casting in ("exact", "scalars") or (operand.on_device and as_array):
        return bool(operand.dtype == dtype)
    return np.can_cast(operand.dtype, dtype, "safe" if operand.on_device else casting)


def choose_loop(name: str, loops: Sequence[Loop], inputs: Sequence[Operand], narrow: bool) -> Loop:
    """Find the first loop that takes the inputs with the least conversion.

    Scalars adapt first, then arrays widen, and if `narrow` then host arrays may lose precision.
    """
    for casting in ("exact", "scalars", "safe", "same_kind")[: 3 + narrow]:
        for loop in loops:
            if all(
                _converts(*each, casting) for each in zip(inputs, loop.dtypes, loop.takes_array)
            ):
                return loop

    def listed(dtypes: Sequence[np.dtype[Any]]) -> str:
        return f"({', '.join(map(str, dtypes[: len(inputs)]))})"

    message = f"No matching version of {name} takes {listed([each.dtype for each in inputs])}. "
    message += f"It has {', '.join(listed(loop.dtypes) for loop in loops)}."
    if any(operand.on_device for operand in inputs):
        message += " A device array does not support .astype(): convert before the copy."
    raise TypeError(message)


def _address_range(array: Any) -> tuple[int, int]:
    start = array._address
    if array._is_in_c_order:
        return start, start + array.nbytes
    reaches = [stride * (extent - 1) for stride, extent in zip(array.strides, array.shape)]
    below = sum(reach for reach in reaches if reach < 0)
    return start + below, start + sum(reaches) - below + array.dtype.itemsize


def protected_from(outputs: Sequence[Any], source: Any, stream: Any) -> Any:
    """Return an input, or a copy of it if one thread could overwrite what another has to read."""
    if not isinstance(source, cuda.DeviceNDArray):
        return source
    start, end = _address_range(source)
    for output in outputs:
        other = _address_range(output)
        if start >= other[1] or other[0] >= end:
            continue
        if (other, output.shape, output.strides) != ((start, end), source.shape, source.strides):
            copy = cuda.device_array(source.shape, source.dtype, stream=stream)
            copy.copy_to_device(source, stream=stream)
            return copy
    return source


def to_host(array: Any, destination: Any, stream: Any) -> Any:
    """Copy a result to the host, and wait for it."""
    result = array.copy_to_host(destination, stream=stream)
    if stream:
        _core.current_device().stream_for(stream).synchronize()
    return result

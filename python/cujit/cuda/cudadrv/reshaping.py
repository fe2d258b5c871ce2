"""The arithmetic on shapes and strides behind a device array's views. It follows NumPy's."""

import math
import operator
from collections.abc import Sequence
from typing import Any

Extents = tuple[int, ...]


def is_dense(shape: Extents, strides: Extents, itemsize: int) -> bool:
    """Say whether the elements lie in C order without gaps."""
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent != 1 and stride != itemsize:
            return 0 in shape
        itemsize *= extent
    return True


def integers(given: Sequence[Any]) -> Extents:
    """Read `f(2, 3)` and `f((2, 3))` alike."""
    if len(given) == 1 and hasattr(given[0], "__iter__"):
        given = given[0]
    return tuple(map(operator.index, given))


def completed_shape(wanted: Extents, size: int) -> Extents:
    """Work out the extent that is given as -1, if any."""
    unknown = sum(extent < 0 for extent in wanted)
    if unknown > 1:
        raise ValueError("can only specify one unknown dimension")
    known = math.prod(extent for extent in wanted if extent >= 0)
    if (known == 0 or size % known) if unknown else known != size:
        raise ValueError(f"cannot reshape array of size {size} into shape {wanted}")
    return tuple(size // known if extent < 0 else extent for extent in wanted)


def reshaped_strides(
    shape: Extents, strides: Extents, wanted: Extents, itemsize: int
) -> Extents | None:
    """Return the strides that show the same elements, in C order, in the wanted shape.

    There are none if a wanted axis would have to step over a gap.
    """
    # Runs of evenly spaced elements, innermost last.
    runs: list[tuple[int, int]] = []
    for extent, stride in zip(shape, strides, strict=True):
        if extent != 1:
            joins = runs and runs[-1][1] == extent * stride
            runs.append((runs.pop()[0] * extent if joins else extent, stride))
    is_empty = 0 in shape
    result = []
    left, step = 1, itemsize
    for extent in reversed(wanted):
        if left == 1 and runs and not is_empty:
            left, step = runs.pop()
        if not is_empty:
            left, rest = divmod(left, extent)
            if rest:
                return None
        result.append(step)
        step *= max(extent, 1)
    return tuple(reversed(result))


def broadcast_strides(shape: Extents, strides: Extents, wanted: Extents) -> Extents:
    """Return the strides that repeat an array to fill the wanted shape."""
    extra = max(len(shape) - len(wanted), 0)
    if any(extent != 1 for extent in shape[:extra]):
        raise ValueError(f"Can't assign {len(shape)}-D array to {len(wanted)}-D self")
    result = [0] * (len(wanted) - len(shape))
    for extent, stride in zip(shape[extra:], strides[extra:], strict=True):
        axis = len(result)
        if extent not in (1, wanted[axis]):
            raise ValueError(
                f"Can't copy sequence with size {extent} to array axis {axis} with dimension "
                f"{wanted[axis]}"
            )
        result.append(0 if extent == 1 else stride)
    return tuple(result)


def retyped_last_axis(
    shape: Extents, strides: Extents, old_size: int, new_size: int
) -> tuple[Extents, Extents]:
    """Return the shape and strides of the same bytes, cut into elements of another size."""
    if old_size == new_size:
        return shape, strides
    if not shape or not new_size:
        raise ValueError("Changing the dtype of a 0d array needs an unchanged item size")
    if shape[-1] != 1 and strides[-1] != old_size and 0 not in shape:
        raise ValueError(
            "To change to a dtype of a different size, the last axis must be contiguous"
        )
    extent, rest = divmod(shape[-1] * old_size, new_size)
    if rest:
        raise ValueError(
            "When changing to a larger dtype, its size must be a divisor of the total size in "
            "bytes of the last axis of the array."
        )
    return (*shape[:-1], extent), (*strides[:-1], new_size)

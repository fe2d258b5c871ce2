"""Copies between arrays that share memory. A kernel has no heap for NumPy's temporary copy."""

from typing import Any

from cujit.cuda.intrinsics import local
from cujit.cuda.stubs import declare

_may_clobber = declare("cujit.may_clobber", "Tell whether two arrays may overlap out of step.")
_distance = declare("cujit.distance", "Return how many bytes one array starts after another.")


def _place_in(array: Any, other: Any, position: int) -> Any:
    """Return where `other.flat[position]` lies in `array.flat`, or -1."""
    offset = _distance(other, array)
    for axis in range(other.ndim - 1, -1, -1):
        position, index = divmod(position, other.shape[axis])
        offset += index * other.strides[axis]
    for axis in range(array.ndim):
        offset -= min(array.strides[axis], 0) * (array.shape[axis] - 1)
    position = 0
    stride = 1 << 62
    while True:
        # Takes the axes from the widest stride to the narrowest.
        wider, stride, chosen, weight, elements = stride, 0, 0, 0, 1
        for axis in range(array.ndim - 1, -1, -1):
            if array.shape[axis] > 1 and stride < abs(array.strides[axis]) < wider:
                stride, chosen, weight = abs(array.strides[axis]), axis, elements
            elements *= array.shape[axis]
        if stride == 0:
            return position if offset == 0 else -1
        index, offset = divmod(offset, stride)
        if not 0 <= index < array.shape[chosen]:
            return -1
        is_reversed = array.strides[chosen] < 0
        position += weight * (array.shape[chosen] - 1 - index if is_reversed else index)


def _starts_a_run(target: Any, source: Any, start: int) -> Any:
    """Tell whether nothing reads `target.flat[start]`, or it is the first place of a cycle.

    Walking both ways at once keeps the cost over all places at n log n.
    """
    behind = ahead = start
    while True:
        was_at_start = behind == start
        behind = _place_in(source, target, behind)
        if behind <= start:
            return behind == start or (behind < 0 and was_at_start)
        ahead = _place_in(target, source, ahead)
        if ahead < start:
            return False


def move(target: Any, source: Any) -> None:
    """Copy each element before it is overwritten. The shapes match, and neither repeats a place."""
    first = local.array(1, target.dtype)
    for start in range(target.size):
        if not _starts_a_run(target, source, start):
            continue
        first[0] = source.flat[start]
        place = start
        while (place := _place_in(target, source, place)) not in (-1, start):
            target.flat[place] = source.flat[place]
        target.flat[start] = first[0]


def require_read_in_time(output: Any, operand: Any) -> None:
    """Raise if filling `output` in order would overwrite part of `operand` before its turn."""
    if _may_clobber(output, operand):
        for position in range(output.size):
            if 0 <= _place_in(output, operand, position) < position:
                raise ValueError(
                    "the output overlaps an input, and a kernel cannot copy that input"
                )

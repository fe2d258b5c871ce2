"""The shapes and strides of broadcast and retyped views, by NumPy's rules."""

Extents = tuple[int, ...]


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

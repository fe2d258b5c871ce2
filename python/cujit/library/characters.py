"""Fixed-length bytes and text, as arrays of codes. As in NumPy, trailing zeros are padding."""

from typing import Any


def length(codes: Any) -> int:
    """Count the codes before the padding."""
    count = len(codes)
    while count and codes[count - 1] == 0:
        count -= 1
    return count


def compare(first: Any, second: Any) -> int:
    """Return a number whose sign orders the two."""
    for position in range(max(len(first), len(second))):
        left = first[position] if position < len(first) else 0
        right = second[position] if position < len(second) else 0
        if left != right:
            return left - right
    return 0

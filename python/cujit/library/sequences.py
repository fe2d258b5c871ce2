"""Python's built-in functions over anything that a kernel can iterate."""

from typing import Any


def total(items: Any, start: Any) -> Any:
    """Implement `sum`."""
    result = start
    for item in items:
        result = result + item
    return result


def smallest(items: Any) -> Any:
    """Implement `min` of one argument."""
    if len(items) == 0:
        raise ValueError("min() iterable argument is empty")
    best = items[0]
    for item in items:
        best = min(best, item)
    return best


def largest(items: Any) -> Any:
    """Implement `max` of one argument."""
    if len(items) == 0:
        raise ValueError("max() iterable argument is empty")
    best = items[0]
    for item in items:
        best = max(best, item)
    return best


def any_true(items: Any) -> bool:
    """Implement `any`."""
    for item in items:
        if item:
            return True
    return False


def all_true(items: Any) -> bool:
    """Implement `all`."""
    for item in items:
        if not item:
            return False
    return True


def contains(items: Any, wanted: Any) -> bool:
    """Implement `in`."""
    for item in items:
        if item == wanted:
            return True
    return False


def range_contains(values: range, wanted: Any) -> Any:
    """Implement `in` for a range, without walking it."""
    if values.step > 0:
        is_within = values.start <= wanted < values.stop
    else:
        is_within = values.stop < wanted <= values.start
    return is_within and (wanted - values.start) % values.step == 0

"""Powers whose exponent is known only at run time, and rounding to decimal digits."""

import math
from typing import Any

from cujit.types import float64, int64, uint64

_LARGEST_MULTIPLIED_EXPONENT = 0x10000
_LARGEST_EXACT_POWER_OF_TEN = 22


def _multiplied_out(base: Any, exponent: Any) -> Any:
    result = type(base)(1)
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        base *= base
    return result


def of_integer(base: Any, exponent: Any) -> Any:
    """Raise a 64-bit integer to an integer power, truncating a negative power toward zero."""
    if exponent >= 0:
        return _multiplied_out(base, uint64(exponent))
    # The division is for checked mode, which raises on zero to a negative power.
    if abs(1 // base) != 1 or abs(base) != 1:
        return type(base)(0 if base else int64(1) << 63)
    return base if exponent & 1 else type(base)(1)


def of_float(base: Any, exponent: Any) -> Any:
    """Raise a float to an integer power."""
    if exponent > _LARGEST_MULTIPLIED_EXPONENT or exponent < -_LARGEST_MULTIPLIED_EXPONENT:
        return type(base)(float64(base) ** float64(exponent))
    result = _multiplied_out(base, uint64(abs(exponent)))
    return type(base)(1) / result if exponent < 0 else result


def _nearest(number: float) -> float:
    return math.copysign(round(number), number) if abs(number) < 2.0**52 else number


def round_to_digits(number: float, digits: int) -> float:
    """Round to a count of decimal places, with ties to even."""
    if not math.isfinite(number):
        return number
    if digits < 0:
        unit = 10.0**-digits
        return _nearest(number / unit) * unit if math.isfinite(unit) else 0.0 * number
    exact = 10.0 ** min(digits, _LARGEST_EXACT_POWER_OF_TEN)
    rest = 10.0 ** max(digits - _LARGEST_EXACT_POWER_OF_TEN, 0)
    scaled = number * rest * exact
    return _nearest(scaled) / exact / rest if math.isfinite(scaled) else number

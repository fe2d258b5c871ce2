"""Arithmetic on datetime64 and timedelta64. NumPy's own rules choose the units."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cujit import types
from cujit.cuda.stubs import declare
from cujit.errors import TypingError
from cujit.extending import overload
from cujit.types import float64, int64

_NAT = -(2**63)
_MONTHS = {"Y": 12, "M": 1}
_SECOND = 10**18
_ATTOSECONDS = {
    "W": 604800 * _SECOND,
    "D": 86400 * _SECOND,
    "h": 3600 * _SECOND,
    "m": 60 * _SECOND,
    **{unit: 1000**power for power, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms", "s"))},
}
_DAYS_FROM_MARCH_0_TO_EPOCH = 719468
_MONTHS_IN_400_YEARS = 4800
_DAYS_IN_400_YEARS = 146097

_Time = types.NPDatetime | types.NPTimedelta
_Function = Callable[..., Any]


def is_nat(time: Any) -> Any:
    """Tell whether the value is "not a time"."""
    return time.view(int64) == _NAT


def _first_day(months: int) -> int:
    # With years that start in March, the leap day comes last.
    year, month = divmod(months + 1970 * 12 - 2, 12)
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * month + 2) // 5 - _DAYS_FROM_MARCH_0_TO_EPOCH


def _month_of(days: int) -> int:
    months = days * _MONTHS_IN_400_YEARS // _DAYS_IN_400_YEARS + 1
    while _first_day(months) > days:
        months -= 1
    return months


def _rescaler(source: str, target: str) -> _Function:
    """Return the function that turns a count of one unit into a count of another, rounding down."""
    if not source or not target:
        return lambda count: count
    if (source in _MONTHS) != (target in _MONTHS):
        near, far, cross = ("M", "D", _first_day) if source in _MONTHS else ("D", "M", _month_of)
        before, after = _rescaler(source, near), _rescaler(far, target)
        return lambda count: after(cross(before(count)))
    sizes = _MONTHS if source in _MONTHS else _ATTOSECONDS
    common = math.gcd(sizes[source], sizes[target])
    up, down = sizes[source] // common, sizes[target] // common
    if max(up, down) >= 2**63:
        raise TypingError(f"the units {source} and {target} are too far apart to convert")
    return lambda count: count * up // down


convert = declare("cujit.convert_unit", "Convert a time to the unit of a second one.")


@overload(convert)
def _convert(value: _Time, example: _Time) -> Any:
    units = {value.unit, example.unit} - {""}
    if isinstance(value, types.NPTimedelta) and len({unit in _MONTHS for unit in units}) > 1:
        raise TypingError(f"cannot convert {value} to {example}: months differ in length")
    rescale = _rescaler(value.unit, example.unit)
    result = example
    return lambda value, example: result(_NAT if is_nat(value) else rescale(int64(value)))


def _loop(ufunc: np.ufunc, a: types.Type, b: types.Type) -> list[types.Type] | None:
    """Return the types that NumPy would convert the operands to, and that of its result."""
    try:
        dtypes = ufunc.resolve_dtypes((types.as_dtype(a), types.as_dtype(b), None))
    except (TypeError, OverflowError):
        return None
    return [types.from_dtype(dtype) for dtype in dtypes]


def _between_times(function: _Function, ufunc: np.ufunc, on_counts: _Function, if_nat: Any) -> None:
    @overload(function)
    def choose(a: types.Type, b: types.Type) -> Any:
        loop = _loop(ufunc, a, b) if isinstance(a, _Time) and isinstance(b, _Time) else None
        if loop is None:
            return None
        left, right, result = loop

        def apply(a: Any, b: Any) -> Any:
            if is_nat(a) or is_nat(b):
                return result(if_nat)
            return result(on_counts(int64(left(a)), int64(right(b))))

        return apply


def _remainder(a: int, b: int) -> int:
    return a % b if b else _NAT


def _quotient(a: int, b: int) -> int:
    return a // b if b else 0


_between_times(operator.add, np.add, operator.add, _NAT)
_between_times(operator.sub, np.subtract, operator.sub, _NAT)
_between_times(operator.truediv, np.divide, operator.truediv, math.nan)
_between_times(operator.floordiv, np.floor_divide, _quotient, 0)
_between_times(operator.mod, np.remainder, _remainder, _NAT)
_between_times(operator.eq, np.equal, operator.eq, False)
_between_times(operator.ne, np.not_equal, operator.ne, True)
_between_times(operator.lt, np.less, operator.lt, False)
_between_times(operator.le, np.less_equal, operator.le, False)
_between_times(operator.gt, np.greater, operator.gt, False)
_between_times(operator.ge, np.greater_equal, operator.ge, False)


def _from_count(like: Any, count: Any) -> Any:
    return type(like)(_NAT if is_nat(like) or not math.isfinite(count) else int64(count))


def _scaled(a: Any, b: Any) -> Any:
    return _from_count(a, int64(a) * b)


def _divided(a: Any, b: Any) -> Any:
    if b == 0:
        return type(a)(_NAT)
    if isinstance(b, float):
        return _from_count(a, int64(a) / float64(b))
    magnitude = abs(int64(a)) // abs(int64(b))
    return _from_count(a, magnitude if (int64(a) < 0) == (b < 0) else -magnitude)


def _is_scaling(duration: types.Type, factor: types.Type) -> bool:
    is_real = isinstance(factor, types.Integer | types.Float | types.Boolean)
    return is_real and isinstance(duration, types.NPTimedelta)


@overload(operator.mul)
def _multiply(a: types.Type, b: types.Type) -> Any:
    if _is_scaling(b, a):
        return lambda a, b: _scaled(b, a)
    return _scaled if _is_scaling(a, b) else None


@overload(operator.truediv)
@overload(operator.floordiv)
def _divide(a: types.Type, b: types.Type) -> Any:
    return _divided if _is_scaling(a, b) else None


def _on_duration(function: _Function) -> None:
    # Negating the least int64 wraps, so NaT stays NaT.
    @overload(function)
    def choose(a: types.Type) -> Any:
        is_duration = isinstance(a, types.NPTimedelta)
        return (lambda a: type(a)(function(int64(a)))) if is_duration else None


for _function in (operator.neg, operator.pos, operator.abs, abs):
    _on_duration(_function)

"""Reductions over a whole array by one thread, as methods and as functions of NumPy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cujit import types
from cujit.errors import TypingError
from cujit.extending import overload, overload_method

_Routine = Callable[..., Any]


def _reduction(name: str, *aliases: str) -> Callable[[_Routine], _Routine]:
    def register(routine: _Routine) -> _Routine:
        def choose(a: types.Type) -> Any:
            return routine if isinstance(a, types.Array) else None

        for each in (name, *aliases):
            overload(getattr(np, each))(choose)
        if callable(getattr(np.ndarray, name, None)):
            overload_method(types.Array, name)(choose)
        return routine

    return register


def _counts(x: Any, skips_nan: bool) -> Any:
    return not skips_nan or x == x


def _define_totals(prefix: str, skips_nan: bool) -> None:
    @_reduction(f"{prefix}sum")
    def total(a: Any) -> Any:
        result = a.dtype(0) + a.dtype(0)
        for x in a.flat:
            if _counts(x, skips_nan):
                result += x
        return result

    @_reduction(f"{prefix}prod")
    def product(a: Any) -> Any:
        result = a.dtype(1) * a.dtype(1)
        for x in a.flat:
            if _counts(x, skips_nan):
                result *= x
        return result

    @_reduction(f"{prefix}mean")
    def mean(a: Any) -> Any:
        result, count = 0.0, 0
        for x in a.flat:
            if _counts(x, skips_nan):
                result += x
                count += 1
        return result / count if count else result * math.nan

    @_reduction(f"{prefix}var")
    def variance(a: Any) -> Any:
        centre = mean(a)
        result, count = 0.0, 0
        for x in a.flat:
            if _counts(x, skips_nan):
                result += (x - centre).real ** 2 + (x - centre).imag ** 2
                count += 1
        return result / count if count else math.nan

    @_reduction(f"{prefix}std")
    def deviation(a: Any) -> Any:
        return math.sqrt(variance(a))


def _define_extreme(name: str, keep: np.ufunc, *aliases: str) -> None:
    @_reduction(name, *aliases)
    def extreme(a: Any) -> Any:
        if a.size == 0:
            raise ValueError("an empty array has no least or greatest element")
        best = a.flat[0]
        for x in a.flat:
            best = keep(best, x)
        return best


def _define_position(name: str, beats: np.ufunc) -> None:
    @_reduction(name)
    def position_of_extreme(a: Any) -> Any:
        if a.size == 0:
            raise ValueError("an empty array has no least or greatest element")
        best, found = a.flat[0], 0
        for position, x in enumerate(a.flat):
            if x != x:
                return position
            if beats(x, best):
                best, found = x, position
        return found


_define_totals("", skips_nan=False)
_define_totals("nan", skips_nan=True)
_define_extreme("min", np.minimum, "amin")
_define_extreme("max", np.maximum, "amax")
_define_extreme("nanmin", np.fmin)
_define_extreme("nanmax", np.fmax)
_define_position("argmin", np.less)
_define_position("argmax", np.greater)
_reduction("ndim")(lambda a: a.ndim)
_reduction("shape")(lambda a: a.shape)
_reduction("size")(lambda a: a.size)
_reduction("any")(lambda a: any(a.flat))
_reduction("all")(lambda a: all(a.flat))


@_reduction("count_nonzero")
def _count_nonzero(a: Any) -> int:
    count = 0
    for x in a.flat:
        count += bool(x)
    return count


def _inner_product(a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError("dot() needs arrays of one length")
    result = a.dtype(0) * b.dtype(0)
    for position in range(len(a)):
        result += a[position] * b[position]
    return result


@overload(np.dot)
@overload_method(types.Array, "dot")
def _dot(a: types.Type, b: types.Type) -> Any:
    are_vectors = all(isinstance(each, types.Array) and each.ndim == 1 for each in (a, b))
    return _inner_product if are_vectors else None


def _length(x: Any) -> Any:
    total = abs(x.dtype(0)) * abs(x.dtype(0))
    for each in x.flat:
        total += each.real * each.real + each.imag * each.imag
    return math.sqrt(total)


@overload(np.linalg.norm)
def _norm(x: types.Type) -> Any:
    return _length if isinstance(x, types.Array) else None


def _insertion_point(a: Any, v: Any, side: str = "left") -> int:
    if side != "left" and side != "right":
        raise ValueError("side must be 'left' or 'right'")
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) >> 1
        x = a[middle]
        # NaNs sort last.
        if (x < v or (v != v and x == x)) if side == "left" else (x <= v or v != v):
            low = middle + 1
        else:
            high = middle
    return low


@overload(np.searchsorted)
@overload_method(types.Array, "searchsorted")
def _searchsorted(a: types.Type, v: types.Type, side: Any = None) -> Any:
    is_vector = isinstance(a, types.Array) and a.ndim == 1
    return _insertion_point if is_vector and not isinstance(v, types.Array) else None


def _on_scalars(function: Any, routine: _Routine) -> None:
    @overload(function)
    def choose(*operands: types.Type) -> Any:
        are_scalars = all(isinstance(each, types.Number | types.Boolean) for each in operands)
        return routine if are_scalars else None


def _rounded(x: Any, decimals: int = 0) -> Any:
    return type(x)(round(x, decimals)) if decimals or isinstance(x, float) else x


_on_scalars(np.clip, lambda x, low, high: np.minimum(np.maximum(x, low), high))
_on_scalars(np.where, lambda condition, x, y: x if condition else y)
_on_scalars(np.real, lambda x: x.real)
_on_scalars(np.imag, lambda x: x.imag)
_on_scalars(np.angle, lambda x: math.atan2(x.imag, x.real))
_on_scalars(np.round, _rounded)
_on_scalars(np.around, _rounded)


def _refuse_allocation(*operands: types.Type, **keywords: types.Type) -> None:
    raise TypingError(
        "a kernel cannot allocate an array at run time; use cuda.local.array(shape, dtype) with a "
        "constant shape, or pass an array in"
    )


for _name in "array arange copy empty empty_like full linspace ones zeros zeros_like".split():
    overload(getattr(np, _name))(_refuse_allocation)
for _name in ("astype", "copy", "flatten"):
    overload_method(types.Array, _name)(_refuse_allocation)

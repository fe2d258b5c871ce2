"""The functions of `math` that are about whole numbers or tolerances."""

import math
from typing import Any

from cujit import types
from cujit.extending import overload
from cujit.types import int64, uint64


def _magnitude(x: Any) -> Any:
    return uint64(0) - uint64(x) if x < 0 else uint64(x)


def greatest_common_divisor(a: Any, b: Any) -> Any:
    """Implement `gcd`, as a uint64 if both are unsigned and otherwise an int64."""
    larger, smaller = _magnitude(a), _magnitude(b)
    while smaller:
        larger, smaller = smaller, larger % smaller
    return type(a + b)(larger)


def least_common_multiple(a: Any, b: Any) -> Any:
    """Implement `lcm`, with the types of `gcd`."""
    divisor = uint64(greatest_common_divisor(a, b))
    return type(a + b)(_magnitude(a) // divisor * _magnitude(b) if divisor else divisor)


def _square_root(n: Any) -> Any:
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int64(math.sqrt(n))
    # Rounding to a float can only have made it too large, and only by one.
    return root - 1 if root and root > uint64(n) // uint64(root) else root


def _is_close(a: Any, b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    difference = abs(float(a) - float(b))
    tolerance = max(rel_tol * max(abs(float(a)), abs(float(b))), abs_tol)
    return a == b or (math.isfinite(difference) and difference <= tolerance)


def _are_integers(*operands: types.Type) -> bool:
    return all(isinstance(each, types.Integer | types.Boolean) for each in operands)


@overload(math.gcd)
def _gcd(a: types.Type, b: types.Type) -> Any:
    return greatest_common_divisor if _are_integers(a, b) else None


@overload(math.lcm)
def _lcm(a: types.Type, b: types.Type) -> Any:
    return least_common_multiple if _are_integers(a, b) else None


@overload(math.isqrt)
def _isqrt(n: types.Type) -> Any:
    return _square_root if _are_integers(n) else None


@overload(math.isclose)
def _isclose(a: types.Type, b: types.Type, *, rel_tol: Any = None, abs_tol: Any = None) -> Any:
    return _is_close

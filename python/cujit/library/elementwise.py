"""What each NumPy ufunc does to one element.

The operands arrive in the types of the ufunc's loop, and the result is converted afterwards, so a
routine may compute in a wider type.
"""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cujit.cuda.intrinsics import cbrt, popc
from cujit.cuda.stubs import declare
from cujit.library.integers import greatest_common_divisor, least_common_multiple
from cujit.types import int64, uint64

_Routine = Callable[..., Any]

_LOG_2 = math.log(2)
_rint = declare("cujit.rint", "Round to a whole number, with ties to even.")

ROUTINES: dict[np.ufunc, dict[str, _Routine]] = {}
"""For each ufunc, the routine for each `dtype.kind` of its first operand."""


def _define(ufuncs: str, kinds: str, routine: _Routine) -> None:
    for name in ufuncs.split():
        ROUTINES.setdefault(getattr(np, name), {}).update(dict.fromkeys(kinds, routine))


def _implements(ufuncs: str, kinds: str) -> Callable[[_Routine], _Routine]:
    def define(routine: _Routine) -> _Routine:
        _define(ufuncs, kinds, routine)
        return routine

    return define


def is_unordered(x: Any) -> Any:
    """Tell whether the value is a NaN or a NaT, or has one for a part."""
    return x != x


def _ordered(compare: _Routine) -> _Routine:
    """NumPy orders complex numbers by their real parts, and then by their imaginary ones."""

    def routine(a: Any, b: Any) -> Any:
        if is_unordered(a) or is_unordered(b):
            return False
        return compare(a.imag, b.imag) if a.real == b.real else compare(a.real, b.real)

    return routine


def _define_extreme(propagating: str, ignoring: str, kinds: str, keeps_first: _Routine) -> None:
    _define(propagating, kinds, lambda a, b: a if is_unordered(a) or keeps_first(a, b) else b)
    _define(ignoring, kinds, lambda a, b: a if is_unordered(b) or keeps_first(a, b) else b)


_ALL = "biufcmM"
_REAL = "biuf"
_WHOLE = "biu"

_FOR_EVERY_KIND: dict[str, _Routine] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "divmod": divmod,
    "power float_power": operator.pow,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute fabs": abs,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "logical_not": operator.not_,
    "logical_and": lambda a, b: bool(a) & bool(b),
    "logical_or": lambda a, b: bool(a) | bool(b),
    "logical_xor": lambda a, b: bool(a) ^ bool(b),
    "conjugate": lambda x: x.conjugate(),
    "square": lambda x: x * x,
    "isnan isnat": is_unordered,
}
for _name, _routine in _FOR_EVERY_KIND.items():
    _define(_name, _ALL, _routine)

for _name, _routine in {
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}.items():
    _define(_name, _ALL, _routine)
    _define(_name, "c", _ordered(_routine))

_define_extreme("maximum", "fmax", _ALL, operator.ge)
_define_extreme("minimum", "fmin", _ALL, operator.le)
_define_extreme("maximum", "fmax", "c", _ordered(operator.ge))
_define_extreme("minimum", "fmin", "c", _ordered(operator.le))

for _name in "sin cos tan sinh cosh tanh exp log log10 sqrt isinf isfinite".split():
    _define(_name, _REAL, getattr(math, _name))
    _define(_name, "c", getattr(cmath, _name))
for _name in "sin cos tan sinh cosh tanh".split():
    _define(f"arc{_name}", "f", getattr(math, f"a{_name}"))
    _define(f"arc{_name}", "c", getattr(cmath, f"a{_name}"))
for _name in "exp2 expm1 log2 log1p floor ceil trunc hypot copysign fmod nextafter".split():
    _define(_name, "f", getattr(math, _name))
for _name in "frexp modf ldexp".split():
    _define(_name, "f", getattr(math, _name))

_define("floor ceil trunc", _WHOLE, lambda x: x)
_define("arctan2", "f", math.atan2)
_define("deg2rad radians", "f", math.radians)
_define("rad2deg degrees", "f", math.degrees)
_define("cbrt", "f", cbrt)
_define("rint", "f", _rint)
_define("gcd", _WHOLE, greatest_common_divisor)
_define("lcm", _WHOLE, least_common_multiple)
_define("bitwise_count", _WHOLE, lambda x: popc(abs(x)))
_define("signbit", "f", lambda x: math.copysign(type(x)(1), x) < 0)
_define("reciprocal", "fc", lambda x: type(x)(1) / x)
_define("reciprocal", _WHOLE, lambda x: x if abs(x) == 1 else type(x)(0))
_define("sign", _REAL, lambda x: x if is_unordered(x) else type(x)((x > 0) - (x < 0)))
_define("sign", "m", lambda x: (int64(x) > 0) - (int64(x) < 0))
_define("isinf", "mM", lambda x: False)
_define("isfinite", "mM", lambda x: not is_unordered(x))
_define("rint", "c", lambda z: complex(_rint(z.real), _rint(z.imag)))
_define("exp2", "c", lambda z: cmath.exp(z * _LOG_2))
_define("log2", "c", lambda z: complex(cmath.log(z).real / _LOG_2, cmath.phase(z) / _LOG_2))
_define("log1p", "c", lambda z: cmath.log(complex(z.real + 1, z.imag)))


@_implements("expm1", "c")
def _complex_expm1(z: Any) -> Any:
    real = math.expm1(z.real) * math.cos(z.imag) - 2 * math.sin(z.imag / 2) ** 2
    return complex(real, math.exp(z.real) * math.sin(z.imag))


@_implements("sign", "c")
def _complex_sign(z: Any) -> Any:
    if math.isinf(z.real) != math.isinf(z.imag):
        is_along = math.isinf(z.real)
        unit = math.copysign(1, z.real if is_along else z.imag)
        return complex(unit, 0) if is_along else complex(0, unit)
    return complex(z.real / abs(z), z.imag / abs(z)) if z else z


@_implements("fmod", _WHOLE)
def _truncated_remainder(a: Any, b: Any) -> Any:
    remainder = a % b
    return remainder - b if remainder and (remainder < 0) != (a < 0) else remainder


@_implements("power", "i")
def _signed_power(a: Any, b: Any) -> Any:
    if b < 0:
        raise ValueError("integers to negative integer powers are not allowed")
    return a ** uint64(b)


@_implements("heaviside", "f")
def _heaviside(x: Any, at_zero: Any) -> Any:
    return at_zero if x == 0 else x if is_unordered(x) else type(x)(x > 0)


@_implements("spacing", "f")
def _spacing(x: Any) -> Any:
    return math.nextafter(x, type(x)(-math.inf if x < 0 else math.inf)) - x


@_implements("logaddexp", "f")
def _log_add_exp(a: Any, b: Any) -> Any:
    return a + type(a)(_LOG_2) if a == b else max(a, b) + math.log1p(math.exp(-abs(a - b)))


@_implements("logaddexp2", "f")
def _log_add_exp2(a: Any, b: Any) -> Any:
    if a == b:
        return a + type(a)(1)
    return max(a, b) + math.log1p(math.exp2(-abs(a - b))) / type(a)(_LOG_2)

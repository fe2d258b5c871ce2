"""Numbers that follow docs/language.md under CPython's operators. They share no code with cujit."""

import contextvars
import math
import operator
from fractions import Fraction

import numpy as np

is_checked = contextvars.ContextVar("is_checked", default=False)


class Type:
    """A scalar type. Calling it converts."""

    def __init__(self, name):
        self.name, self.dtype = name, np.dtype("bool" if name == "boolean" else name)
        self.bits = 8 * self.dtype.itemsize
        self.is_unsigned = self.dtype.kind == "u"
        self.is_float = self.dtype.kind == "f"
        self.is_complex = self.dtype.kind == "c"
        self.is_integral = self.dtype.kind in "biu"

    def __call__(self, number):
        number = lift(number)
        if number.type is self:
            return number
        if self is boolean:
            return Number(self, bool(number))
        if self.is_complex:
            part = float32 if self is complex64 else float64
            return Complex(part(number.real), part(number.imag))
        if self.is_float:
            return Number(self, self.round(number.value))
        return self.wrap(number.value if number.type.is_integral else self._saturate(number))

    def wrap(self, integer):
        offset = 0 if self.is_unsigned else 1 << self.bits - 1
        return Number(self, (integer + offset) % (1 << self.bits) - offset)

    def round(self, exact):
        """Round an int, a float or a Fraction, once."""
        try:
            nearest = float(exact)
        except OverflowError:
            return math.inf if exact > 0 else -math.inf
        if self is float64 or not math.isfinite(nearest):
            return nearest
        # Rounding to odd first makes the second rounding the only one that counts.
        if nearest != exact and np.float64(nearest).view(np.int64) % 2 == 0:
            nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
        return float(np.float32(nearest))

    def _saturate(self, number):
        bits = max(self.bits, 32)
        if math.isnan(number.value):  # As PTX's cvt.
            return 1 << bits - 1 if 64 in (bits, number.type.bits) else 0
        low = 0 if self.is_unsigned else -(1 << bits - 1)
        return int(min(max(number.value, low), low + (1 << bits) - 1))


INTEGERS = [Type(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
int8, int16, int32, int64, uint8, uint16, uint32, uint64 = INTEGERS
OTHERS = [Type(name) for name in ("boolean", "float32", "float64", "complex64", "complex128")]
boolean, float32, float64, complex64, complex128 = OTHERS
TYPES = {kind.dtype: kind for kind in INTEGERS + OTHERS}


def lift(value):
    """Give a Python or NumPy scalar its type in a kernel."""
    if isinstance(value, (Number, Complex)):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return Number(uint64 if value >= 2**63 else int64, int(value))
    value = np.asarray(value)[()]
    if value.dtype.kind == "c":
        return Complex(lift(value.real), lift(value.imag))
    return Number(TYPES[value.dtype], value.item())


def arithmetic_type(a, b):
    if a.is_integral and b.is_integral:
        return uint64 if a.is_unsigned and b.is_unsigned else int64
    is_single = {a, b} <= {boolean, int8, uint8, int16, float32, complex64}
    if a.is_complex or b.is_complex:
        return complex64 if is_single else complex128
    return float32 if is_single else float64


def joined_type(a, b):
    """The type that holds both. uint64 with a signed type has none, and stays exact instead."""
    if a.is_integral and b.is_integral:
        kind = TYPES[np.promote_types(a.dtype, b.dtype)]
        return kind if kind.is_integral else None
    return TYPES[np.promote_types(a.dtype, b.dtype)]


def _binary(compute):
    """Make a method and its reflection from a function of two lifted operands."""
    return (lambda a, b: compute(a, lift(b))), (lambda b, a: compute(lift(a), b))


def _promoted(a, b):
    kind = arithmetic_type(a.type, b.type)
    return kind, kind(a), kind(b)


def _fused(kind, x, y, addend):
    if not (math.isfinite(x) and math.isfinite(y)):
        return Number(kind, x * y + addend)
    if not math.isfinite(addend):
        return Number(kind, addend)
    exact = Fraction(x) * Fraction(y) + Fraction(addend)
    return Number(kind, kind.round(exact) if exact else x * y + addend)


def _sum(a, b, sign):
    kind, a, b = _promoted(a, b)
    if kind.is_complex:
        return Complex(_sum(a.real, b.real, sign), _sum(a.imag, b.imag, sign))
    if kind.is_integral:
        return kind.wrap(a.value + sign * b.value)
    if a.factors:
        return _fused(kind, *a.factors, sign * b.value)
    if b.factors:
        return _fused(kind, sign * b.factors[0], b.factors[1], a.value)
    return Number(kind, kind.round(a.value + sign * b.value))


def _product(a, b):
    kind, a, b = _promoted(a, b)
    if kind.is_complex:
        return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
    if kind.is_integral:
        return kind.wrap(a.value * b.value)
    return Number(kind, kind.round(a.value * b.value), (a.value, b.value))


def _divide(compute, a, b):
    if is_checked.get() and not b:
        raise ZeroDivisionError
    kind, a, b = _promoted(a, b)
    if kind.is_integral:
        return kind.wrap(compute(a.value, b.value) if b else 0)
    return lift(compute(kind.dtype.type(a.value), kind.dtype.type(b.value)))


def _ratio(a, b):
    if a.type.is_integral and b.type.is_integral:
        a, b = float64(a), float64(b)
    return _divide(operator.truediv, a, b)


def _power(base, exponent):
    """Integers to any power that is not negative, and floats to the second or third."""
    if base.type.is_float:
        return base * base if exponent.value == 2 else base * (base * base)
    kind, base, exponent = _promoted(base, exponent)
    return kind.wrap(pow(base.value, exponent.value, 2**64))


def _bitwise(compute, a, b):
    if a.type is b.type is boolean:
        return Number(boolean, compute(a.value, b.value))
    kind, a, b = _promoted(a, b)
    return kind.wrap(compute(a.value, b.value))


def _shift(compute, a, count):
    return a.widened().type.wrap(compute(a.value, count.value if 0 <= count.value < 64 else 64))


def _comparison(compute):
    def compare(a, b):
        if b is None:
            return NotImplemented
        b = lift(b)
        if a.type.is_float or b.type.is_float:
            a, b = float64(a), float64(b)
        return Number(boolean, compute(a.value, b.value))

    return compare


class Arithmetic:
    __add__, __radd__ = _binary(lambda a, b: _sum(a, b, 1))
    __sub__, __rsub__ = _binary(lambda a, b: _sum(a, b, -1))
    __mul__, __rmul__ = _binary(_product)


class Number(Arithmetic):
    """A bool, an integer or a float. A product keeps its factors, for an addition to fuse with."""

    def __init__(self, kind, value, factors=None):
        self.type, self.value, self.factors = kind, value, factors

    __truediv__, __rtruediv__ = _binary(_ratio)
    __floordiv__, __rfloordiv__ = _binary(lambda a, b: _divide(operator.floordiv, a, b))
    __mod__, __rmod__ = _binary(lambda a, b: _divide(operator.mod, a, b))
    __divmod__, __rdivmod__ = _binary(lambda a, b: (a // b, a % b))
    __pow__, __rpow__ = _binary(_power)
    __and__, __rand__ = _binary(lambda a, b: _bitwise(operator.and_, a, b))
    __or__, __ror__ = _binary(lambda a, b: _bitwise(operator.or_, a, b))
    __xor__, __rxor__ = _binary(lambda a, b: _bitwise(operator.xor, a, b))
    __lshift__, __rlshift__ = _binary(lambda a, b: _shift(operator.lshift, a, b))
    __rshift__, __rrshift__ = _binary(lambda a, b: _shift(operator.rshift, a, b))
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    real = property(lambda self: self)
    imag = property(lambda self: self.type(0))

    def __bool__(self):
        return bool(self.value)

    def __index__(self):
        return int(self.value)

    def view(self, kind):
        return lift(self.type.dtype.type(self.value).view(kind.dtype))

    def widened(self):
        return (uint64 if self.type.is_unsigned else int64)(self)

    def __neg__(self):
        if self.type.is_float:
            return Number(self.type, -self.value)
        return (int64 if self.type is boolean else self.type).wrap(-self.value).widened()

    def __invert__(self):
        if self.type is boolean:
            return Number(boolean, not self.value)
        return self.type.wrap(~self.value).widened()

    def __abs__(self):
        if self.type is boolean:
            return self
        magnitude = abs(self.value)
        return Number(self.type, magnitude) if self.type.is_float else self.type.wrap(magnitude)

    def __round__(self):
        return int64(lift(np.rint(self.value))) if self.type.is_float else self


class Complex(Arithmetic):
    factors = None

    def __init__(self, real, imag):
        self.real, self.imag = real, imag
        self.type = complex64 if real.type is float32 else complex128
        self.value = complex(real.value, imag.value)

    def conjugate(self):
        return Complex(self.real, -self.imag)


def extreme(choose, *items):
    """`min` or `max`. It ignores a NaN, and puts -0.0 below 0.0."""
    best, *others = items[0] if len(items) == 1 else items
    for other in others:
        kind = joined_type(best.type, other.type)
        values = [kind(best).value, kind(other).value]
        values = [value for value in values if value == value] or values
        best = Number(kind, choose(values, key=lambda value: (value, math.copysign(1, value))))
    return best

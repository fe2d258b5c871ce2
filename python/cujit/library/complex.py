"""Complex arithmetic and `cmath`. Infinities, NaNs and signed zeros follow Annex G of C99.

`divide`, `exp`, `rect`, `phase` and `polar` keep the precision of their operands, so they hold no
float literals. The others are given complex128. The inverse functions use Kahan's formulas, from
"Branch cuts for complex elementary functions".
"""

import math

import numpy as np

_HUGE = 1e150
_TINY = 1e-150
_LOG_2 = math.log(2)
_LOG_10 = math.log(10)
_LARGEST_MULTIPLIED_EXPONENT = 100
_TANH_IS_ONE = 350
_TWO = np.int8(2)


def isnan(z: complex) -> bool:
    """Implement `cmath.isnan`."""
    return math.isnan(z.real) | math.isnan(z.imag)


def isinf(z: complex) -> bool:
    """Implement `cmath.isinf`."""
    return math.isinf(z.real) | math.isinf(z.imag)


def isfinite(z: complex) -> bool:
    """Implement `cmath.isfinite`."""
    return math.isfinite(z.real) & math.isfinite(z.imag)


def _unfused(x: float, y: float) -> float:
    """Multiply in a function apart, which is never fused with a sum, so that `z / z` is 1."""
    return x * y


def divide(a: complex, b: complex) -> complex:
    """Divide by Smith's method, which avoids overflow. A zero divisor gives what NumPy gives."""
    if abs(b.real) >= abs(b.imag):
        if b.real == 0:
            return complex(a.real / abs(b.real), a.imag / abs(b.real))
        ratio = b.imag / b.real
        scale = b.real + _unfused(b.imag, ratio)
        real, imaginary = a.real + _unfused(a.imag, ratio), a.imag - _unfused(a.real, ratio)
    else:
        ratio = b.real / b.imag
        scale = _unfused(b.real, ratio) + b.imag
        real, imaginary = _unfused(a.real, ratio) + a.imag, _unfused(a.imag, ratio) - a.real
    return complex(real / scale, imaginary / scale)


def power(base: complex, exponent: complex) -> complex:
    """Implement `**`. A small whole exponent is multiplied out, as Python does."""
    count = abs(exponent.real)
    if exponent.imag == 0 and count <= _LARGEST_MULTIPLIED_EXPONENT and count == math.floor(count):
        result = 1 + 0j
        remaining = int(count)
        while remaining:
            if remaining & 1:
                result *= base
            remaining >>= 1
            base *= base
        return result if exponent.real >= 0 else 1 / result
    if base == 0:
        return 0j if exponent.real > 0 else complex(math.nan, math.nan)
    length, angle = polar(base)
    size = math.pow(length, exponent.real)
    turn = angle * exponent.real
    if exponent.imag != 0:
        size /= math.exp(angle * exponent.imag)
        turn += exponent.imag * math.log(length)
    return complex(size * math.cos(turn), size * math.sin(turn))


def phase(z: complex) -> float:
    """Implement `cmath.phase`."""
    return math.atan2(z.imag, z.real)


def polar(z: complex) -> tuple[float, float]:
    """Implement `cmath.polar`."""
    return abs(z), phase(z)


def rect(r: float, phi: float) -> complex:
    """Implement `cmath.rect`."""
    if phi == 0:
        return complex(r, phi if r > 0 or math.isnan(r) else phi * math.copysign(type(r)(1), r))
    if not math.isfinite(phi) and (r == 0 or math.isinf(r)):
        return complex(abs(r), abs(r) - abs(r))
    return complex(r * math.cos(phi), r * math.sin(phi))


def exp(z: complex) -> complex:
    """Implement `cmath.exp`."""
    size = math.exp(z.real)
    if math.isfinite(size) and math.isfinite(z.imag):
        return complex(size * math.cos(z.imag), size * math.sin(z.imag))
    if z.imag == 0:
        return complex(size, z.imag)
    if math.isinf(z.real) and not math.isfinite(z.imag):
        return complex(size, size - size)
    # The size alone overflows, but a part may not.
    root = math.exp(z.real / _TWO)
    return complex(root * math.cos(z.imag) * root, root * math.sin(z.imag) * root)


def sqrt(z: complex) -> complex:
    """Implement `cmath.sqrt`."""
    x, y = abs(z.real), abs(z.imag)
    if math.isinf(y):
        return complex(y, z.imag)
    if z == 0:
        return complex(0.0, z.imag)
    if math.isinf(x):
        larger = x
    else:
        scale = 0.25 if max(x, y) > _HUGE else 2.0**54 if max(x, y) < _TINY else 1.0
        square = scale * scale
        larger = math.sqrt((x * square + math.hypot(x * square, y * square)) / 2) / scale
    smaller = y / (2 * larger)
    if z.real >= 0:
        return complex(larger, math.copysign(smaller, z.imag))
    return complex(smaller, math.copysign(larger, z.imag))


def _log_of_length(z: complex) -> float:
    x, y = abs(z.real), abs(z.imag)
    length = math.hypot(x, y)
    if 0.71 < length < 1.73:
        return math.log1p((max(x, y) - 1) * (max(x, y) + 1) + min(x, y) ** 2) / 2
    shift = -1 if length > _HUGE else 54 if length < _TINY else 0
    return math.log(math.hypot(math.ldexp(x, shift), math.ldexp(y, shift))) - shift * _LOG_2


def log(z: complex) -> complex:
    """Implement `cmath.log`."""
    return complex(_log_of_length(z), phase(z))


def log10(z: complex) -> complex:
    """Implement `cmath.log10`."""
    return complex(_log_of_length(z) / _LOG_10, phase(z) / _LOG_10)


def log_to_base(z: complex, base: complex) -> complex:
    """Implement `cmath.log` with two arguments."""
    return divide(log(z), log(base))


def _times_i(z: complex) -> complex:
    return complex(-z.imag, z.real)


def _over_i(z: complex) -> complex:
    return complex(z.imag, -z.real)


def _scaled_turn(real_size: float, imaginary_size: float, z: complex) -> complex:
    """Multiply cos(z.imag) and sin(z.imag) by sinh or cosh of z.real, which may have overflowed."""
    if math.isinf(real_size):
        if math.isinf(z.real) and not math.isfinite(z.imag):
            return complex(math.inf, math.nan)
        half = exp(complex(abs(z.real) - 1, z.imag))
        real_factor = math.copysign(math.e / 2, real_size)
        return complex(
            half.real * real_factor, half.imag * math.copysign(math.e / 2, imaginary_size)
        )
    real = (
        real_size if real_size == 0 and not math.isfinite(z.imag) else real_size * math.cos(z.imag)
    )
    if z.imag == 0:
        return complex(real, z.imag * math.copysign(1.0, imaginary_size))
    if imaginary_size == 0 and not math.isfinite(z.imag):
        return complex(real, 0.0)
    return complex(real, imaginary_size * math.sin(z.imag))


def sinh(z: complex) -> complex:
    """Implement `cmath.sinh`."""
    return _scaled_turn(math.sinh(z.real), math.cosh(z.real), z)


def cosh(z: complex) -> complex:
    """Implement `cmath.cosh`."""
    return _scaled_turn(math.cosh(z.real), math.sinh(z.real), z)


def tanh(z: complex) -> complex:
    """Implement `cmath.tanh`."""
    x, y = z.real, z.imag
    if y == 0:
        return complex(math.tanh(x), y)
    if math.isinf(x) and not math.isfinite(y):
        return complex(math.copysign(1.0, x), 0.0)
    if abs(x) > _TANH_IS_ONE and math.isfinite(y):
        return complex(math.copysign(1.0, x), 4 * math.sin(y) * math.cos(y) * math.exp(-2 * abs(x)))
    along, across, sech = math.tanh(x), math.tan(y), 1 / math.cosh(x)
    scale = 1 + (along * across) ** 2
    return complex(along * (1 + across * across) / scale, across / scale * sech * sech)


def sin(z: complex) -> complex:
    """Implement `cmath.sin`."""
    return _over_i(sinh(_times_i(z)))


def cos(z: complex) -> complex:
    """Implement `cmath.cos`."""
    return cosh(_times_i(z))


def tan(z: complex) -> complex:
    """Implement `cmath.tan`."""
    return _over_i(tanh(_times_i(z)))


def _is_huge(z: complex) -> bool:
    return abs(z.real) > _HUGE or abs(z.imag) > _HUGE


def acos(z: complex) -> complex:
    """Implement `cmath.acos`."""
    x, y = z.real, z.imag
    if _is_huge(z):
        return complex(math.atan2(abs(y), x), -math.copysign(_log_of_length(z) + _LOG_2, y))
    if x == 0 and math.isnan(y):
        return complex(math.pi / 2, y)
    below, above = sqrt(complex(1 - x, -y)), sqrt(complex(1 + x, y))
    height = math.asinh(above.real * below.imag - above.imag * below.real)
    return complex(2 * math.atan2(below.real, above.real), height)


def acosh(z: complex) -> complex:
    """Implement `cmath.acosh`."""
    turned = acos(z)
    return complex(abs(turned.imag), math.copysign(turned.real, z.imag))


def asinh(z: complex) -> complex:
    """Implement `cmath.asinh`."""
    x, y = z.real, z.imag
    if _is_huge(z):
        return complex(math.copysign(_log_of_length(z) + _LOG_2, x), math.atan2(y, abs(x)))
    if y == 0:
        return complex(math.asinh(x), y)
    above, below = sqrt(complex(1 + y, -x)), sqrt(complex(1 - y, x))
    width = math.asinh(above.real * below.imag - below.real * above.imag)
    return complex(width, math.atan2(y, above.real * below.real - above.imag * below.imag))


def atanh(z: complex) -> complex:
    """Implement `cmath.atanh`."""
    x, y = abs(z.real), abs(z.imag)
    if _is_huge(z):
        half = math.hypot(x / 2, y / 2)
        real = 0.0 if math.isinf(half) else x / 4 / half / half
        imaginary = math.pi / 2 if math.isinf(y) or not isnan(z) else math.nan
    elif x == 0:
        real, imaginary = 0.0, math.atan(y)
    elif x == 1 and y < _TINY:
        real, imaginary = (_LOG_2 - math.log(y)) / 2, math.pi / 4 if y else 0.0
    else:
        real = math.log1p(4 * x / ((1 - x) ** 2 + y * y)) / 4
        imaginary = math.atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2
    return complex(math.copysign(real, z.real), math.copysign(imaginary, z.imag))


def asin(z: complex) -> complex:
    """Implement `cmath.asin`."""
    return _over_i(asinh(_times_i(z)))


def atan(z: complex) -> complex:
    """Implement `cmath.atan`."""
    return _over_i(atanh(_times_i(z)))

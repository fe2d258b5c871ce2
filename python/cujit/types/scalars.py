"""The classes of numbers, times, text and vectors."""

# A class's docstring describes its constructor.
# ruff: noqa: D102

from __future__ import annotations

from typing import Any, Self, cast

from cujit import _core
from cujit.types.base import Type, element_of, from_handle, type_named


class NoneType(Type):
    """The type of None, and the result of a kernel."""


class Boolean(Type):
    """True or False."""


class Number(Type):
    """An integer, float or complex type."""

    @property
    def bitwidth(self) -> int:
        """The size in bits."""
        return self._handle.bits


class Integer(Number):
    """A signed or unsigned integer."""

    @classmethod
    def from_bitwidth(cls, bitwidth: int, signed: bool = True) -> Integer:
        """Return the integer type of this size."""
        return Integer._from_dtype(f"{'' if signed else 'u'}int{bitwidth}")

    @property
    def signed(self) -> bool:
        """Whether it holds negative numbers."""
        return self._handle.signed

    @property
    def minval(self) -> int:
        """The least value."""
        return -(1 << (self.bitwidth - 1)) if self.signed else 0

    @property
    def maxval(self) -> int:
        """The greatest value."""
        return (1 << (self.bitwidth - self.signed)) - 1


class Float(Number):
    """An IEEE float of 16, 32 or 64 bits."""


class BFloat(Number):
    """bfloat16: float32's range with 8 bits of precision."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type_named, (self.name,)


class Complex(Number):
    """A pair of floats."""

    @property
    def underlying_float(self) -> Type:
        """The type of each part."""
        return element_of(self)


class _Time(Type):
    @property
    def unit(self) -> str:
        """NumPy's code for the unit, such as "ms"; empty if there is none."""
        return self._handle.tag


class NPDatetime(_Time):
    """NumPy's datetime64."""

    def __new__(cls, unit: str) -> Self:
        return cls._from_dtype(f"M8[{unit}]" if unit else "M8")


class NPTimedelta(_Time):
    """NumPy's timedelta64."""

    def __new__(cls, unit: str) -> Self:
        return cls._from_dtype(f"m8[{unit}]" if unit else "m8")


class _Counted(Type):
    @property
    def count(self) -> int:
        """How many items it holds."""
        return self._handle.count


class CharSeq(_Counted):
    """NumPy's fixed-length bytes, "S"."""

    def __new__(cls, count: int) -> Self:
        return cls._from_dtype(f"S{count:d}")


class UnicodeCharSeq(_Counted):
    """NumPy's fixed-length text, "U"."""

    def __new__(cls, count: int) -> Self:
        return cls._from_dtype(f"U{count:d}")


class UnicodeType(Type):
    """One of several string constants."""


class Vector(_Counted):
    """One to four numbers, read as `x`, `y`, `z` and `w`. In a kernel, call it to make one."""

    def __new__(cls, base_type: object, count: int) -> Self:
        if not 1 <= count <= 4:
            raise ValueError(f"a vector has 1 to 4 elements, not {count}")
        return cast(Self, from_handle(_core.Type.vector(type_named(base_type), count)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vector, (self.base_type, self.count)

    @property
    def base_type(self) -> Type:
        """The type of the elements."""
        return element_of(self)

    @property
    def _cujit_builtin(self) -> str:
        return f"cuda.{self.name}"

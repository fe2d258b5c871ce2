"""The classes of types whose values are known while compiling."""

# A class's docstring describes its constructor.
# ruff: noqa: D102

from typing import Any, Self, cast

import numpy as np

from cujit import _core
from cujit.types.base import Type, element_of, from_handle, type_named
from cujit.types.scalars import Integer


def _type_of_members(enumeration: Any) -> Type:
    return from_handle(_core.type_of(next(iter(enumeration))))


class EnumMember(Type):
    """A member of an Enum."""

    def __new__(cls, instance_class: type, dtype: object = None) -> Self:
        return cast(Self, _type_of_members(instance_class))

    def __reduce__(self) -> tuple[Any, ...]:
        return EnumMember, (self.instance_class,)

    @property
    def instance_class(self) -> type:
        """The Enum."""
        return cast(type, self._handle.object)

    @property
    def dtype(self) -> Type:
        """The type of the members' values."""
        return element_of(self)


class IntEnumMember(EnumMember):
    """A member of an IntEnum, which serves as an integer."""


class Literal(Type):
    """A number that is compiled into the kernel."""

    def __reduce__(self) -> tuple[Any, ...]:
        return literal, (self.literal_type.cast_python_value(self.literal_value),)

    @property
    def literal_type(self) -> Type:
        """The type of the value."""
        return element_of(self)

    @property
    def literal_value(self) -> Any:
        """The value."""
        dtype = self.literal_type._handle.to_dtype()
        width = dtype.itemsize // len(self._handle.value)
        parts = (bits.to_bytes(8, "little")[:width] for bits in self._handle.value)
        return np.frombuffer(b"".join(parts), dtype)[0].item()


class IntegerLiteral(Literal, Integer):
    """An integer that is compiled into the kernel."""

    def __new__(cls, value: int) -> Self:
        return cast(Self, literal(value))

    @property
    def bitwidth(self) -> int:
        """The size in bits."""
        return self.literal_type._handle.bits

    @property
    def signed(self) -> bool:
        """Whether its type holds negative numbers."""
        return self.literal_type._handle.signed


class Opaque(Type):
    """A value that exists only while compiling, such as a function, a module or a range."""

    @property
    def value(self) -> Any:
        """The Python object, if there is one."""
        return self._handle.object


class StringLiteral(Opaque, Literal):
    """A string constant."""

    @property
    def literal_value(self) -> Any:
        """The string."""
        return self.value


class NumberClass(Opaque):
    """A type used as a value, such as `np.float32` or `a.dtype`."""

    @property
    def instance_type(self) -> Type:
        """The type that it names."""
        return type_named(self.value)

    dtype = instance_type


def literal(value: object) -> Type:
    """Return the type of a number that is compiled into a kernel."""
    return from_handle(_core.Type.literal(value))

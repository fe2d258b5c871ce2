"""The classes of types. Each object is a view of a type that the compiler has interned."""

# A class's docstring describes its constructor.
# ruff: noqa: D102

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self, cast

import numpy as np

from cujit import _core

# fmt: off
__all__ = [
    "Array", "BFloat", "BaseNamedTuple", "BaseTuple", "Boolean", "CPointer", "CharSeq", "Complex",
    "Dataclass", "EnumMember", "Float", "IntEnumMember", "Integer", "IntegerLiteral", "Literal",
    "NPDatetime", "NPTimedelta", "NamedTuple", "NamedUniTuple", "NestedArray", "NoneType", "Number",
    "NumberClass", "Opaque", "Optional", "Record", "Signature", "StringLiteral", "Tuple", "Type",
    "UniTuple", "UnicodeCharSeq", "UnicodeType", "Vector", "from_handle", "literal",
]
# fmt: on

_MAX_TUPLE_LENGTH = 65536


def _as_type(spelling: object) -> Type:
    from cujit.types.conversion import as_type

    return as_type(spelling)


class Signature:
    """The types of a function's arguments and result, as `void(float32[:], int32)` makes."""

    def __init__(self, return_type: Type | None, args: Iterable[Type]) -> None:
        self.return_type = return_type
        self.args = tuple(args)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Signature):
            return NotImplemented
        return (self.return_type, self.args) == (other.return_type, other.args)

    def __hash__(self) -> int:
        return hash(self.args)

    def __repr__(self) -> str:
        return f"{self.args} -> {self.return_type}"


class Type:
    """The type of a value in a kernel. Index it for an array type; call it for a signature."""

    _handle: _core.Type
    _borrowed: tuple[object, ...]
    """The objects that the handle refers to without owning them."""

    @classmethod
    def _from_dtype(cls, dtype: Any) -> Self:
        return cast(Self, _as_type(np.dtype(dtype)))

    @property
    def name(self) -> str:
        """The type as Numba spells it."""
        return self._handle.name

    @property
    def key(self) -> Hashable:
        """What identifies the type in its class. It is Numba's key, so the two hash alike."""
        return self.name

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # A program that changed only its `cuda` import still tests types against Numba's classes.
        twin: type = getattr(sys.modules.get("numba.core.types"), type(self).__name__, type(self))
        return twin

    def __repr__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Type):
            return self._handle is other._handle
        return self.__class__ is type(other) and self.key == getattr(other, "key", None)

    def __reduce__(self) -> tuple[Any, ...]:
        dtype = self._handle.to_dtype()
        return _as_type, (self.name if dtype is None else dtype,)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        axes = axes if isinstance(axes, tuple) else (axes,)
        if not all(axis in (slice(None), slice(None, None, 1)) for axis in axes):
            raise TypeError(f"write an array type as in {self}[:] or {self}[:, ::1]")
        dense = [axis.step == 1 for axis in axes]
        return Array(self, len(axes), "C" if not axes or dense[-1] else "F" if dense[0] else "A")

    def __call__(self, *args: Any) -> Any:
        """Make a signature with this result, or convert one value to this type."""
        from cujit.types.conversion import is_type

        if len(args) == 1 and not is_type(args[0]):
            return self.cast_python_value(args[0])
        return Signature(self, map(_as_type, args))

    def cast_python_value(self, value: Any) -> Any:
        """Convert a host value to the NumPy scalar of this type."""
        dtype = self._handle.to_dtype()
        if dtype is None:
            raise TypeError(f"there is no host value of type {self}")
        return dtype.type(value)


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
        return _as_type, (self.name,)


class Complex(Number):
    """A pair of floats."""

    @property
    def underlying_float(self) -> Type:
        """The type of each part."""
        return _element(self)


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
        return cast(Self, from_handle(_core.Type.vector(_as_type(base_type), count)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Vector, (self.base_type, self.count)

    @property
    def base_type(self) -> Type:
        """The type of the elements."""
        return _element(self)

    @property
    def _cujit_builtin(self) -> str:
        return f"cuda.{self.name}"


class Array(Type):
    """An N-dimensional array with layout "C", "F" or "A" (any strides)."""

    def __new__(
        cls, dtype: object, ndim: int, layout: str, readonly: bool = False, aligned: bool = True
    ) -> Self:
        handle = _core.Type.array(_as_type(dtype), ndim, layout, readonly, aligned)
        return cast(Self, from_handle(handle))

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self.dtype, self.ndim, self.layout, not self.mutable, self.aligned)

    @property
    def key(self) -> Hashable:
        """All that describes the array."""
        return self.dtype, self.ndim, self.layout, self.mutable, self.aligned

    @property
    def dtype(self) -> Type:
        """The type of the elements."""
        return _element(self)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return self._handle.ndim

    @property
    def layout(self) -> str:
        """One of "C", "F" and "A"."""
        return self._handle.layout

    @property
    def mutable(self) -> bool:
        """Whether a kernel may write to it."""
        return not self._handle.readonly

    @property
    def aligned(self) -> bool:
        """Whether every element lies at a multiple of its alignment."""
        return self._handle.aligned

    def copy(
        self,
        dtype: object = None,
        ndim: int | None = None,
        layout: str | None = None,
        readonly: bool | None = None,
    ) -> Array:
        """Return the array type with these fields changed."""
        return Array(
            self.dtype if dtype is None else dtype,
            self.ndim if ndim is None else ndim,
            layout or self.layout,
            not self.mutable if readonly is None else readonly,
            self.aligned,
        )


class NestedArray(Array):
    """An array of fixed shape stored inside a record."""

    def __new__(cls, dtype: object, shape: tuple[int, ...]) -> Self:
        return cls._from_dtype((_as_type(dtype)._handle.to_dtype(), shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return NestedArray, (self.dtype, self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents."""
        return tuple(self._handle.shape)


class Record(Type):
    """An element of a NumPy structured array. Make one with `from_dtype`."""

    @property
    def dtype(self) -> Any:
        """The NumPy dtype."""
        return self._handle.to_dtype()

    @property
    def size(self) -> int:
        """The size in bytes."""
        return self._handle.size

    @property
    def aligned(self) -> bool:
        """Whether the fields are laid out as in a C struct."""
        return self._handle.aligned

    @property
    def members(self) -> list[tuple[str, Type]]:
        """The name and type of each field."""
        return list(zip(self._handle.names, map(from_handle, self._handle.members)))

    @property
    def fields(self) -> dict[str, Type]:
        """The type of each field, by name."""
        return dict(self.members)

    def typeof(self, field: str) -> Type:
        """Return the type of a field."""
        return self.fields[field]

    def offset(self, field: str) -> int:
        """Return where a field starts, in bytes."""
        return dict(zip(self._handle.names, self._handle.offsets))[field]


class CPointer(Type):
    """A C pointer, which a kernel can index."""

    def __new__(cls, dtype: object) -> Self:
        return cast(Self, from_handle(_core.Type.pointer(_as_type(dtype))))

    def __reduce__(self) -> tuple[Any, ...]:
        return CPointer, (self.dtype,)

    @property
    def key(self) -> Hashable:
        """The type that it points to."""
        return self.dtype

    @property
    def dtype(self) -> Type:
        """The type that it points to."""
        return _element(self)


class Optional(Type):
    """A value or None."""

    def __new__(cls, typ: object) -> Self:
        return cast(Self, from_handle(_core.Type.optional(_as_type(typ))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Optional, (self.type,)

    @property
    def key(self) -> Hashable:
        """The type of the value."""
        return self.type

    @property
    def type(self) -> Type:
        """The type of the value."""
        return _element(self)


def _aggregate(python_class: type, members: Iterable[object]) -> Any:
    return from_handle(_core.Type.aggregate(python_class, [_as_type(each) for each in members]))


class _Aggregate(Type):
    def __reduce__(self) -> tuple[Any, ...]:
        return _aggregate, (self.instance_class, self.types)

    @property
    def types(self) -> tuple[Type, ...]:
        """The type of each member."""
        return tuple(map(from_handle, self._handle.members))

    @property
    def fields(self) -> tuple[str, ...]:
        """The name of each member, if they have names."""
        return tuple(self._handle.names)

    @property
    def instance_class(self) -> type:
        """The Python class of the values."""
        return self._handle.object or tuple


class Dataclass(_Aggregate):
    """An instance of a frozen dataclass."""


class BaseTuple(_Aggregate):
    """Any tuple."""

    def __len__(self) -> int:
        return len(self._handle.members)

    def __iter__(self) -> Iterator[Type]:
        return iter(self.types)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, position: Any) -> Any:
        return self.types[position]

    @property
    def count(self) -> int:
        """The length."""
        return len(self)


class BaseNamedTuple(BaseTuple):
    """Any namedtuple."""


class _Uniform(BaseTuple):
    @property
    def dtype(self) -> Type:
        """The type of every member."""
        return self.types[0]


def _leaf_count(handle: _core.Type) -> int:
    inner = (handle.element,) if handle.element else handle.members
    return sum(map(_leaf_count, inner)) or 1


def _repeat(dtype: object, count: int) -> list[object]:
    member = _as_type(dtype)
    if not 0 <= count * _leaf_count(member._handle) <= _MAX_TUPLE_LENGTH:
        raise ValueError(f"a tuple holds 0 to {_MAX_TUPLE_LENGTH} values in all")
    return [member] * count


class Tuple(BaseTuple):
    """A tuple whose members differ in type. If they do not, the result is a UniTuple."""

    def __new__(cls, types: Iterable[object]) -> Self:
        return cast(Self, _aggregate(tuple, types))

    @property
    def key(self) -> Hashable:
        """The type of each member."""
        return self.types


class UniTuple(_Uniform):
    """A tuple whose members have one type."""

    def __new__(cls, dtype: object, count: int) -> Self:
        return cast(Self, _aggregate(tuple, _repeat(dtype, count)))

    @property
    def key(self) -> Hashable:
        """The type and number of the members."""
        return self.dtype, self.count


class NamedTuple(BaseNamedTuple):
    """A namedtuple whose members differ in type."""

    def __new__(cls, types: Iterable[object], instance_class: type) -> Self:
        return cast(Self, _aggregate(instance_class, types))


class NamedUniTuple(BaseNamedTuple, _Uniform):
    """A namedtuple whose members have one type."""

    def __new__(cls, dtype: object, count: int, instance_class: type) -> Self:
        return cast(Self, _aggregate(instance_class, _repeat(dtype, count)))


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
        return _element(self)


class IntEnumMember(EnumMember):
    """A member of an IntEnum, which serves as an integer."""


class Literal(Type):
    """A number that is compiled into the kernel."""

    def __reduce__(self) -> tuple[Any, ...]:
        return literal, (self.literal_type.cast_python_value(self.literal_value),)

    @property
    def literal_type(self) -> Type:
        """The type of the value."""
        return _element(self)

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
        return _as_type(self.value)

    dtype = instance_type


def literal(value: object) -> Type:
    """Return the type of a number that is compiled into a kernel."""
    return from_handle(_core.Type.literal(value))


def _element(of: Type) -> Type:
    return from_handle(of._handle.element)


_CLASS_OF_KIND: dict[str, type[Type]] = {
    "none": NoneType,
    "bool": Boolean,
    "int": Integer,
    "float": Float,
    "bfloat": BFloat,
    "complex": Complex,
    "datetime": NPDatetime,
    "timedelta": NPTimedelta,
    "string": UnicodeType,
    "dataclass": Dataclass,
    "optional": Optional,
    "vector": Vector,
    "array": Array,
    "nested": NestedArray,
    "record": Record,
    "pointer": CPointer,
}


def _class_of(handle: _core.Type) -> type[Type]:
    match handle.kind:
        case "tuple" if len(set(handle.members)) == 1:
            return NamedUniTuple if handle.object else UniTuple
        case "tuple":
            return NamedTuple if handle.object else Tuple
        case "chars":
            return CharSeq if handle.bits == 8 else UnicodeCharSeq
        case "enum":
            return IntEnumMember if handle.signed else EnumMember
        case "literal":
            return IntegerLiteral if handle.element.kind == "int" else Literal
        case "object" if isinstance(handle.object, str):
            return StringLiteral
        case "object":
            from cujit.types.conversion import is_type

            return NumberClass if is_type(handle.object) else Opaque
        case kind:
            return _CLASS_OF_KIND.get(kind, Opaque)


_interned: dict[_core.Type, Type] = {}


def from_handle(handle: _core.Type) -> Type:
    """Return the type object for one of the compiler's handles."""
    if (known := _interned.get(handle)) is not None:
        return known
    made = object.__new__(_class_of(handle))
    made._handle = handle
    inner = (*handle.members, handle.element) if handle.element else handle.members
    made._borrowed = tuple(each for part in set(inner) for each in from_handle(part)._borrowed)
    if isinstance(made, Opaque) and handle.object is not None:
        made._borrowed += (handle.object,)
    # Interning such a type would keep its function or module alive for good.
    return made if made._borrowed else _interned.setdefault(handle, made)

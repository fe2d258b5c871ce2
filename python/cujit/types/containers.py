"""The classes of types that hold other types."""

# A class's docstring describes its constructor.
# ruff: noqa: D102

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self, cast

from cujit import _core
from cujit.types.base import Type, element_of, from_handle, type_named

_MAX_TUPLE_LENGTH = 65536


class Array(Type):
    """An N-dimensional array with layout "C", "F" or "A" (any strides)."""

    def __new__(
        cls, dtype: object, ndim: int, layout: str, readonly: bool = False, aligned: bool = True
    ) -> Self:
        handle = _core.Type.array(type_named(dtype), ndim, layout, readonly, aligned)
        return cast(Self, from_handle(handle))

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        fields = f"{self.dtype}, {self.ndim}, {self.layout!r}, {not self.mutable}"
        return f"Array({fields}, aligned={self.aligned})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self.dtype, self.ndim, self.layout, not self.mutable, self.aligned)

    @property
    def key(self) -> Hashable:
        """All that describes the array."""
        return self.dtype, self.ndim, self.layout, self.mutable, self.aligned

    @property
    def dtype(self) -> Type:
        """The type of the elements."""
        return element_of(self)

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
        return cls._from_dtype((type_named(dtype)._handle.to_dtype(), shape))

    def __repr__(self) -> str:
        return f"NestedArray({self.dtype}, {self.shape})"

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
        return cast(Self, from_handle(_core.Type.pointer(type_named(dtype))))

    def __reduce__(self) -> tuple[Any, ...]:
        return CPointer, (self.dtype,)

    @property
    def key(self) -> Hashable:
        """The type that it points to."""
        return self.dtype

    @property
    def dtype(self) -> Type:
        """The type that it points to."""
        return element_of(self)


class Optional(Type):
    """A value or None."""

    def __new__(cls, typ: object) -> Self:
        return cast(Self, from_handle(_core.Type.optional(type_named(typ))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Optional, (self.type,)

    @property
    def key(self) -> Hashable:
        """The type of the value."""
        return self.type

    @property
    def type(self) -> Type:
        """The type of the value."""
        return element_of(self)


def _aggregate(python_class: type, members: Iterable[object]) -> Any:
    return from_handle(_core.Type.aggregate(python_class, [type_named(each) for each in members]))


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
    member = type_named(dtype)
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

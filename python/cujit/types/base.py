"""What all types share. Each object is a view of a type that the compiler has interned."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from cujit import _core

if TYPE_CHECKING:
    from cujit.types.containers import Array


def type_named(spelling: object) -> Type:
    """Do as `as_type`, whose module needs this one."""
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
        return cast(Self, type_named(np.dtype(dtype)))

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
        return type_named, (self.name if dtype is None else dtype,)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        from cujit.types.containers import Array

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
        return Signature(self, map(type_named, args))

    def cast_python_value(self, value: Any) -> Any:
        """Convert a host value to the NumPy scalar of this type."""
        dtype = self._handle.to_dtype()
        if dtype is None:
            raise TypeError(f"there is no host value of type {self}")
        return dtype.type(value)


def element_of(outer: Type) -> Type:
    """Return the one type that another is made of."""
    return from_handle(outer._handle.element)


_interned: dict[_core.Type, Type] = {}


def from_handle(handle: _core.Type) -> Type:
    """Return the type object for one of the compiler's handles."""
    if (known := _interned.get(handle)) is not None:
        return known
    from cujit.types.classes import Opaque, class_of

    made = object.__new__(class_of(handle))
    made._handle = handle
    inner = (*handle.members, handle.element) if handle.element else handle.members
    made._borrowed = tuple(each for part in set(inner) for each in from_handle(part)._borrowed)
    if isinstance(made, Opaque) and handle.object is not None:
        made._borrowed += (handle.object,)
    # Interning such a type would keep its function or module alive for good.
    return made if made._borrowed else _interned.setdefault(handle, made)

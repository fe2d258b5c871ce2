"""Between cujit's types and those of a Numba that the program has imported."""

import sys
from typing import Any

from cujit.types import classes, names
from cujit.types.classes import Type
from cujit.types.conversion import as_type, from_dtype


def from_numba(other: Any) -> Type:
    """Return the type equal to one of Numba's."""
    for base in type(other).__mro__:
        match base.__name__:
            case "IntegerLiteral" | "BooleanLiteral":
                return as_type(other.literal_type)
            case "NoneType" | "Boolean" | "Integer" | "Float" | "Complex" | "UnicodeType":
                return as_type(other.name)
            case "Bfloat16":
                return names.bfloat16
            case "VectorType":
                return classes.Vector(other.base_type, other.num_elements)
            case "NPDatetime" | "NPTimedelta":
                return as_type(getattr(classes, base.__name__)(other.unit))
            case "CharSeq" | "UnicodeCharSeq":
                return as_type(getattr(classes, base.__name__)(other.count))
            case "NestedArray":
                return classes.NestedArray(other.dtype, other.shape)
            case "Array":
                readonly = not other.mutable
                return classes.Array(other.dtype, other.ndim, other.layout, readonly, other.aligned)
            case "Record":
                return from_dtype(other.dtype)
            case "BaseNamedTuple":
                return classes.NamedTuple(other.types, other.instance_class)
            case "BaseTuple":
                return classes.Tuple(other.types)
            case "EnumMember":
                return classes.EnumMember(other.instance_class)
            case "Optional":
                return classes.Optional(other.type)
            case "CPointer":
                return classes.CPointer(other.dtype)
            case "RawPointer":
                return names.voidptr
            case "DTypeSpec":
                return as_type(other.dtype)
    raise TypeError(f"kernels cannot use Numba's type {other}")


def to_numba(own: Type) -> Any:
    """Return Numba's type equal to one of cujit's, or an opaque one if it has none."""
    numba = sys.modules["numba"]
    types = numba.types
    match own:
        case classes.Literal():
            return types.maybe_literal(own.literal_value) or to_numba(own.literal_type)
        case classes.NumberClass():
            return types.NumberClass(to_numba(own.instance_type))
        case classes.NestedArray():
            return types.NestedArray(to_numba(own.dtype), own.shape)
        case classes.Array():
            element = to_numba(own.dtype)
            return types.Array(element, own.ndim, own.layout, not own.mutable, aligned=own.aligned)
        case classes.BaseTuple():
            return types.BaseTuple.from_types(list(map(to_numba, own)), own.instance_class)
        case classes.Optional():
            return types.Optional(to_numba(own.type))
        case classes.CPointer():
            return types.CPointer(to_numba(own.dtype))
        case classes.EnumMember():
            return getattr(types, type(own).__name__)(own.instance_class, to_numba(own.dtype))
        case classes.NoneType() | classes.Boolean() | classes.Integer() | classes.Float():
            return getattr(types, own.name)
        case classes.Opaque() | classes.Dataclass() | classes.Vector() | classes.BFloat():
            return types.Opaque(own.name)
        case classes.UnicodeType():
            return types.unicode_type
    return numba.from_dtype(own._handle.to_dtype())

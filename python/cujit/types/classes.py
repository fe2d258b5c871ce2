"""All the classes of types, and which of them stands for each of the compiler's types."""

from cujit import _core
from cujit.types.base import Signature, Type, from_handle
from cujit.types.constants import (
    EnumMember,
    IntegerLiteral,
    IntEnumMember,
    Literal,
    NumberClass,
    Opaque,
    StringLiteral,
    literal,
)
from cujit.types.containers import (
    Array,
    BaseNamedTuple,
    BaseTuple,
    CPointer,
    Dataclass,
    NamedTuple,
    NamedUniTuple,
    NestedArray,
    Optional,
    Record,
    Tuple,
    UniTuple,
)
from cujit.types.scalars import (
    BFloat,
    Boolean,
    CharSeq,
    Complex,
    Float,
    Integer,
    NoneType,
    NPDatetime,
    NPTimedelta,
    Number,
    UnicodeCharSeq,
    UnicodeType,
    Vector,
)

# fmt: off
__all__ = [
    "Array", "BFloat", "BaseNamedTuple", "BaseTuple", "Boolean", "CPointer", "CharSeq", "Complex",
    "Dataclass", "EnumMember", "Float", "IntEnumMember", "Integer", "IntegerLiteral", "Literal",
    "NPDatetime", "NPTimedelta", "NamedTuple", "NamedUniTuple", "NestedArray", "NoneType", "Number",
    "NumberClass", "Opaque", "Optional", "Record", "Signature", "StringLiteral", "Tuple", "Type",
    "UniTuple", "UnicodeCharSeq", "UnicodeType", "Vector", "from_handle", "literal",
]
# fmt: on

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


def class_of(handle: _core.Type) -> type[Type]:
    """Return the class whose objects view this handle."""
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

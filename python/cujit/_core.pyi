from collections.abc import Iterable
from types import CodeType
from typing import Any, final

@final
class Type:
    name: str
    kind: str
    size: int
    alignment: int
    bits: int
    signed: bool
    count: int
    ndim: int
    layout: str
    readonly: bool
    aligned: bool
    element: Type
    members: tuple[Type, ...]
    names: list[str]
    offsets: list[int]
    shape: list[int]
    value: list[int]
    tag: str
    object: Any
    def to_dtype(self) -> Any: ...
    def unify(self, other: Type, /) -> Type | None: ...
    @staticmethod
    def scalars() -> dict[str, Type]: ...
    @staticmethod
    def array(element: Any, ndim: int, layout: str, readonly: bool, aligned: bool, /) -> Type: ...
    @staticmethod
    def literal(value: Any, /) -> Type: ...
    @staticmethod
    def from_dtype(dtype: Any, /) -> Type | None: ...
    @staticmethod
    def aggregate(cls: type, members: Iterable[Any], /) -> Type: ...
    @staticmethod
    def optional(element: Any, /) -> Type: ...
    @staticmethod
    def pointer(element: Any, /) -> Type: ...
    @staticmethod
    def vector(element: Any, count: int, /) -> Type: ...

class Dialect:
    def __init__(self, minor_version: int, opcode: object) -> None: ...

def format_ssa(code: CodeType, dialect: Dialect | None = None) -> str: ...
def builtin_functions(prefix: str) -> dict[str, list[str]]: ...

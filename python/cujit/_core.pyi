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

class Options:
    optimize: bool
    debug: bool
    lineinfo: bool
    fastmath: bool
    check_bounds: bool
    check_all: bool
    max_registers: int
    launch_bounds: list[int]

class Program:
    symbol: str
    return_type: Type
    annotations: list[tuple[int, str, str]]
    options: Options
    captures: list[Any]
    external_functions: list[Any]
    def __init__(
        self,
        function: Any,
        argument_types: Iterable[Any],
        return_type: Any,
        options: Options,
        *,
        kernel: bool,
        weak_literals: bool = False,
        embed_arrays: bool = False,
    ) -> None: ...

def match_signature(argument_types: Iterable[Any], signatures: list[Any], /) -> int | None: ...
def toolchain_paths() -> dict[str, str | None]: ...

PASS_NAMES: tuple[str, ...]

class Variant:
    reason: str
    assumptions: list[str]
    target: int
    is_from_disk: bool
    def emit(self, what: str, target: int, /) -> bytes: ...
    def steps(self, target: int, /) -> list[tuple[str, str]]: ...
    def stats(self, target: int, /) -> dict[str, Any]: ...
    def compile(self, target: int, /) -> Variant: ...

class Overload:
    def __init__(self, program: Program, /) -> None: ...
    def variants(self) -> list[Variant]: ...
    def compile(self, target: int, /) -> None: ...
    def plan(self, grid: Iterable[int], block: Iterable[int], slots: list[int], /) -> Variant: ...

def emit(
    program: Program, what: str, architecture: int, abi: str = "numba", name: str | None = None
) -> bytes: ...
def stats(program: Program, architecture: int) -> dict[str, Any]: ...
def set_passes(disabled: list[str], eager: bool, /) -> tuple[list[str], bool]: ...
def wait_for_compiles() -> None: ...
def cache_info() -> dict[str, Any]: ...
def cache_clear() -> None: ...

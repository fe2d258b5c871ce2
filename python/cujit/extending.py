"""Teach kernels new functions, methods and attributes, in plain Python.

An overload is called with the types of a call's arguments. It returns the Python function to
compile for them, or None if it does not apply.
"""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from cujit import _core, types
from cujit._parameters import require_same_parameters
from cujit.cuda.launchconfig import current_launch_config
from cujit.errors import NumbaError, TypingError

__all__ = ["overload", "overload_attribute", "overload_method", "register_jitable"]

_Function = Callable[..., Any]
_Handles = Sequence[_core.Type]
_F = TypeVar("_F", bound=_Function)

# Lower ranks are tried first. Overloads for other targets, such as "cpu", never apply.
_RANK_OF_TARGET = {"cuda": 0, "gpu": 1, "generic": 2}
_LIBRARY_RANK = 3

# The modules of cujit.library are imported on first need: by a function's package, and for an
# operator by the kinds of its operands.
_LIBRARY_OF_PACKAGE = {"math": "integers", "numpy": "reductions"}
_LIBRARY_OF_KIND = {"array": "ufuncs", "datetime": "times", "timedelta": "times"}

_LOW_LEVEL_HOOKS = frozenset(
    "as_numba_type box intrinsic lower_builtin lower_cast lower_getattr lower_getattr_generic "
    "lower_setattr lower_setattr_generic make_attribute_wrapper overload_classmethod "
    "register_model type_callable unbox".split()
)
_LOW_LEVEL_NAMESPACES = frozenset({"core_models", "models", "typeof_impl"})


class _Overload:
    def __init__(
        self,
        chooser: _Function,
        target: str,
        receiver: Any = None,
        *,
        strict: bool = False,
        prefer_literal: bool = False,
    ) -> None:
        self.is_library = str(chooser.__module__).startswith("cujit.library.")
        self.rank = _LIBRARY_RANK if self.is_library else _RANK_OF_TARGET.get(target)
        self.strict = strict and not self.is_library
        self.prefer_literal = prefer_literal
        self.receiver = receiver
        self.chooser = chooser
        # The typer asks again on each pass over a loop, and must get the same function. A chooser
        # may read the launch's configuration, so its answer holds for one launch.
        self.choose = functools.lru_cache(maxsize=256)(self._choose)

    def present(self, argument: types.Type) -> Any:
        """Return the type as the chooser expects it."""
        return argument

    def receives(self, argument: types.Type) -> bool:
        shown = self.present(argument)
        if isinstance(self.receiver, type):
            return isinstance(shown, self.receiver)
        return bool(shown == self.receiver)

    def _choose(
        self, arguments: tuple[types.Type, ...], keywords: tuple[str, ...], _launch: object
    ) -> Any:
        return self._ask([self.present(argument) for argument in arguments], keywords)

    def _ask(self, shown: Sequence[Any], keywords: tuple[str, ...]) -> Any:
        count = len(shown) - len(keywords)
        positional, named = shown[:count], dict(zip(keywords, shown[count:]))
        try:
            inspect.signature(self.chooser).bind(*positional, **named)
        except TypeError:
            return None
        chosen = self.chooser(*positional, **named)
        chosen = getattr(chosen, "py_func", chosen)
        if chosen is not None and not inspect.isfunction(chosen):
            raise TypingError(
                f"the overload {self.chooser.__qualname__} must return a Python function or None, "
                f"not a {type(chosen).__name__}"
            )
        if chosen is not None and self.strict:
            require_same_parameters(self.chooser, chosen)
        return chosen

    def attempts(self, handles: _Handles, literals: Callable[[], _Handles]) -> Iterator[_Handles]:
        """Yield the argument types to try: as they are, and with constant integers as literals."""
        if self.prefer_literal:
            yield literals()
        yield handles
        if not self.prefer_literal and not self.is_library:
            yield literals()


class _NumbaOverload(_Overload):
    def present(self, argument: types.Type) -> Any:
        from cujit.types.numba_types import to_numba

        return to_numba(argument)

    def _choose(
        self, arguments: tuple[types.Type, ...], keywords: tuple[str, ...], launch: object
    ) -> Any:
        # A program may take `overload` from Numba, and test against the classes of cuda.types.
        chosen = super()._choose(arguments, keywords, launch)
        return chosen or self._ask(arguments, keywords)


# Functions are keyed by identity, since not all callables can be hashed.
_functions: dict[int, tuple[object, list[_Overload]]] = {}
_methods: dict[str, list[_Overload]] = {}
_attributes: dict[str, list[_Overload]] = {}


def overload(
    func: object,
    jit_options: dict[str, Any] | None = None,
    strict: bool = True,
    inline: object = "never",
    prefer_literal: bool = False,
    target: str = "cuda",
) -> Callable[[_F], _F]:
    """Register the decorated function as an overload of `func`, which may be from `operator`.

    With `strict`, the implementation must have the overload's parameters. A constant integer is
    shown as an IntegerLiteral on a second try, or with `prefer_literal` on the first. The
    implementation is compiled with its caller's options: `jit_options` and `inline` do nothing.
    An overload for another `target` than "cuda" is also given to Numba, if that is imported.
    """

    def register(chooser: _F) -> _F:
        added = _Overload(chooser, target, strict=strict, prefer_literal=prefer_literal)
        _functions.setdefault(id(func), (func, []))[1].append(added)
        if target in ("generic", "cpu") and (numba := sys.modules.get("numba.core.extending")):
            numba.overload(func, jit_options or {}, strict, inline, prefer_literal, target=target)(
                chooser
            )
        return chooser

    return register


def _member_registrar(
    table: dict[str, list[_Overload]], typ: object, name: str, target: str, options: dict[str, Any]
) -> Callable[[_F], _F]:
    def register(chooser: _F) -> _F:
        added = _Overload(chooser, target, typ, prefer_literal=options.get("prefer_literal", False))
        table.setdefault(name, []).append(added)
        return chooser

    return register


def overload_method(
    typ: object, attr: str, *, target: str = "cuda", **options: Any
) -> Callable[[_F], _F]:
    """Register an overload for the method `attr` of a type, or of a class of types."""
    return _member_registrar(_methods, typ, attr, target, options)


def overload_attribute(
    typ: object, attr: str, *, target: str = "cuda", **options: Any
) -> Callable[[_F], _F]:
    """Register an overload that reads the attribute `attr` of a type, or of a class of types."""
    return _member_registrar(_attributes, typ, attr, target, options)


def register_jitable(func: Any = None, /, **options: Any) -> Any:
    """Return the function unchanged: kernels can call any plain Python function."""
    return func if func is not None else register_jitable


class _LowLevelHook:
    """Importing such a name works, so that the rest of a program written for Numba can run."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(
            f"{self._name} exposes llvmlite and Numba's internals, which cujit does not have. "
            "Write a function with cujit.extending.overload, an instruction with cuda.inline_ptx, "
            "and a new type as a frozen dataclass."
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self()


def __getattr__(name: str) -> Any:
    if name in _LOW_LEVEL_HOOKS | _LOW_LEVEL_NAMESPACES:
        return _LowLevelHook(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@functools.cache
def _adopt(template: Any) -> _Overload | None:
    """Take an overload that a program, and not Numba itself, registered with Numba."""
    chooser = getattr(template, "_overload_func", None)
    code = getattr(chooser, "__code__", None)
    if chooser is None or code is None:
        return None
    if code.co_filename.startswith(sys.modules["numba"].__path__[0] + "/"):
        return None
    target = template.metadata.get("target", "generic")
    return _NumbaOverload(chooser, target, template.key, prefer_literal=template.prefer_literal)


def _numba_registry(part: str) -> Sequence[Any]:
    templates = sys.modules.get("numba.core.typing.templates")
    return getattr(getattr(templates, "builtin_registry", None), part, ())


def _load(library: str | None) -> None:
    if library is not None:
        importlib.import_module(f"cujit.library.{library}")


def _load_libraries(function: object, handles: Sequence[_core.Type]) -> None:
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    _load("ufuncs" if isinstance(function, np.ufunc) else _LIBRARY_OF_PACKAGE.get(package))
    if package in ("_operator", "builtins"):
        for handle in handles:
            _load(_LIBRARY_OF_KIND.get(handle.kind))


def _function_overloads(function: object) -> Iterator[_Overload | None]:
    yield from _functions.get(id(function), (None, []))[1]
    for overloaded, function_type in _numba_registry("globals"):
        if overloaded is function:
            yield from map(_adopt, getattr(function_type, "templates", ()))


def _member_overloads(name: str, receiver: _core.Type, is_method: bool) -> list[_Overload]:
    if receiver.kind == "array":
        _load("reductions")
    adopted = [
        _adopt(template)
        for template in _numba_registry("attributes")
        if getattr(template, "_attr", None) == name and template.is_method == is_method
    ]
    own = (_methods if is_method else _attributes).get(name, [])
    return [each for each in own + adopted if each and each.receives(types.from_handle(receiver))]


def _is_refusal(error: Exception) -> bool:
    numba_errors = sys.modules.get("numba.core.errors")
    return isinstance(error, NumbaError | getattr(numba_errors, "NumbaError", NumbaError))


def _choose(
    overloads: Iterable[_Overload | None],
    handles: _Handles,
    keywords: Sequence[str],
    literals: Callable[[], _Handles],
) -> _Function | None:
    """Return the first implementation. If none applies and one said why, raise its reason."""
    usable = [each for each in overloads if each and each.rank is not None]
    launch = getattr(current_launch_config(), "identity", None)
    reasons = []
    for candidate in sorted(usable, key=lambda each: each.rank or 0):
        for attempt in candidate.attempts(handles, literals):
            arguments = tuple(map(types.from_handle, attempt))
            try:
                chosen: _Function | None = candidate.choose(arguments, tuple(keywords), launch)
            except Exception as error:
                if not _is_refusal(error):
                    raise
                reasons.append(str(error))
                continue
            if chosen is not None:
                return chosen
    if reasons:
        raise TypingError(reasons[0])
    return None


def _resolve_call(
    function: object, handles: _Handles, keywords: Sequence[str], literals: Callable[[], _Handles]
) -> _Function | None:
    _load_libraries(function, handles)
    return _choose(_function_overloads(function), handles, keywords, literals)


def _resolve_method(
    name: str, handles: _Handles, keywords: Sequence[str], literals: Callable[[], _Handles]
) -> _Function | None:
    return _choose(_member_overloads(name, handles[0], is_method=True), handles, keywords, literals)


def _has_method(handle: _core.Type, name: str) -> bool:
    return any(each.rank is not None for each in _member_overloads(name, handle, is_method=True))


def _resolve_attribute(handle: _core.Type, name: str) -> _Function | None:
    return _choose(_member_overloads(name, handle, is_method=False), [handle], (), lambda: [handle])


def _has_overloads(function: object) -> bool:
    """Tell whether a function is a stub for its overloads, so that its own body is no fallback."""
    _load_libraries(function, ())
    return any(each and each.rank is not None for each in _function_overloads(function))

"""Reads types and signatures from strings, without running them as code."""

import ast
import functools
import reprlib
from typing import Any

from cujit.types import classes, names

_MAX_LENGTH = 100_000

_CONSTRUCTORS = (
    classes.Array,
    classes.CharSeq,
    classes.CPointer,
    classes.NestedArray,
    classes.NPDatetime,
    classes.NPTimedelta,
    classes.Optional,
    classes.Tuple,
    classes.UnicodeCharSeq,
    classes.UniTuple,
)
_VOCABULARY: dict[str, Any] = {
    **{name: value for name, value in vars(names).items() if isinstance(value, classes.Type)},
    **{constructor.__name__: constructor for constructor in _CONSTRUCTORS},
    "optional": classes.Optional,
}


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> Any:
    """Return the type, tuple of types or signature that the text spells; else TypeError."""
    try:
        if len(text) > _MAX_LENGTH:
            raise ValueError(f"it is longer than {_MAX_LENGTH} characters")
        return _evaluate(ast.parse(text.strip(), mode="eval").body)
    except (RecursionError, MemoryError):
        reason = "it is nested too deeply"
    except SyntaxError as error:
        reason = error.msg
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        reason = str(error).partition("\n")[0]
    raise TypeError(f"cannot read the type or signature {reprlib.repr(text)}: {reason}")


def _evaluate(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Constant(value):
            return value
        case ast.Name(name) | ast.Attribute(ast.Name("types"), name):
            if name not in _VOCABULARY:
                raise ValueError(f"there is no type named {name!r}")
            return _VOCABULARY[name]
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_evaluate, items))
        case ast.Slice(start, stop, step):
            return slice(_evaluate(start), _evaluate(stop), _evaluate(step))
        case ast.Subscript(element, axes):
            return classes.Type.__getitem__(_expect_type(_evaluate(element)), _evaluate(axes))
        case ast.Call(callee, args, keywords):
            named = {str(keyword.arg): _evaluate(keyword.value) for keyword in keywords}
            return _call(_evaluate(callee), [_evaluate(arg) for arg in args], named)
    raise ValueError("only type names, subscripts, calls and tuples may appear")


def _expect_type(value: object) -> classes.Type:
    if not isinstance(value, classes.Type):
        raise TypeError(f"{reprlib.repr(value)} is not a type")
    return value


def _call(callee: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    if callee in _CONSTRUCTORS:
        return callee(*args, **keywords)
    if keywords:
        raise TypeError("a signature takes no keywords")
    return classes.Signature(_expect_type(callee), map(_expect_type, args))

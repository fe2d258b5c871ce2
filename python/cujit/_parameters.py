"""Checks that an overload and its implementation take the same arguments."""

import inspect
import itertools
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from cujit.errors import TypingError

_Function = Callable[..., Any]


def _parameters(function: _Function) -> list[Parameter]:
    listed = list(inspect.signature(function).parameters.values())
    for each in listed:
        if each.kind is Parameter.VAR_KEYWORD:
            raise TypingError(
                f"in the strict overload {function.__qualname__}, use of VAR_KEYWORD "
                f"(e.g. **kwargs) is unsupported; the offending argument name is '{each}'"
            )
    return [each.replace(annotation=Parameter.empty) for each in listed]


def _is_starred(parameter: Parameter) -> bool:
    return parameter.kind is Parameter.VAR_POSITIONAL


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is Parameter.empty and not _is_starred(parameter)


def _differ(what: str, details: str) -> TypingError:
    return TypingError(f"Typing and implementation arguments differ in {what}. {details}")


def _compare(what: str, ours: list[Parameter], theirs: list[Parameter], key: _Function) -> None:
    pairs = [
        (one, other)
        for one, other in itertools.zip_longest(ours, theirs)
        if one is None or other is None or key(one) != key(other)
    ]
    if pairs:
        first = pairs[0][1] or pairs[0][0]
        every = [each for pair in pairs for each in pair if each]
        raise _differ(what, f"First difference: {first.name!r}, among {every}")


def require_same_parameters(overload: _Function, implementation: _Function) -> None:
    """Raise TypingError where a call that fits the one could mean something else to the other."""
    ours, theirs = _parameters(overload), _parameters(implementation)
    starred = [each for each in ours if _is_starred(each)]
    gathers = any(map(_is_starred, theirs))
    if starred and not gathers:
        raise _differ(
            "the VAR_POSITIONAL (e.g. *args) argument kind",
            f"The offending argument name is '{starred[0]}'",
        )
    required = [list(filter(_is_required, each)) for each in (ours, theirs)]
    if gathers:
        del required[0][len(required[1]) :]
    _compare("argument names", required[0], required[1], lambda each: each.name)
    optional = [[p for p in each if p.default is not Parameter.empty] for each in (ours, theirs)]
    _compare("keyword argument names", optional[0], optional[1], lambda each: each.name)
    _compare("keyword argument default values", optional[0], optional[1], repr)

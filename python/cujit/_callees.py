"""What the typer asks about the Python objects that a kernel mentions."""

from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from cujit import types
from cujit.errors import NumbaError

ExplicitSignature = tuple[tuple[types.Type, ...], types.Type | None]


class Callee(NamedTuple):
    """How to call an object: by compiling `function`, or else by linking to `symbol`."""

    function: FunctionType | None = None
    signatures: Sequence[ExplicitSignature] = ()
    fastmath: bool = False
    weak_literals: bool = False
    always_inline: bool = False
    symbol: str = ""
    has_c_abi: bool = False


def describe(target: object) -> Callee | None:
    """Describe anything with a `_callee` method, and Numba's jitted functions and ufuncs."""
    if isinstance(target, type):
        return None
    if hasattr(type(target), "_callee"):
        described: Callee = target._callee()  # type: ignore[attr-defined]
        return described
    dispatcher = getattr(target, "_dispatcher", target)
    function = getattr(dispatcher, "py_func", None)
    if not isinstance(function, FunctionType):
        return None
    is_closed = not getattr(dispatcher, "_can_compile", True)
    declared = getattr(dispatcher, "nopython_signatures", ()) if is_closed else ()
    return Callee(
        function,
        [types.normalize_signature(signature) for signature in declared],
        fastmath=bool(getattr(dispatcher, "targetoptions", {}).get("fastmath")),
    )


def named_type(spelling: object) -> types.Type | None:
    """Return the type that a type object, a dtype or a dtype's name stands for."""
    try:
        if types.is_type(spelling):
            return types.as_type(spelling)
        if isinstance(spelling, str):
            own = getattr(types, spelling, None)
            return own if isinstance(own, types.Type) else types.from_dtype(np.dtype(spelling))
    except (TypeError, SyntaxError):
        pass
    return None


def device_array(value: object) -> Any:
    """Return a view of anything that lives on the device, and None for other values."""
    from cujit import cuda

    if isinstance(value, cuda.DeviceNDArray):
        return value
    if hasattr(value, "__cuda_array_interface__"):
        return cuda.as_cuda_array(value)
    return None


def reason(error: Exception) -> str:
    """Word an exception that Python code raised while a kernel was being typed."""
    return str(error) if isinstance(error, NumbaError) else f"{type(error).__name__}: {error}"

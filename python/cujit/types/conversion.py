"""Every way that programs name a type or a signature."""

from typing import Any

import numpy as np

from cujit import _core
from cujit.types.classes import Signature, Type, from_handle

# fmt: off
__all__ = [
    "as_dtype", "as_type", "from_dtype", "is_signature", "is_type", "normalize_signature",
    "signature", "typeof",
]
# fmt: on

_PYTHON_NUMBERS = (bool, int, float, complex)


def _is_from_numba(value: object, base: str) -> bool:
    return any(
        cls.__name__ == base and cls.__module__.startswith("numba.") for cls in type(value).__mro__
    )


def _is_scalar_class(value: object) -> bool:
    return isinstance(value, type) and (value in _PYTHON_NUMBERS or issubclass(value, np.generic))


def is_type(value: object) -> bool:
    """Tell whether the value is a type of cujit, Numba or NumPy, or a Python number class."""
    return (
        isinstance(value, Type | _core.Type | np.dtype)
        or _is_scalar_class(value)
        or _is_from_numba(value, "Type")
    )


def as_type(spelling: object) -> Type:
    """Return the type that a type of cujit, Numba or NumPy, or a string, names; else TypeError."""
    if isinstance(spelling, Type):
        return spelling
    if isinstance(spelling, _core.Type):
        return from_handle(spelling)
    if isinstance(spelling, np.dtype) or _is_scalar_class(spelling):
        return from_dtype(spelling)
    if isinstance(spelling, str):
        from cujit.types.parsing import parse

        if isinstance(parsed := parse(spelling), Type):
            return parsed
    elif _is_from_numba(spelling, "Type"):
        from cujit.types.numba_types import from_numba

        return from_numba(spelling)
    raise TypeError(f"{_describe(spelling)} is not a type")


def _describe(value: object) -> str:
    import reprlib

    return reprlib.repr(value)


def from_dtype(dtype: Any) -> Type:
    """Return the type of the elements of an array with this NumPy dtype."""
    handle = _core.Type.from_dtype(np.dtype(dtype))
    if handle is None:
        raise TypeError(f"kernels cannot use the dtype {np.dtype(dtype)}")
    return from_handle(handle)


def as_dtype(spelling: object) -> np.dtype[Any]:
    """Return the NumPy dtype of an array whose elements have this type."""
    element = as_type(spelling)
    dtype: np.dtype[Any] | None = element._handle.to_dtype()
    if dtype is None:
        raise TypeError(f"NumPy has no dtype for {element}")
    return dtype


def typeof(value: object) -> Type:
    """Return the type that a value has as a kernel's argument."""
    return from_handle(_core.type_of(value))


def signature(return_type: object, *args: object) -> Signature:
    """Return the signature `return_type(*args)`."""
    return Signature(as_type(return_type), map(as_type, args))


def is_signature(value: object) -> bool:
    """Tell whether the value has the form of one signature: a string, a tuple or a Signature."""
    return isinstance(value, str | tuple | Signature) or _is_from_numba(value, "Signature")


def normalize_signature(signature: Any) -> tuple[tuple[Type, ...], Type | None]:
    """Return a signature's argument types, and its result type if it states one."""
    parsed = signature
    if isinstance(signature, str):
        from cujit.types.parsing import parse

        parsed = parse(signature)
    if isinstance(parsed, tuple):
        return tuple(map(as_type, parsed)), None
    if isinstance(parsed, Signature) or _is_from_numba(parsed, "Signature"):
        result = parsed.return_type
        return tuple(map(as_type, parsed.args)), None if result is None else as_type(result)
    raise TypeError(
        f"invalid signature {_describe(signature)}: "
        "write one as in 'void(float32[:], int32)' or (float32[:], int32)"
    )

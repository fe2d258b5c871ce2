"""Pickles kernels, device functions and ufuncs by value, with their globals and closures.

Such an object has `_rebuilding_arguments()`, and a `_rebuild(*arguments)` that initialises a blank
one. The two steps let a function refer to its own dispatcher. Compiled code does not travel.
"""

import functools
import io
import pickle
from typing import Any

import cloudpickle


def _blank(cls: Any) -> Any:
    return cls.__new__(cls)


def _rebuild(blank: Any, arguments: tuple[Any, ...]) -> None:
    blank._rebuild(*arguments)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if hasattr(type(value), "_rebuilding_arguments"):
            return _blank, (type(value),), value._rebuilding_arguments(), None, None, _rebuild
        return super().reducer_override(value)


@functools.lru_cache(maxsize=128)
def _load(payload: bytes) -> Any:
    """A worker is sent the same kernel with each task, and should compile it once."""
    return pickle.loads(payload)


def reduce(value: Any) -> tuple[Any, ...]:
    """Serve as `__reduce__`, for any pickler."""
    payload = io.BytesIO()
    _Pickler(payload).dump(value)
    return _load, (payload.getvalue(),)

"""Makes the objects that stand, on the host, for what only a kernel can do."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from cujit import _core

_F = TypeVar("_F", bound=Callable[..., Any])


def only_in_kernels(name: str) -> NoReturn:
    """Refuse a use on the host."""
    raise NotImplementedError(f"{name} can only be used inside a kernel or a device function")


def declare(name: str, doc: str | None) -> Callable[..., Any]:
    """Return a function that the compiler replaces by its builtin `name`."""

    def stub(*args: Any, **keywords: Any) -> Any:
        only_in_kernels(name)

    stub.__name__ = stub.__qualname__ = name.rpartition(".")[2]
    stub.__doc__ = doc
    stub.__dict__["_cujit_builtin"] = name
    return stub


def builtin(function: _F) -> _F:
    """Declare the builtin that is called `cuda.` and this function's qualified name."""
    stub = declare(f"cuda.{function.__qualname__}", function.__doc__)
    return cast(_F, functools.update_wrapper(stub, function))


def declare_namespace(module: dict[str, Any], prefix: str, doc: str) -> Callable[[str], Any]:
    """Put each builtin whose name has the prefix in a module, and return its `__getattr__`.

    Having one tells type checkers that the module has more names than they can see.
    """
    for name, parameters in _core.builtin_functions(prefix).items():
        short = name.removeprefix(prefix)
        module[short] = declare(name, f"{short}({', '.join(parameters)})\n\n{doc}")

    def missing(name: str) -> NoReturn:
        raise AttributeError(f"module {module['__name__']!r} has no attribute {name!r}")

    return missing


class Register:
    """A value that differs from thread to thread, and has none on the host."""

    def __init__(self, name: str, doc: str) -> None:
        self._cujit_builtin = f"cuda.{name}"
        self.__doc__ = doc

    def __repr__(self) -> str:
        return self._cujit_builtin


class Dim3(Register):
    """Three int32 values: `x`, `y` and `z`."""

    @property
    def x(self) -> int:
        """The first dimension, along which neighbouring threads share a warp."""
        only_in_kernels(self._cujit_builtin)

    @property
    def y(self) -> int:
        """The second dimension."""
        only_in_kernels(self._cujit_builtin)

    @property
    def z(self) -> int:
        """The third dimension."""
        only_in_kernels(self._cujit_builtin)

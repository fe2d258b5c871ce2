"""Makes `numba.cuda` resolve to cujit, for programs that cannot be edited."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Modules of numba.cuda that are one of cujit's under another name.
_ALIASES = {
    "config": "cujit.config",
    "core.config": "cujit.config",
    "core.errors": "cujit.errors",
    "errors": "cujit.errors",
    "extending": "cujit.extending",
    "types": "cujit.types",
    "typing.typeof": "cujit.types",
    "vectorizers": "cujit.cuda.ufuncs.builders",
}
# Those that cujit lays out differently, with the modules that hold their names.
_FACADES = {
    "api": ["cujit.cuda"],
    "core": [],
    "cudadrv.linkable_code": ["cujit.cuda"],
    "misc": [],
    "misc.special": ["cujit.cuda"],
    "np": [],
    "np.numpy_support": ["cujit.types", "cujit.cuda"],
    "typing": ["cujit.types"],
}


class _Facade(ModuleType):
    """A package whose names are looked up in other modules, on first use."""

    def __init__(self, name: str, sources: Sequence[str]) -> None:
        super().__init__(name)
        self.__path__ = []
        self._sources = sources

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if path == "numba.cuda" or path.removeprefix("numba.cuda.") in _FACADES | _ALIASES:
            return importlib.import_module(path)
        for source in () if name.startswith("__") else self._sources:
            module = importlib.import_module(source)
            if hasattr(module, name):
                return getattr(module, name)
        raise AttributeError(f"cujit, standing in for {self.__name__}, has no {name!r}")


class _Redirect:
    """A finder and loader for `numba` and everything under `numba.cuda`."""

    def __init__(self) -> None:
        self._numba = importlib.util.find_spec("numba")

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "numba" and not f"{name}.".startswith("numba.cuda."):
            return None
        if name == "numba" and self._numba:
            return ModuleSpec(name, self, origin=self._numba.origin, is_package=True)  # type: ignore[arg-type]
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import system takes whatever stands in sys.modules afterwards. So cujit's modules keep
        # their own names and specs.
        if module.__name__ == "numba":
            self._load_numba()
        else:
            sys.modules[module.__name__] = _stand_in(module.__name__)

    def _load_numba(self) -> None:
        if self._numba and self._numba.loader:
            sys.modules["numba"] = numba = importlib.util.module_from_spec(self._numba)
            self._numba.loader.exec_module(numba)
            _share_errors()
        else:
            sys.modules["numba"] = _Facade("numba", ["cujit"])


def _stand_in(name: str) -> ModuleType:
    if name == "numba.cuda":
        return _cuda_with_facades()
    path = name.removeprefix("numba.cuda.")
    if path in _FACADES:
        return _Facade(name, _FACADES[path])
    own = _ALIASES.get(path, f"cujit.cuda.{path}")
    try:
        return importlib.import_module(own)
    except ModuleNotFoundError as error:
        if not own.startswith(error.name or own):
            raise
    raise ModuleNotFoundError(f"{name} is internal to Numba, and cujit has none", name=name)


def _cuda_with_facades() -> ModuleType:
    """Programs reach `cuda.cudadrv.driver` and the like without importing them."""
    cuda = sys.modules["numba.cuda"] = importlib.import_module("cujit.cuda")
    for name in _FACADES:
        if "." not in name and name not in dir(cuda):
            importlib.import_module(f"numba.cuda.{name}")
    return cuda


def _share_errors() -> None:
    """Let handlers that name Numba's TypingError catch cujit's."""
    from cujit.errors import TypingError

    TypingError.__bases__ += (sys.modules["numba.core.errors"].TypingError,)
    # Numba's constructor would add terminal colours to the message.
    TypingError.__init__ = Exception.__init__  # type: ignore[method-assign]


def patch_numba() -> None:
    """Make `numba.cuda`, and `numba.vectorize(target="cuda")`, resolve to cujit from now on.

    Call it before anything imports `numba.cuda`. Numba's CPU compiler keeps working. Where Numba
    is not installed, `numba` itself offers cujit's type names and `cuda`.
    """
    if any(isinstance(finder, _Redirect) for finder in sys.meta_path):
        return
    if "numba.cuda" in sys.modules:
        raise RuntimeError(
            "numba.cuda is already imported, and its users would keep it. Call patch_numba() "
            "earlier, or start the program with `python -m cujit run`."
        )
    if "numba.core.errors" in sys.modules:
        _share_errors()
    sys.meta_path.insert(0, _Redirect())

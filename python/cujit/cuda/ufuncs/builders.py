"""The `vectorize` and `guvectorize` decorators."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, overload

from cujit import types
from cujit.cuda.ufuncs.layout import Layout
from cujit.cuda.ufuncs.ufunc import GeneralizedUFunc, UFunc

Function = Callable[..., Any]

_JIT_OPTIONS = ("fastmath", "literals")
# A reduction needs no identity here, and compiled code is always cached.
_IGNORED_OPTIONS = ("identity", "cache", "nopython")


def _split_options(options: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the options for `jit`, and the names of unknown ones."""
    target = options.get("target", "cuda")
    if target != "cuda":
        raise ValueError(f"target must be 'cuda', not {target!r}. CUJIT_DEVICE chooses the device.")
    if not options.get("nopython", True):
        raise TypeError("nopython flag must be True")
    known = ("target", *_JIT_OPTIONS, *_IGNORED_OPTIONS)
    unknown = [repr(name) for name in options if name not in known]
    return {name: options[name] for name in _JIT_OPTIONS if name in options}, unknown


def _as_list(signatures: Any) -> list[Any]:
    is_many = isinstance(signatures, list | tuple) and not any(
        types.is_type(each) for each in signatures
    )
    return list(signatures) if is_many else [signatures]


@overload
def vectorize(signatures: list[Any] | str = ..., **options: Any) -> Callable[[Function], UFunc]: ...
@overload
def vectorize(signatures: Function, **options: Any) -> UFunc: ...
def vectorize(signatures: Any = (), **options: Any) -> Any:
    """Turn a function of scalars into one that applies to arrays, with NumPy's broadcasting.

    `signatures` lists the types that it accepts, such as "float32(float32, float32)". Without
    any, it is compiled for the types of each call.
    """
    if inspect.isfunction(getattr(signatures, "py_func", signatures)):
        return vectorize(**options)(signatures)
    jit_options, unknown = _split_options(options)
    if unknown:
        raise KeyError(f"Unrecognized options for vectorize: {', '.join(unknown)}")
    if "nopython" in options:
        warnings.warn("nopython kwarg for cuda target is redundant", RuntimeWarning, stacklevel=2)

    def decorate(function: Function) -> UFunc:
        given = _as_list(signatures)
        parameters = (
            types.normalize_signature(given[0])[0]
            if given
            else inspect.signature(getattr(function, "py_func", function)).parameters
        )
        ufunc = UFunc(function, Layout(((),) * len(parameters), ((),)), jit_options)
        for signature in given:
            ufunc.add(signature)
        return ufunc

    return decorate


def guvectorize(
    signatures: Any, layout: str, **options: Any
) -> Callable[[Function], GeneralizedUFunc]:
    """Turn a function of sub-arrays into one that loops over all their leading dimensions.

    `layout` names the core dimensions, as in "(m,n),(n)->(m)". The function takes its outputs as
    its last arguments, and a scalar output as an array of one item.
    """
    jit_options, unknown = _split_options(options)
    if unknown:
        raise TypeError(f"The following target options are not supported: {', '.join(unknown)}")
    parsed = Layout.parse(layout)

    def decorate(function: Function) -> GeneralizedUFunc:
        gufunc = GeneralizedUFunc(function, parsed, jit_options)
        for signature in _as_list(signatures):
            gufunc.add(signature)
        return gufunc

    return decorate


class CUDAVectorize:
    """What `numba.vectorize(target="cuda")` builds with, under `patch_numba`."""

    def __init__(self, function: Function, targetoptions: dict[str, Any], **options: Any) -> None:
        self._function, self._options = function, targetoptions
        self._signatures: list[Any] = []

    def add(self, signature: Any) -> None:
        """Add a signature."""
        self._signatures.append(signature)

    def disable_compile(self) -> None:
        """Do nothing: signatures already fix the loops."""

    def build_ufunc(self) -> Any:
        """Compile the function for the signatures."""
        return vectorize(self._signatures, **self._options)(self._function)


class CUDAGUFuncVectorize(CUDAVectorize):
    """What `numba.guvectorize(target="cuda")` builds with, under `patch_numba`."""

    def __init__(self, function: Function, layout: str, **options: Any) -> None:
        if options["writable_args"]:
            raise TypeError("writable_args are not supported")
        super().__init__(function, **options)
        self._layout = layout

    def build_ufunc(self) -> Any:
        """Compile the function for the signatures."""
        return guvectorize(self._signatures, self._layout, **self._options)(self._function)

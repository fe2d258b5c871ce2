"""Compile a function to code that is used elsewhere. No GPU is needed."""

from collections.abc import Callable
from typing import Any

from cujit import types
from cujit.cuda.compiled import Capability, Compiled
from cujit.cuda.decorators import jit


def compile_ptx(
    pyfunc: Callable[..., Any], sig: Any, *, cc: Capability | None = None, **options: Any
) -> tuple[str, types.Type]:
    """Return a function's PTX and its result type. The options are those of `cuda.jit`."""
    dispatcher = jit(pyfunc, **options)
    arguments, result = types.normalize_signature(sig)
    compiled = Compiled(
        dispatcher.py_func, arguments, result, dispatcher.options, embed_arrays=True
    )
    return compiled.ptx(cc), compiled.signature.return_type

"""NumPy's ufuncs in kernels: on scalars, or on arrays with an output, as in `np.sin(a, out)`."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cujit import types
from cujit.errors import TypingError
from cujit.extending import overload
from cujit.library.elementwise import ROUTINES
from cujit.library.overlap import require_read_in_time

_Routine = Callable[..., Any]
_Dtypes = Sequence[np.dtype[Any]]

_SCALARS = types.Number | types.Boolean | types.NPDatetime | types.NPTimedelta
# Long doubles, objects and times. As in Numba, float16 is computed and returned as float32.
_SKIPPED_LOOPS = frozenset("gGOmMe")


def _dtype(operand: types.Type) -> np.dtype[Any] | None:
    element = operand.dtype if isinstance(operand, types.Array) else operand
    if isinstance(element, types.Literal) and not isinstance(element, types.Opaque):
        element = element.literal_type
    if isinstance(element, types.BFloat):
        return np.dtype(np.float32)
    return types.as_dtype(element) if isinstance(element, _SCALARS) else None


def _find_loop(ufunc: np.ufunc, given: _Dtypes) -> _Dtypes | None:
    """Take the first loop that holds the operands. As in Numba, integers give way to any float."""
    has_inexact = any(dtype.kind in "fc" for dtype in given)

    def holds(operand: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
        gives_way = has_inexact and operand.kind in "iu" and wanted.kind in "fc"
        return gives_way or np.can_cast(operand, wanted) or (ufunc, operand.kind) == (np.ldexp, "u")

    for codes in ufunc.types:
        if _SKIPPED_LOOPS.isdisjoint(codes):
            loop = [np.dtype(code) for code in codes.replace("->", "")]
            if all(map(holds, given, loop)):
                return loop
    return None


def _find_time_loop(ufunc: np.ufunc, given: _Dtypes) -> _Dtypes | None:
    try:
        return ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))
    except (TypeError, OverflowError):
        return None


def _scalar_function(ufunc: np.ufunc, operands: Sequence[types.Type]) -> _Routine | None:
    given = [dtype for dtype in map(_dtype, operands) if dtype is not None]
    if len(given) < len(operands):
        return None
    has_time = any(dtype.kind in "mM" for dtype in given)
    loop = _find_time_loop(ufunc, given) if has_time else _find_loop(ufunc, given)
    if loop is None or loop[0].kind not in ROUTINES[ufunc]:
        return None
    casts = [types.from_dtype(dtype) for dtype in loop]
    return _with_casts(ROUTINES[ufunc][loop[0].kind], casts[: ufunc.nin], casts[ufunc.nin :])


def _with_casts(
    routine: _Routine, inputs: Sequence[_Routine], outputs: Sequence[_Routine]
) -> _Routine:
    left, right, first, second = inputs[0], inputs[-1], outputs[0], outputs[-1]
    finish = first if len(outputs) == 1 else lambda pair: (first(pair[0]), second(pair[1]))
    if len(inputs) == 1:
        return lambda x: finish(routine(left(x)))
    return lambda x, y: finish(routine(left(x), right(y)))


def _spread_over(out: Any, operand: Any) -> Any:
    if not isinstance(operand, np.ndarray):
        return operand
    spread = np.broadcast_to(operand, out.shape)
    require_read_in_time(out, spread)
    return spread


def _element(operand: Any, index: Any) -> Any:
    return operand[index] if isinstance(operand, np.ndarray) else operand


def _array_function(scalar: _Routine, arity: int) -> _Routine:
    def unary(x: Any, out: Any) -> Any:
        x = _spread_over(out, x)
        for index in np.ndindex(out.shape):
            out[index] = scalar(_element(x, index))
        return out

    def binary(x: Any, y: Any, out: Any) -> Any:
        x, y = _spread_over(out, x), _spread_over(out, y)
        for index in np.ndindex(out.shape):
            out[index] = scalar(_element(x, index), _element(y, index))
        return out

    return unary if arity == 1 else binary


def _choose(ufunc: np.ufunc, operands: Sequence[types.Type], out: types.Type | None) -> Any:
    scalar = _scalar_function(ufunc, operands)
    if scalar is None:
        return None
    if out is not None:
        is_usable = isinstance(out, types.Array) and ufunc.nout == 1
        return _array_function(scalar, ufunc.nin) if is_usable else None
    if any(isinstance(each, types.Array) and each.ndim for each in operands):
        raise TypingError(
            "a kernel cannot allocate the result of an operation on arrays; "
            f"give it a place, as in np.{ufunc.__name__}({'a, b' if ufunc.nin > 1 else 'a'}, out)"
        )
    if not any(isinstance(each, types.Array) for each in operands):
        return scalar
    if ufunc.nin == 1:
        return lambda x: scalar(x[()])
    return lambda x, y: scalar(_element(x, ()), _element(y, ()))


def _overload_ufunc(ufunc: np.ufunc) -> None:
    if ufunc.nin == 1:
        overload(ufunc)(lambda x, /, out=None: _choose(ufunc, [x], out))
    else:
        overload(ufunc)(lambda x, y, /, out=None: _choose(ufunc, [x, y], out))


def _overload_operator(name: str, ufunc: np.ufunc) -> None:
    @overload(getattr(operator, f"i{name.rstrip('_')}"))
    def in_place(a: types.Type, b: types.Type) -> Any:
        return (lambda a, b: ufunc(a, b, a)) if isinstance(a, types.Array) and a.ndim else None

    @overload(getattr(operator, name))
    def plain(a: types.Type, b: types.Type) -> Any:
        has_array = isinstance(a, types.Array) or isinstance(b, types.Array)
        return _choose(ufunc, [a, b], None) if has_array else None


for _ufunc in ROUTINES:
    _overload_ufunc(_ufunc)

for _name, _ufunc in {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and_": np.bitwise_and,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}.items():
    _overload_operator(_name, _ufunc)

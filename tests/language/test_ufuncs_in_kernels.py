import numpy as np
import pytest
from language_support import all_pairs, assert_same, edges, evaluate, member, result_type, run

from cujit import cuda, float32, float64, int8, int64

UFUNCS = sorted(
    {each for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature},
    key=lambda ufunc: ufunc.__name__,
)


def comparable(ufunc, columns, expected):
    """Leave out the rows where NumPy's own result depends on its version or on the platform."""
    rows = np.full(len(expected), True)
    if columns[0].dtype.kind == "c":
        rows = np.isfinite(expected)
    elif ufunc is np.reciprocal and expected.dtype.kind in "iu":
        rows = columns[0] != 0
    elif ufunc is np.spacing:
        rows = np.isfinite(expected)
    elif ufunc is np.copysign:
        rows = ~np.isnan(columns[1])
    return rows


@pytest.mark.no_debug
@pytest.mark.parametrize("arity", [1, 2])
@pytest.mark.parametrize("code", "?bIlfdD")
def test_every_ufunc_matches_numpy(code, arity):
    columns = all_pairs(*[edges(code)] * arity)
    ufuncs = [u for u in UFUNCS if any(loop.startswith(f"{code * arity}->") for loop in u.types)]
    unsupported = (np.power,) if code in "bl" else ()
    cases = [(u, position) for u in ufuncs if u not in unsupported for position in range(u.nout)]
    functions = [u if u.nout == 1 else member(u, position) for u, position in cases]
    for (ufunc, position), actual in zip(cases, evaluate(functions, *columns)):
        with np.errstate(all="ignore"):
            expected = ufunc(*columns) if ufunc.nout == 1 else ufunc(*columns)[position]
        rows = comparable(ufunc, columns, expected)
        operands = [column[rows] for column in columns]
        assert_same(actual[rows], expected[rows], operands, ulps=16, label=ufunc.__name__)


def test_no_ufunc_is_missing():
    operands = [float64, int64, np.dtype("m8[s]")]
    for ufunc in UFUNCS:
        assert any(result_type(ufunc, *[each] * ufunc.nin) for each in operands), ufunc


def test_integer_powers():
    base, exponent = all_pairs(edges(np.int32), np.array([0, 1, 5, 40], np.int32))
    assert_same(evaluate([np.power], base, exponent)[0], base**exponent)
    with pytest.raises(ValueError, match="negative integer powers"):
        run(lambda a: a.fill(np.power(2, a[0])), np.array([-1]))


@pytest.mark.parametrize(
    ("ufunc", "operands", "expected"),
    [
        (np.sqrt, [int8], float32),
        (np.sqrt, [int64], float64),
        (np.sin, [np.float16], float32),
        (np.maximum, [float32, int64], float32),
        (np.add, [int8, int8], int8),
        (np.ldexp, [float32, int64], float32),
        (np.bitwise_and, [float32, float32], None),
    ],
)
def test_the_loop_is_chosen_as_in_numba(ufunc, operands, expected):
    assert result_type(ufunc, *operands) == expected


def with_outputs(out, a):
    np.sqrt(a, out[0])
    np.subtract(a[0], a[:, :1], out=out[1])
    np.maximum(a, 2, out=out[2])
    np.exp2(3, out[3])
    np.add(out[3, :, 0], out[3, :, 1], out[3, :, 2])
    np.negative(out[3, 0, 1:], out[3, 0, :-1])


def test_arrays_broadcast_to_an_output():
    a = np.arange(6).reshape(2, 3)
    actual, expected = np.zeros((2, 4, 2, 3))
    run(with_outputs, actual, a)
    with_outputs(expected, a)
    np.testing.assert_array_equal(actual, expected)


def test_weak_literals_keep_float32():
    function = cuda.jit(
        lambda x: np.ldexp(np.clip(np.maximum(x, 0.5), 0.0, 2.0), 3), literals="weak"
    )
    assert function.compile_device([float32]).signature.return_type == float32

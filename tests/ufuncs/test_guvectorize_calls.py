import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cujit import cuda


@pytest.fixture(scope="module")
def matvec():
    @cuda.guvectorize(["void(float32[:, :], float32[:], float32[:])"], "(m,n),(n)->(m)")
    def matvec(matrix, vector, out):
        for i in range(matrix.shape[0]):
            out[i] = 0
            for j in range(matrix.shape[1]):
                out[i] += matrix[i, j] * vector[j]

    return matvec


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) % 17


@pytest.mark.parametrize(
    ("matrices", "vectors"), [((), ()), ((300,), ()), ((5, 1), (7,)), ((), (2, 3)), ((0,), ())]
)
def test_outer_dimensions_broadcast(matvec, matrices, vectors):
    a, x = counting(*matrices, 2, 3), counting(*vectors, 3)
    expected = (a @ x[..., None])[..., 0]
    assert_array_equal(matvec(a, x), expected, strict=True)
    assert_array_equal(matvec(cuda.to_device(a), x).copy_to_host(), expected, strict=True)


def test_scalars_in_and_several_outputs():
    @cuda.guvectorize(["void(int32[:], int32, int32[:], int64[:], int32[:])"], "(n),(),()->(),(n)")
    def scale(row, factor, offset, total, scaled):
        total[0] = 0
        for i in range(row.size):
            scaled[i] = row[i] * factor + offset[0]
            total[0] += scaled[i]

    rows, offsets = np.arange(12, dtype=np.int32).reshape(4, 3), np.int32([1, 2, 3, 4])
    totals, scaled = scale(rows, 2, offsets)
    assert_array_equal(scaled, rows * 2 + offsets[:, None], strict=True)
    assert_array_equal(totals, scaled.sum(axis=1), strict=True)
    assert scale(rows[1], 2, 5)[0] == 39


def test_what_the_function_leaves_of_a_host_output_stays():
    @cuda.guvectorize(["void(float32[:], float32[:])"], "(n)->(n)")
    def first_only(row, out):
        out[0] = row[0]

    out = np.full((2, 2), 9, np.float32)
    first_only(counting(2, 2), out)
    assert_array_equal(out, [[0, 9], [2, 9]])


def test_core_dimensions_must_agree(matvec):
    with pytest.raises(ValueError, match="n = 4, where n was 3"):
        matvec(counting(2, 3), counting(4))
    with pytest.raises(ValueError, match="too few dimensions"):
        matvec(counting(3), counting(3))


@pytest.mark.parametrize(
    ("signature", "layout", "error", "message"),
    [
        ("void(f4[:], f4[:])", "(n)->(m)", NameError, "undefined output symbols: m"),
        ("void(f4[:], f4[:])", "(n->(n)", ValueError, "is not a layout"),
        ("void(f4[:], f4[:])", "(m,n)->(n)", TypeError, "argument 1"),
        ("void(f4[:], f4)", "(n)->()", TypeError, "argument 2"),
        ("f4(f4[:], f4[:])", "(n)->(n)", TypeError, "cannot return values"),
    ],
)
def test_bad_definitions(signature, layout, error, message):
    with pytest.raises(error, match=message):
        cuda.guvectorize([signature], layout)(lambda a, b: None)

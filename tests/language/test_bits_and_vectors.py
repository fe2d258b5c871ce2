import numpy as np
import pytest
from language_support import INTEGERS, edges, evaluate, run

from cujit import cuda, float32, int32, uint32
from cujit.errors import TypingError


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bit_counts_use_the_operands_width(dtype):
    x = edges(dtype)
    width = 8 * x.itemsize
    unsigned = [each % 2**width for each in x.tolist()]
    popc, clz, ffs, brev = evaluate([cuda.popc, cuda.clz, cuda.ffs, cuda.brev], x)
    assert popc.tolist() == [each.bit_count() for each in unsigned]
    assert clz.tolist() == [width - each.bit_length() for each in unsigned]
    assert ffs.tolist() == [(each & -each).bit_length() for each in unsigned]
    word = 64 if dtype is np.uint64 else 32
    assert brev.tolist() == [int(f"{each % 2**word:0{word}b}"[::-1], 2) for each in x.tolist()]


def test_integer_methods_count_the_magnitude():
    x = edges(np.int16)
    methods = [lambda x: x.bit_count(), lambda x: x.bit_length()]
    for method, actual in zip(methods, evaluate(methods, x)):
        assert actual.tolist() == list(map(method, x.tolist()))


def test_limits_of_a_type():
    functions = [lambda x: np.finfo(type(x)).eps, lambda x: np.iinfo(np.dtype("i2")).min]
    assert [each[0] for each in evaluate(functions, np.ones(1, np.float32))] == [2**-23, -(2**15)]


def test_selp_fma_cbrt_and_view():
    x = np.array([1 + 2**-23, -27], np.float32)
    functions = [lambda x: cuda.selp(x > 0, x, float32(9)), lambda x: cuda.fma(x, x, -(x * x))]
    chosen, error, root, bits = evaluate([*functions, cuda.cbrt, lambda x: x.view(uint32)], x)
    assert (chosen.tolist(), error.tolist(), root[1]) == ([x[0], 9], [2**-46, 0], -3)
    assert bits.tolist() == x.view(np.uint32).tolist()


def test_a_scalar_view_keeps_its_size():
    with pytest.raises(TypingError, match="another size"):
        run(lambda x: x.view(int32), 1.0)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.float16, np.float32, np.int64])
def test_cache_hints_load_and_store(dtype):
    loads = (cuda.ldca, cuda.ldcg, cuda.ldcs, cuda.ldlu, cuda.ldcv)
    stores = (cuda.stcg, cuda.stcs, cuda.stwb, cuda.stwt, cuda.stcg)

    def kernel(out, a):
        for i, (load, store) in cuda.unroll(enumerate(zip(loads, stores))):
            store(out, (1, i), load(a, -1 - i))

    out = np.zeros((2, 5), dtype)
    run(kernel, out, np.arange(1, 6).astype(dtype))
    assert out.tolist() == [[0] * 5, [5, 4, 3, 2, 1]]


def test_a_cache_hint_needs_plain_numbers():
    with pytest.raises(TypingError, match="integer or float"):
        run(lambda a: cuda.ldcs(a, 0), np.zeros(1, complex))


def test_vectors_are_built_from_any_mix():
    def kernel(out, x):
        pair = cuda.int2(x, x + 1)
        v = cuda.float32x4(0.5, pair, cuda.uchar1(257))
        out[:] = v.x, v.y, v.z, v.w

    out = np.zeros(4)
    run(kernel, out, 7)
    assert out.tolist() == [0.5, 7, 8, 1]


def test_an_array_can_be_viewed_as_vectors():
    def kernel(out, a):
        staged = cuda.shared.array(1, cuda.float4)
        staged[0] = a.view(cuda.float4)[1]
        x, y, z, _ = v = staged[0]
        out.view(cuda.float4)[0] = cuda.float4(v[-1], z, y, x)

    out = np.zeros(4, np.float32)
    run(kernel, out, np.arange(8, dtype=np.float32))
    assert out.tolist() == [7, 6, 5, 4]


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda: cuda.int3(1, 2), "3 components, not 2"), (lambda: cuda.int2(1, 2).z, "'z'")],
)
def test_vector_mistakes(function, message):
    with pytest.raises(TypingError, match=message):
        run(function)

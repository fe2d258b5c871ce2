import numpy as np
import pytest

from cujit import cuda


@pytest.fixture(scope="module")
def total():
    return cuda.reduce(lambda a, b: a + b)


@pytest.mark.parametrize("size", [0, 1, 2, 255, 256, 257, 1024, 1281, 8192, 8193, 100_003])
def test_each_item_counts_once(total, size):
    values = np.random.default_rng(size).integers(1, 1000, size)
    assert total(values, init=7) == values.sum() + 7


@pytest.mark.gpu
def test_more_items_than_one_round_of_blocks_takes(total):
    assert total(np.ones(40_000_001, np.int32)) == 40_000_001


def test_needs_no_identity():
    smallest = cuda.reduce(lambda a, b: min(a, b))
    values = np.arange(9000, 5, -1, dtype=np.float32)
    result = smallest(values)
    assert (result, result.dtype) == (6, np.float32)
    assert (smallest(values, init=2), smallest(values[:0])) == (2, 0)


def test_size_strides_stream_and_result_on_the_device(total):
    values, stream = cuda.to_device(np.arange(100)), cuda.stream()
    assert total(values[::2], size=10, stream=stream) == 90
    result = cuda.to_device(np.array([-1, -1]))
    assert total(values, res=result) is None
    assert result.copy_to_host().tolist() == [4950, -1]
    total(values[:0], res=result, init=3)
    assert result.copy_to_host().tolist() == [3, -1]


def test_bad_arguments(total):
    with pytest.raises(TypeError, match="1-D"):
        total(np.zeros((2, 2)))
    with pytest.raises(TypeError, match="res must be"):
        total(np.zeros(2), res=cuda.device_array(1, np.int32))

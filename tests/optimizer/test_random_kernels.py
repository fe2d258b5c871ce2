import pytest
from random_kernels import results


@pytest.mark.no_cubin
@pytest.mark.no_debug
@pytest.mark.parametrize("seed", range(60))
def test_passes_change_no_bit(seed):
    plain, usual, eager = results(seed)
    assert plain == usual == eager

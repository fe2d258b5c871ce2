import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cujit import cuda
from cujit.cuda import random


@pytest.fixture(scope="module")
def reference():
    """Numba's generator, which also runs on the host."""
    pytest.importorskip("numba_cuda")
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda needs it, and NumPy 2.5 has none.
    return pytest.importorskip("numba.cuda.random")


def reference_states(reference, count, seed, start=0):
    states = np.empty(count, random.xoroshiro128p_dtype)
    reference.init_xoroshiro128p_states_cpu(states, seed, start)
    return states


@pytest.mark.parametrize(
    ("count", "seed", "start"), [(1, 0, 0), (1000, 1, 0), (129, -5, 3), (64, 2**62, 12_345)]
)
def test_states_are_numbas(reference, count, seed, start):
    states = random.create_xoroshiro128p_states(count, seed, start).copy_to_host()
    assert_array_equal(states, reference_states(reference, count, seed, start))


def test_a_distant_subsequence_is_reached_at_once():
    @cuda.jit
    def jump(states):
        random.xoroshiro128p_jump(states, 0)

    states = random.create_xoroshiro128p_states(1, 9, 2**60 - 1)
    jump[1, 1](states)
    expected = random.create_xoroshiro128p_states(1, 9, 2**60)
    assert_array_equal(states.copy_to_host(), expected.copy_to_host())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_draws_are_numbas(reference, distribution, dtype):
    name = f"xoroshiro128p_{distribution}_{dtype}"
    draw = getattr(random, name)

    @cuda.jit
    def fill(states, out):
        i = cuda.grid(1)
        for j in range(out.shape[1]):
            out[i, j] = draw(states, i)

    out = np.zeros((8, 50))
    fill[1, 8](random.create_xoroshiro128p_states(8, seed=3), out)
    states = reference_states(reference, 8, 3)
    expected = [[getattr(reference, name)(states, i) for _ in range(50)] for i in range(8)]
    # The normal draws call log and cos, whose last bits depend on the target.
    assert_allclose(out, expected, rtol=0, atol=0 if distribution == "uniform" else 2e-6)


def test_a_uniform_float32_never_rounds_up_to_one():
    @cuda.jit
    def draw(states, out):
        out[0] = random.xoroshiro128p_uniform_float32(states, 0)

    out = np.zeros(1, np.float32)
    draw[1, 1](np.array([(2**64 - 1, 0)], random.xoroshiro128p_dtype), out)
    assert out[0] == np.nextafter(np.float32(1), 0)


def test_bad_arguments():
    with pytest.raises(TypeError, match="xoroshiro128p_dtype"):
        random.init_xoroshiro128p_states(cuda.device_array(4), 1)
    with pytest.raises(ValueError, match="subsequence_start"):
        random.create_xoroshiro128p_states(4, 1, subsequence_start=-1)

"""Both targets give the bits that a GPU was recorded to give."""

import instruction_cases
import numpy as np
import pytest

from cujit import cuda


@pytest.fixture
def has_all_instructions(on_gpu):
    if on_gpu and cuda.get_current_device().compute_capability < (9, 0):
        pytest.skip("some of the instructions need compute capability 9.0")


@pytest.mark.no_cubin
@pytest.mark.no_debug
@pytest.mark.usefixtures("has_all_instructions")
@pytest.mark.parametrize("family", instruction_cases.FAMILIES)
def test_instructions_give_the_recorded_bits(family):
    recorded = instruction_cases.recorded()
    outputs = instruction_cases.run(instruction_cases.FAMILIES[family])
    digests = {case: instruction_cases.digest(case, bits) for case, bits in outputs.items()}
    assert [case for case, digest in digests.items() if digest != recorded[case]] == []


APPROXIMATE = {
    "sin.approx.f32 %0, %1;": np.sin,
    "cos.approx.ftz.f32 %0, %1;": np.cos,
    "ex2.approx.f32 %0, %1;": np.exp2,
    "lg2.approx.f32 %0, %1;": np.log2,
    "tanh.approx.f32 %0, %1;": np.tanh,
    "rcp.approx.ftz.f32 %0, %1;": np.reciprocal,
    "sqrt.approx.f32 %0, %1;": np.sqrt,
    "rsqrt.approx.f32 %0, %1;": lambda x: x**-0.5,
    "div.approx.f32 %0, 3.0, %1;": lambda x: 3 / x,
    "div.full.f32 %0, %1, 3.0;": lambda x: x / 3,
}


@pytest.mark.parametrize("text", APPROXIMATE)
def test_approximate_instructions_are_within_their_tolerance(text):
    @cuda.jit
    def kernel(out, x):
        i = cuda.grid(1)
        out[i] = cuda.inline_ptx(text, "=f", np.float32, "f", x[i])

    x = np.linspace(0.01, 3, 256, dtype=np.float32)
    out = np.empty_like(x)
    kernel[1, x.size](out, x)
    tolerance = 2**-11 if text.startswith("tanh") else 2**-20
    np.testing.assert_allclose(out, APPROXIMATE[text](np.float64(x)), tolerance, 2**-20)

"""Libraries from PyPI that were written for numba.cuda, unmodified."""

import importlib.util

import pytest

PATCH = """
        import cujit
        cujit.patch_numba()
        import numpy as np
        from cujit.cuda.dispatcher import compile_listeners
        compiled = []
        compile_listeners.append(compiled.append)
"""


def needs(library):
    return pytest.mark.skipif(not importlib.util.find_spec(library), reason=f"needs {library}")


@needs("stumpy")
def test_stumpy_finds_the_matrix_profile(run_python):
    run_python(f"""{PATCH}
        import stumpy

        series, width = np.random.default_rng(0).random(300), 20
        profile = stumpy.gpu_stump(series, width)
        assert compiled

        windows = np.lib.stride_tricks.sliding_window_view(series, width)
        windows = (windows - windows.mean(1, keepdims=True)) / windows.std(1, keepdims=True)
        distances = np.linalg.norm(windows[:, None] - windows, axis=2)
        i, j = np.indices(distances.shape)
        distances[abs(i - j) <= width // 4] = np.inf
        np.testing.assert_allclose(profile[:, 0].astype(float), distances.min(1), atol=1e-8)
        np.testing.assert_array_equal(profile[:, 1].astype(int), distances.argmin(1))
    """)


@needs("disimpy")
def test_disimpy_simulates_diffusion(run_python):
    run_python(f"""{PATCH}
        vars(np).setdefault("trapz", np.trapezoid)  # It was written for NumPy 1.
        from disimpy import gradients, simulations, substrates

        walkers, diffusivity, radius = 20_000, 2e-9, 5e-6
        b = np.linspace(1, 2e9, 5)
        gradient, dt = gradients.pgse(5e-3, 20e-3, 200, b, np.tile([1.0, 0, 0], (5, 1)))

        def simulate(substrate):
            return simulations.simulation(
                walkers, diffusivity, gradient, dt, substrate, final_pos=True, quiet=True
            )

        signal, _ = simulate(substrates.free())
        assert compiled
        np.testing.assert_allclose(signal / walkers, np.exp(-b * diffusivity), atol=0.02)

        _, positions = simulate(substrates.sphere(radius))
        distances = np.linalg.norm(positions, axis=1) / radius
        assert distances.max() < 1 and abs(distances.mean() - 3 / 4) < 0.01
    """)

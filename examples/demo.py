"""Compile a kernel, show its PTX, run it on the best device present and check the result."""

import time

import numpy as np

from cujit import cuda
from cujit.errors import CudaSupportError


@cuda.jit
def blur(signal, out):
    i = cuda.grid(1)
    if 0 < i < signal.size - 1:
        out[i] = (signal[i - 1] + 2 * signal[i] + signal[i + 1]) / 4


try:
    print(cuda.compile_ptx(blur, "void(float64[::1], float64[::1])", cc=(9, 0))[0])
except CudaSupportError as error:
    print(f"No PTX to show: {error}")

signal = np.random.default_rng(0).random(1_000_000)
on_device, out = cuda.to_device(signal), cuda.to_device(np.zeros_like(signal))
for label in ("Compile and first run", "Second run"):
    start = time.perf_counter()
    blur[signal.size // 256 + 1, 256](on_device, out)
    cuda.synchronize()
    print(f"{label}: {1000 * (time.perf_counter() - start):.2f} ms")

expected = np.convolve(signal, [0.25, 0.5, 0.25], "valid")
np.testing.assert_allclose(out.copy_to_host()[1:-1], expected)
print(f"The result from {cuda.get_current_device().name} matches NumPy.")

"""Heat spreading through a plate: a stencil, with pairs of time steps replayed from a graph."""

import numpy as np

from cujit import cuda

SIZE, STEPS, RATE = 256, 400, 0.2


@cuda.jit
def step(old, new):
    x, y = cuda.grid(2)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        around = old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]
        new[y, x] = old[y, x] + RATE * (around - 4 * old[y, x])


# One sine mode keeps its shape and decays by a known factor in each step.
wave = np.sin(np.linspace(0, 4 * np.pi, SIZE))
initial = np.outer(wave, wave)
front, back = cuda.to_device(initial), cuda.to_device(initial)

launch = step[(SIZE // 32, SIZE // 8), (32, 8)]
with cuda.graph() as two_steps:
    launch(front, back)
    launch(back, front)
for _ in range(STEPS // 2):
    two_steps.launch()

plate = front.copy_to_host()
decay = (1 - 8 * RATE * np.sin(2 * np.pi / (SIZE - 1)) ** 2) ** STEPS
np.testing.assert_allclose(plate, decay * initial, atol=1e-12)
print(f"After {STEPS} steps the peak is {plate.max():.4f}; theory gives {decay:.4f}.")

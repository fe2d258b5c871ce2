"""Kernels that the tests of the host API share."""

from cujit import cuda

SLOW = 150
"""Milliseconds that a slow kernel takes: far longer than the host needs to queue what follows."""


@cuda.jit
def add(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i] + y[i]


@cuda.jit
def increment(a):
    i = cuda.grid(1)
    if i < a.size:
        a[i] += 1


@cuda.jit
def copy(source, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = source[i]


@cuda.jit(device=True)
def dawdle(milliseconds):
    for _ in range(milliseconds * 2):
        cuda.nanosleep(500_000)


@cuda.jit
def slow_fill(out, value, milliseconds):
    dawdle(milliseconds)
    i = cuda.grid(1)
    if i < out.size:
        out[i] = value


@cuda.jit
def slow_copy(source, out, milliseconds):
    dawdle(milliseconds)
    i = cuda.grid(1)
    if i < out.size:
        out[i] = source[i]


@cuda.jit
def refuse_negative(a):
    if a[cuda.grid(1)] < 0:
        raise ValueError("negative mass")


class Foreign:
    """An array of an unknown library, which has only the CUDA array interface."""

    def __init__(self, array, **changes):
        self.array = array
        self.changes = changes

    @property
    def __cuda_array_interface__(self):
        return self.array.__cuda_array_interface__ | self.changes


class DLPackOnly:
    """An array of an unknown library, which has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

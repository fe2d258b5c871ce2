import numpy as np

from cujit import cuda


@cuda.jit(device=True)
def put(array, index):
    array[index] = 1  # The stray write.


@cuda.jit(lineinfo=True, debug=False)
def fill(array, stride):
    put(array, cuda.grid(1) * stride)


fill[1, 2](cuda.to_device(np.zeros(4)), 4)
cuda.synchronize()

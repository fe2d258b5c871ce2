import numpy as np

from cujit import cuda


@cuda.jit(device=True, inline="always")
def square(x):
    product = x * x
    return product


def make_kernel(limit):
    @cuda.jit
    def accumulate(values, result, scale):
        row = cuda.grid(1)
        total = 0
        for k in range(3):
            if k == 1:
                continue
            term = square(values[row, k])
            total += term * scale
        while total > limit:
            total //= 2
        if row % 2:
            shift = 1
        else:
            shift = 0.5
        result[row] = total + shift

    return accumulate


result = np.zeros(80)
make_kernel(20)[2, 40](np.arange(1.0, 241).reshape(80, 3), result, 3)
print("first:", result[0])

import numpy as np

from cujit import cuda

COUNT = 8


@cuda.jit(debug=True, opt=False)
def mirror(values, result):
    i = cuda.grid(1)
    tile = cuda.shared.array(COUNT, np.int64)
    breakpoint()
    tile[i] = -values[COUNT - 1 - i]
    cuda.syncthreads()
    result[i] = tile[COUNT - 1 - i]
    if i == 0:
        breakpoint()
        changing = True
        changing = 0x80000000
        changing = 0x8000000000000000
        changing = 3.141592653589793
        changing = (changing, i)
        result[0] = changing[1]


result = np.ones(COUNT, np.int64)
mirror[1, COUNT](np.arange(COUNT), result)
print("result:", result.tolist())

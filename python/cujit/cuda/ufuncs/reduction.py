"""`cuda.reduce`: combine the items of an array with a function of two arguments."""

from collections.abc import Callable
from typing import Any

from cujit import cuda
from cujit.cuda.ufuncs.operands import normalize, to_host

_THREADS = 256
# Four loads in flight for each thread, and enough blocks to fill the largest GPUs twice over.
_BATCH = 4 * _THREADS
_MOST_BLOCKS = 2048
_SMALLEST_CHUNK = 8 * _BATCH


def _make_kernel(combine: Any) -> Any:
    def reduce_chunks(values: Any, chunk: int, initial: Any, results: Any) -> None:
        partial = cuda.shared.array(_THREADS, results.dtype)
        thread = cuda.threadIdx.x
        start = cuda.blockIdx.x * chunk
        stop = min(start + chunk, values.size)

        i = start + thread
        if i < stop:
            total = values[i]
            i += _THREADS
            while i + 3 * _THREADS < stop:
                first = combine(values[i], values[i + _THREADS])
                second = combine(values[i + 2 * _THREADS], values[i + 3 * _THREADS])
                total = combine(total, combine(first, second))
                i += _BATCH
            for rest in range(i, stop, _THREADS):
                total = combine(total, values[rest])
            partial[thread] = total

        step = _THREADS // 2
        while step:
            cuda.syncthreads()
            if thread < step and start + thread + step < stop:
                partial[thread] = combine(partial[thread], partial[thread + step])
            step //= 2
        if thread == 0:
            if initial is not None:
                partial[0] = combine(partial[0], initial)
            results[cuda.blockIdx.x] = partial[0]

    return cuda.jit(reduce_chunks)


class Reduce:
    """Reduces 1-D arrays with a function that is associative and commutative."""

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        is_jitted = hasattr(function, "py_func")
        self._function = function if is_jitted else cuda.jit(function, device=True)
        self._kernel = _make_kernel(self._function)

    def __reduce__(self) -> Any:
        return type(self), (self._function,)

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = None, stream: Any = 0
    ) -> Any:
        """Combine the first `size` items of `arr`, and `init` if given, in the array's type.

        An empty array without `init` gives 0.

        Return the result, or if `res` is a device array, store it in `res[0]` without waiting.
        """
        values = normalize(arr)
        if size is not None and values.ndim == 1:
            values = values[:size]
        if init is None and values.size == 0:
            init = 0
        initial = None if init is None else values.dtype.type(init)
        return self.combine(values, values.dtype, initial, res, stream)

    def combine(self, values: Any, dtype: Any, initial: Any, result: Any, stream: Any) -> Any:
        """Reduce in `dtype`, with `initial` unless that is None, into `result` unless that is."""
        if values.ndim != 1:
            raise TypeError(f"only a 1-D array can be reduced, and this has shape {values.shape}")
        if result is not None:
            result = normalize(result)
            if (result.ndim, result.dtype) != (1, dtype) or result.size == 0:
                raise TypeError(f"res must be a 1-D array of {dtype} with room for one item")
        if values.size == 0:
            if result is None:
                return initial
            values, initial = normalize([initial]), None
        if not isinstance(values, cuda.DeviceNDArray):
            values = cuda.to_device(values, stream=stream)

        if values.size > _SMALLEST_CHUNK:
            chunk = max(_SMALLEST_CHUNK, -(-values.size // (_MOST_BLOCKS * _BATCH)) * _BATCH)
            partials = cuda.device_array(-(-values.size // chunk), dtype, stream=stream)
            self._kernel[partials.size, _THREADS, stream](values, chunk, None, partials)
            values = partials
        total = cuda.device_array(1, dtype, stream=stream) if result is None else result
        self._kernel[1, _THREADS, stream](values, _SMALLEST_CHUNK, initial, total)
        return to_host(total, None, stream)[0] if result is None else None


reduce = Reduce

import pickle

import numpy as np

from cujit import cuda, float64

TABLE = np.array([10, 20, 30])


def copied(value):
    return pickle.loads(pickle.dumps(value))


def make_kernel(offset):
    @cuda.jit(device=True)
    def shifted(x):
        return float64(x + offset)

    @cuda.jit
    def look_up(out):
        i = cuda.grid(1)
        out[i] = shifted(TABLE[i])

    return look_up


@cuda.jit("int64(int64)", device=True)
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def test_closures_globals_and_callees_travel(run_python, tmp_path):
    path = tmp_path / "kernels.pickle"
    path.write_bytes(pickle.dumps((make_kernel(1), make_kernel(2)[1, 3], cuda.to_device(TABLE))))
    result = run_python(f"""
        import pickle, pathlib
        kernel, configured, array = pickle.loads(pathlib.Path({str(path)!r}).read_bytes())
        print(array.copy_to_host())
        kernel[1, 3](array)
        print(array.copy_to_host())
        configured(array)
        print(array.copy_to_host())
    """)
    assert result.stdout.splitlines() == ["[10 20 30]", "[11 21 31]", "[12 22 32]"]


def test_a_recursive_function_with_a_signature():
    function = copied(factorial)

    @cuda.jit
    def kernel(out):
        out[0] = function(5)

    out = np.zeros(1)
    kernel[1, 1](out)
    assert out[0] == 120


def test_options_and_signatures_travel():
    kernel = copied(cuda.jit("void(float32[:])", fastmath=True)(lambda out: None))
    assert kernel.targetoptions["fastmath"]
    assert len(kernel.signatures) == 1


def test_a_kernel_received_twice_is_compiled_once():
    payload = pickle.dumps(make_kernel(5))
    assert pickle.loads(payload) is pickle.loads(payload)


def test_ufuncs_and_reductions():
    values = np.arange(4.0)
    double = cuda.vectorize(["float64(float64)"])(lambda x: 2 * x)
    assert copied(double)(values).tolist() == [0, 2, 4, 6]
    assert copied(cuda.reduce(lambda a, b: a + b))(values) == 6

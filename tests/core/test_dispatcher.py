import io

import numpy as np
import pytest

import cujit
from cujit import cuda, extending, float32, float64, int32, int64, types, void


def scale(a, factor):
    """Multiply in place."""
    i = cuda.grid(1)
    if i < a.size:
        a[i] *= factor


def test_each_signature_compiles_once():
    kernel = cuda.jit(scale)
    for dtype in (np.float32, np.float64, np.float32):
        kernel[1, 4](np.ones(4, dtype), 2)
    assert kernel.signatures == [(float32[::1], int64), (float64[::1], int64)]
    assert kernel.compile((float32[::1], int64)) is kernel.overloads[float32[::1], int64]
    assert set(kernel.stats.cache_hits + kernel.stats.cache_misses) == set(kernel.signatures)
    assert (kernel.__name__, kernel.__doc__) == ("scale", "Multiply in place.")


@pytest.mark.parametrize(
    "signature", ["void(float32[:], float32)", void(float32[:], float32), (float32[:], float32)]
)
def test_explicit_signature_converts_scalars_and_checks_arrays(signature):
    kernel = cuda.jit(signature)(scale)
    a = np.ones(4, np.float32)
    kernel[1, 4](a, 3)
    assert a.tolist() == [3] * 4
    with pytest.raises(TypeError, match=r"array\(float64, 1d, C\).*takes \(array\(float32"):
        kernel[1, 4](np.ones(4), 3)
    assert len(kernel.overloads) == 1


def test_best_of_several_signatures():
    kernel = cuda.jit(["void(f8[:], i8)", "void(f8[:], f8)"])(scale)
    a = np.ones(1)
    kernel[1, 1](a, np.float32(2.5))
    kernel[1, 1](a, np.int8(2))
    assert a[0] == 5


def test_jit_is_also_a_top_level_name():
    assert cujit.jit is cuda.jit


def test_specialize():
    kernel = cuda.jit(scale)
    a = np.ones(2)
    narrowed = kernel.specialize(a, 2.0)
    assert narrowed.specialized
    assert narrowed is kernel.specialize(a, 3.0)
    narrowed[1, 2](a, 4)
    assert a.tolist() == [4, 4]


def test_inspecting_a_device_function():
    @cuda.jit(device=True)
    def foo(x, y):
        return x + y

    args = (types.int32, types.int32)
    compiled = foo.compile(args)
    name = compiled.fndesc.mangled_name
    ptx = foo.inspect_ptx(args).decode("ascii")
    assert compiled.signature == int64(int32, int32)
    assert f".visible .func  (.param .b32 func_retval0) {name}(" in ptx
    assert f".param .b64 {name}_param_0" in ptx
    assert foo.inspect_asm() == {args: ptx}
    assert f"define i32 @{name}(" in foo.inspect_llvm(args)
    with pytest.raises(RuntimeError, match="device function as a kernel"):
        foo[1, 1](1, 2)


def test_kernel_ptx_has_numbas_parameters():
    ptx = cuda.jit(scale).inspect_asm((float32[:], float32), cc=(8, 0))
    assert ".target sm_80" in ptx
    assert ptx[ptx.index(".entry") : ptx.index("{", ptx.index(".entry"))].count(".param") == 8


def test_inspect_types():
    kernel = cuda.jit(scale)
    kernel.compile((float32[::1], int32))
    text = io.StringIO()
    kernel.inspect_types(text)
    lines = [line.strip() for line in text.getvalue().splitlines()]
    assert "# factor: int32" in lines
    assert lines[lines.index("# i: int64") - 1].endswith("i = cuda.grid(1)")


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((), {"fastmaths": True}, TypeError, "no option 'fastmaths'"),
        ((), {"literals": "soft"}, ValueError, "'strong' or 'weak'"),
        ((), {"launch_bounds": (1, 2, 3, 4)}, ValueError, "three at most"),
        ((), {"max_registers": -1}, ValueError, "max_registers must be"),
        ((), {"shared_memory_carveout": 101}, ValueError, "between -1 and 100"),
        (("int32(f4[:], f4)",), {}, TypeError, "void return type"),
        ((42,), {}, TypeError, "Python function or a signature"),
    ],
)
def test_bad_options(arguments, options, error, message):
    with pytest.raises(error, match=message):
        cuda.jit(*arguments, **options)(scale)


def test_overload_can_read_the_launch_configuration():
    launches = []

    def block_size():
        raise NotImplementedError

    @extending.overload(block_size)
    def choose():
        config = cuda.launchconfig.ensure_current_launch_config()
        config.dispatcher.mark_launch_config_sensitive()
        config.pre_launch_callbacks.append(lambda _, launch: launches.append(launch.blockdim[0]))
        size = config.blockdim[0]
        return lambda: size

    @cuda.jit
    def kernel(out):
        out[0] = cuda.local.array(block_size(), float32).size

    out = np.zeros(1)
    for threads in (4, 8, 4):
        kernel[1, threads](out)
        assert out[0] == threads
    assert launches == [4, 8, 4]
    assert cuda.launchconfig.current_launch_config() is None

"""What programs written for Numba catch, switch on and read, beyond the kernels themselves."""

import math
import pickle
import warnings

import numpy as np
import pytest

from cujit import config, cuda, errors, float16, float32, float64, int64, types


def add(out, x, y):
    out[0] = x + y


def test_two_equally_good_signatures_are_refused():
    kernel = cuda.jit(["(f8[::1], f4, f8)", "(f8[::1], f8, f4)", "(f8[::1], i8, i8)"])(add)
    out = np.zeros(1)
    with pytest.raises(TypeError, match="Ambiguous overloading") as caught:
        kernel[1, 1](out, 1.0, 2.0)
    assert str(caught.value).count("-> none") == 2
    kernel[1, 1](out, np.float32(1), 2.0)
    assert out[0] == 3


def test_an_array_type_shows_how_to_make_it():
    array = types.Array(float32, 2, "F", readonly=True)
    assert eval(repr(array), vars(types)) == array
    assert str(array) == array.name


def test_a_constant_out_of_range_is_a_located_value_error():
    with pytest.raises(ValueError, match="power of 2") as caught:
        cuda.jit("void()")(lambda: cuda.local.array(4, float32, alignment=24).fill(0))
    assert isinstance(caught.value, errors.TypingError)
    assert caught.value.frames[0].file == __file__


def test_handlers_for_cuda_cores_errors_catch_a_refused_launch(run_python):
    pytest.importorskip("cuda.core")
    result = run_python(
        """
        from cuda.core._utils.cuda_utils import CUDAError
        from cujit import cuda
        try:
            cuda.jit(launch_bounds=32)(lambda: None)[1, 64]()
        except CUDAError as error:
            print(error)
        """
    )
    assert "launch_bounds allow 32" in result.stdout


def test_callbacks_run_before_each_launch_of_one_configuration():
    kernel, out, seen = cuda.jit(add), np.zeros(1), []
    configured = kernel[1, 2]
    configured.pre_launch_callbacks.append(
        lambda compiled, launch: seen.append((compiled.signature.args[1], launch.blockdim, out[0]))
    )
    configured(out, 1, 2)
    configured(out, 1.5, 2)
    kernel[1, 2](out, 1, 2)
    assert seen == [(int64, (2, 1, 1), 0), (float64, (2, 1, 1), 3)]
    with pytest.raises(pickle.PicklingError, match="pre-launch callbacks"):
        pickle.dumps(configured)


@pytest.mark.parametrize(
    ("switch", "phrase"),
    [("CUDA_LOW_OCCUPANCY_WARNINGS", "Grid size 2"), ("CUDA_WARN_ON_IMPLICIT_COPY", "argument 1")],
)
def test_performance_warnings_come_only_when_asked_for(monkeypatch, switch, phrase):
    kernel, out = cuda.jit(add), np.zeros(1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        kernel[2, 1](out, 1, 2)
        monkeypatch.setattr(config, switch, 1)
        kernel[128, 1](cuda.to_device(out), 1, 2)
        with pytest.raises(errors.NumbaPerformanceWarning, match=phrase):
            kernel[2, 1](out, 1, 2)
        monkeypatch.setattr(config, "DISABLE_PERFORMANCE_WARNINGS", 1)
        kernel[2, 1](out, 1, 2)


@pytest.mark.parametrize("option", ["opt", "lineinfo"])
def test_options_that_defeat_debugging_warn_at_the_decorator(option):
    with pytest.warns(errors.NumbaInvalidConfigWarning, match=option) as caught:
        cuda.jit(debug=True, **{option: True})
    assert caught[0].filename == __file__


def test_debugging_a_function_without_source_warns():
    with pytest.warns(errors.NumbaDebugInfoWarning, match="Could not find source"):
        cuda.jit("void()", debug=True)(eval(compile("lambda: None", "<made>", "eval")))


def test_naming_the_grid_group_makes_a_launch_cooperative():
    @cuda.jit
    def kernel():
        cuda.cg.this_grid()

    assert kernel.compile(()).cooperative
    assert not cuda.jit(lambda: None).compile(()).cooperative


def test_an_overload_from_numba_may_test_against_cujits_classes():
    extending = pytest.importorskip("numba.extending")

    def bits(x): ...

    @extending.overload(bits)
    def choose(x):
        if isinstance(x, types.Float):
            width = x.bitwidth
            return lambda x: width

    out = np.zeros(1, np.float32)
    cuda.jit(lambda a: a.fill(bits(a[0])))[1, 1](out)
    assert out[0] == 32


def test_a_device_function_runs_on_the_host_as_python():
    assert cuda.jit(device=True)(lambda x, y=4: math.hypot(x, y))(3) == 5
    with pytest.raises(ValueError, match="configuration was not specified"):
        cuda.jit(add)(np.zeros(1), 1, 2)


def test_registers_and_constant_memory_are_those_of_the_gpu_code():
    table = np.arange(100.0)

    @cuda.jit("void(int64)")
    def kernel(i):
        print("x" * 50, table[i])

    assert kernel.get_regs_per_thread() > 0
    assert kernel.get_const_mem_size() > table.nbytes + 50


def test_float16_has_its_own_negation_and_magnitude():
    ptx, _ = cuda.compile(lambda x, y: (-x, abs(y)), (float16, float16), abi="numba")
    assert "neg.f16" in ptx
    assert "abs.f16" in ptx


@pytest.mark.cpu
def test_the_cpu_can_stand_for_several_devices(run_python):
    result = run_python(
        """
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        from cujit import cuda

        @cuda.jit
        def double(a):
            a[cuda.grid(1)] *= 2

        here = cuda.device_array(2)
        with cuda.gpus[1]:
            there = cuda.to_device(np.ones(2))
            double[1, 2](there)
            assert ThreadPoolExecutor().submit(cuda.get_current_device).result().id == 0
        here.copy_to_device(there)
        print(here.copy_to_host(), cuda.current_context().can_access_peer(1))
        double[1, 2](there)
        """,
        check=False,
        CUJIT_CPU_DEVICES="2",
    )
    assert result.stdout == "[2. 2.] True\n"
    assert "on GPU 1 and cannot be used on GPU 0" in result.stderr

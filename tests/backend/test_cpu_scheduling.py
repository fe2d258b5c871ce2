"""Threads on the CPU wait for each other as on a GPU, and a launch can always be ended."""

import itertools
import signal
import threading

import numpy as np
import pytest

from cujit import cuda
from cujit.errors import KernelRuntimeError


@pytest.fixture(params=["0", "1"], ids=["quick", "optimized"])
def either_tier(request, monkeypatch):
    monkeypatch.setenv("CUJIT_CPU_OPTIMIZE", request.param)


@pytest.mark.usefixtures("either_tier")
def test_the_first_thread_waits_for_the_last_block():
    @cuda.jit
    def wait(flag, out):
        if cuda.grid(1) == cuda.gridsize(1) - 1:
            cuda.atomic.exch(flag, 0, 42)
        if cuda.grid(1) == 0:
            while (seen := cuda.atomic.add(flag, 0, 0)) == 0:
                cuda.nanosleep(20)
            out[0] = seen

    out = np.zeros(1, np.int32)
    wait[40, 64](np.zeros(1, np.int32), out)
    assert out[0] == 42


def test_a_barrier_made_of_atomics():
    @cuda.jit
    def meet(count, values, out):
        i = cuda.grid(1)
        values[i] = i
        cuda.threadfence()
        cuda.atomic.add(count, 0, 1)
        while cuda.atomic.add(count, 0, 0) < values.size:
            pass
        cuda.threadfence()
        out[i] = values[-1 - i]

    out = np.zeros(24 * 8, np.int32)
    meet[24, 8](np.zeros(1, np.int32), np.zeros_like(out), out)
    assert out.tolist() == list(reversed(range(out.size)))


@pytest.mark.usefixtures("either_tier")
def test_grid_syncs_and_barriers_in_a_loop():
    @cuda.jit
    def rotate(rows):
        tile = cuda.shared.array(32, np.int64)
        i, grid = cuda.grid(1), cuda.cg.this_grid()
        for row in range(1, rows.shape[0]):
            tile[cuda.threadIdx.x] = rows[row - 1, (i + 33) % rows.shape[1]]
            cuda.syncthreads()
            rows[row, i] = tile[31 - cuda.threadIdx.x]
            grid.sync()

    rows = np.zeros((6, 20 * 32), np.int64)
    rows[0] = np.arange(rows.shape[1])
    rotate[20, 32](rows)
    for before, after in itertools.pairwise(rows):
        np.testing.assert_array_equal(after, np.roll(before, -33).reshape(20, 32)[:, ::-1].ravel())


@pytest.mark.parametrize("thread", [0, 5, 64])
def test_a_raise_does_not_strand_a_grid_sync(thread):
    @cuda.jit
    def stop(who, out):
        if cuda.grid(1) == who:
            raise ValueError("stopped")
        cuda.cg.this_grid().sync()
        out[cuda.grid(1)] = 1

    out = cuda.to_device(np.zeros(128, np.int32))
    with pytest.raises(ValueError, match="stopped"):
        stop[4, 32](thread, out)
        cuda.synchronize()
    stop[4, 32](-1, out)
    assert out.copy_to_host().all()


@pytest.mark.cpu
@pytest.mark.parametrize("optimize", ["0", "1"])
def test_deadlock_is_an_error(optimize, monkeypatch):
    monkeypatch.setenv("CUJIT_CPU_OPTIMIZE", optimize)

    @cuda.jit
    def stuck(out):
        if cuda.threadIdx.x < 16:
            cuda.syncwarp()
            out[0] = 1
        cuda.syncthreads()

    with pytest.raises(KernelRuntimeError, match="Deadlock") as caught:
        stuck[8, 32](np.zeros(1))
    message = str(caught.value)
    assert f"line {stuck.py_func.__code__.co_firstlineno + 3}," in message
    if optimize == "0":
        assert "(0, 0, 0) and 15 more wait at a warp operation with mask 0xffffffff" in message
        assert "(16, 0, 0) and 15 more wait at a barrier" in message
    out = np.zeros(1)
    stuck[1, 16](out)
    assert out[0] == 1


def endless_loop(out):
    while out[0] >= 0:
        out[1] += 1


def endless_barriers(out):
    while cuda.syncthreads_or(out[0] >= 0):
        out[1] += 1


def endless_polling(out):
    while cuda.atomic.add(out, 0, 0) >= 0:
        pass


@pytest.mark.cpu
@pytest.mark.usefixtures("either_tier")
@pytest.mark.parametrize("function", [endless_loop, endless_barriers, endless_polling])
def test_ctrl_c_ends_an_endless_kernel(function):
    kernel = cuda.jit(function)
    kernel[4, 32](np.array([-1, 0]))
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        kernel[4, 32](np.array([0, 0]))
    out = np.array([-1, 0])
    kernel[4, 32](out)
    assert out.tolist() == [-1, 0]


@pytest.mark.cpu
def test_a_forked_child_can_launch(run_python):
    run_python("""
        import os
        import numpy as np
        from cujit import cuda

        @cuda.jit
        def fill(out):
            out[cuda.grid(1)] = cuda.syncthreads_count(1)

        def works():
            out = np.zeros(1 << 16)
            fill[out.size // 64, 64](out)
            return (out == 64).all()

        assert works()
        if (child := os.fork()) == 0:
            os._exit(0 if works() else 1)
        assert os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.cpu
def test_the_largest_local_array_fits_beside_a_barrier():
    @cuda.jit
    def large(out):
        scratch = cuda.local.array(1 << 16, np.int64)
        i = cuda.threadIdx.x
        scratch[out[i]] = scratch[-1 - out[i]] = i
        cuda.syncthreads()
        out[i] = scratch[out[i]] + scratch[-1 - out[i]]

    out = np.zeros(16, np.int64)
    large[1, 16](out)
    assert out.tolist() == list(range(0, 32, 2))

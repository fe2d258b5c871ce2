"""Checked mode on the CPU finds what a GPU hides, and nothing in correct programs."""

import inspect

import numpy as np
import pytest

from cujit import cuda
from cujit.errors import KernelRuntimeError

pytestmark = pytest.mark.cpu

FULL = 0xFFFFFFFF


def launch(function, threads=64, blocks=1, shared_bytes=0):
    out = np.zeros(threads, np.int32)
    cuda.jit(function, debug=True)[blocks, threads, 0, shared_bytes](out)
    return out.tolist()


def report(function, **launch_options):
    """The error's first line, once it is seen to name each line that is marked `# here`."""
    with pytest.raises(KernelRuntimeError) as caught:
        launch(function, **launch_options)
    source, first = inspect.getsourcelines(function)
    for number, line in enumerate(source, first):
        if "# here" in line:
            assert f'File "{__file__}", line {number},' in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("step", [1, -1])
def test_missing_barrier(step):
    def rotate(out):
        tile = cuda.shared.array(64, np.int32)
        i = cuda.threadIdx.x
        tile[i] = i  # here
        out[i] = tile[(i + step) % 64]  # here

    message = report(rotate)
    assert message.startswith("Data race on shared memory, in block (0, 0, 0)")
    assert "thread (0, 0, 0)" in message
    assert "thread (1, 0, 0)" in message


def test_missing_barrier_before_reuse():
    def reuse(out):
        tile = cuda.shared.array(0, np.int32)
        i = cuda.threadIdx.x
        for round_number in range(2):
            tile[i] = i + round_number  # here
            cuda.syncthreads()
            out[i] += tile[63 - i]  # here

    assert "Data race" in report(reuse, shared_bytes=256)


def test_two_writers():
    def claim(out):
        owner = cuda.shared.array(1, np.int32)
        owner[0] = cuda.threadIdx.x  # here
        cuda.syncthreads()
        out[0] = owner[0]

    assert report(claim).count(" writes") == 2


def test_atomic_races_with_a_plain_write():
    def count(out):
        total = cuda.shared.array(1, np.int32)
        if cuda.threadIdx.x == 0:
            total[0] = 0  # here
        cuda.atomic.add(total, 0, 1)  # here
        cuda.syncthreads()
        out[0] = total[0]

    assert "updates atomically" in report(count)


def test_syncwarp_does_not_order_other_warps():
    def exchange(out):
        tile = cuda.shared.array(64, np.int32)
        i = cuda.threadIdx.x
        tile[i] = i  # here
        cuda.syncwarp()
        out[i] = tile[i ^ 32]  # here

    assert "Data race" in report(exchange)


def test_unwritten_shared_memory():
    def half(out):
        tile = cuda.shared.array(64, np.int32)
        i = cuda.threadIdx.x
        if i < 40:
            tile[i] = i
        cuda.syncthreads()
        out[i] = tile[i]  # here

    message = report(half)
    assert message.startswith("Read of shared memory that was never written")
    assert "thread (40, 0, 0)" in message


def test_shared_memory_does_not_carry_over_between_blocks():
    def first_only(out):
        flag = cuda.shared.array(1, np.int32)
        if cuda.blockIdx.x < 7:
            flag[0] = 1
        out[0] = flag[0]  # here

    assert "never written, in block (7, 0, 0)" in report(first_only, threads=1, blocks=8)


def test_unwritten_local_memory_in_a_callee():
    def pick(values, i):
        return values[i]

    def partly(out):
        scratch = cuda.local.array(4, np.int32)
        i = cuda.threadIdx.x
        for k in range(4 - i % 2):
            scratch[k] = k
        out[i] = pick(scratch, 3)

    message = report(partly)
    assert message.startswith("Read of local memory that was never written")
    assert "in pick: thread (1, 0, 0)" in message.replace(pick.__qualname__, "pick")


def test_barrier_that_some_threads_skip():
    def skip(out):
        i = cuda.threadIdx.x
        if i < 10:
            cuda.syncthreads()  # here
        out[i] = 1

    message = report(skip)
    assert message.startswith("A barrier that only some threads reach")
    assert "(10, 0, 0)" in message


def test_different_barriers():
    def split(out):
        if cuda.threadIdx.x % 2:
            cuda.syncthreads()  # here
            out[0] = 1
        else:
            cuda.syncthreads()  # here
            out[1] = 1

    assert "only some threads reach" in report(split)


def test_warp_operation_that_some_lanes_skip():
    def skip(out):
        value = cuda.laneid
        if cuda.laneid < 16:
            value = cuda.shfl_sync(FULL, value, 0)  # here
        out[cuda.threadIdx.x] = value

    assert report(skip).startswith("A warp operation that only some")


def test_warp_operation_at_the_very_end():
    def skip(out):
        if cuda.laneid < 16:
            out[cuda.threadIdx.x] = cuda.shfl_down_sync(FULL, cuda.laneid, 1)  # here

    assert report(skip).startswith("A warp operation that only some")


def test_lane_outside_its_own_mask():
    def outside(out):
        out[cuda.threadIdx.x] = cuda.ballot_sync(0xFFFF, True)  # here

    assert "not in its mask" in report(outside)


def test_early_returns_are_correct():
    def tail(out):
        tile = cuda.shared.array(64, np.int32)
        i = cuda.threadIdx.x
        if i >= 50:
            out[i] = -1
            return
        tile[i] = i
        cuda.syncthreads()
        out[i] = tile[49 - i] + cuda.all_sync(FULL, True)

    assert launch(tail) == [50 - i for i in range(50)] + [-1] * 14


def test_warp_synchronous_reduction_is_correct():
    def total(out):
        tile = cuda.shared.array(64, np.int32)
        i = cuda.threadIdx.x
        tile[i] = i
        cuda.syncthreads()
        if i < 32:
            step = 32
            while step:
                if i < step:
                    tile[i] += tile[i + step]
                cuda.syncwarp()
                step //= 2
            out[i] = tile[0]

    assert launch(total, blocks=3)[:32] == [sum(range(64))] * 32


def test_many_threads_may_raise_one_flag():
    def any_odd(out):
        flag = cuda.shared.array(1, np.int32)
        if cuda.threadIdx.x == 0:
            flag[0] = 0
        cuda.syncthreads()
        if cuda.threadIdx.x % 2:
            flag[0] = 1
        cuda.syncthreads()
        out[cuda.threadIdx.x] = flag[0]

    assert launch(any_odd) == [1] * 64


def test_a_lock_in_shared_memory_is_correct():
    def locked(out):
        state = cuda.shared.array(2, np.int32)
        if cuda.threadIdx.x == 0:
            state[0] = state[1] = 0
        cuda.syncthreads()
        while cuda.atomic.cas(state, 0, 0, 1) != 0:
            pass
        cuda.threadfence_block()
        state[1] += 1
        cuda.threadfence_block()
        cuda.atomic.exch(state, 0, 0)
        cuda.syncthreads()
        out[cuda.threadIdx.x] = state[1]

    assert launch(locked) == [64] * 64


def test_neighbouring_bytes_do_not_race():
    def bytewise(out):
        tile = cuda.shared.array(64, np.uint8)
        i = cuda.threadIdx.x
        tile[i] = i
        out[i] = tile[i]

    assert launch(bytewise) == list(range(64))


def test_the_environment_turns_checks_on(run_python):
    program = """
        import numpy as np
        from cujit import cuda

        @cuda.jit
        def kernel(out):
            scratch = cuda.local.array(2, np.int32)
            scratch[0] = 1
            out[0] = scratch[1]

        kernel[1, 1](np.zeros(1, np.int32))
    """
    assert "never written" in run_python(program, check=False, CUJIT_CHECK="1").stderr

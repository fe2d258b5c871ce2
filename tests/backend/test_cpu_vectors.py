"""Hot kernels run their threads in the lanes of vectors, which must change no result."""

import math
from pathlib import Path

import lane_programs
import numpy as np
import pytest

from cujit import cuda


@pytest.fixture(autouse=True)
def always_optimize(monkeypatch):
    monkeypatch.setenv("CUJIT_CPU_OPTIMIZE", "1")


@pytest.mark.parametrize("seed", range(16))
def test_random_control_flow(seed):
    lane_programs.check(seed)


@pytest.mark.cpu
@pytest.mark.parametrize("bits", [128, 256])
def test_processors_with_narrower_vectors(run_python, bits):
    program = f"""
        import re, sys
        sys.path.append({str(Path(__file__).parent)!r})
        import lane_programs

        for seed in (0, 1, 2, 5):
            print(*re.findall(r"\\d+", lane_programs.check(seed)))
    """
    lanes = run_python(program, CUJIT_CPU_VECTOR_BITS=str(bits)).stdout.split()
    assert max(map(int, lanes), default=0) <= bits // 32


@pytest.mark.cpu
@pytest.mark.no_debug
@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="needs masked vectors")
def test_lanes_follow_the_dimension_that_is_contiguous():
    def by_rows(a):
        j, i = cuda.grid(2)
        a[i, j] = a[i, j] * 2 + 1

    def by_columns(a):
        i, j = cuda.grid(2)
        a[i, j] = a[i, j] * 2 + 1

    def tree_sum(a):
        step = cuda.blockDim.x // 2
        while step:
            if cuda.threadIdx.x < step:
                a[cuda.threadIdx.y, cuda.threadIdx.x] += a[
                    cuda.threadIdx.y, cuda.threadIdx.x + step
                ]
            cuda.syncthreads()
            step //= 2

    forms = []
    for kernel in map(cuda.jit, (by_rows, by_columns, tree_sum)):
        kernel[1, (8, 8)](np.zeros((8, 8), np.float32))
        forms.append(kernel.variants[0].cpu_form)
    assert forms == [
        "loops, 8 lanes along x",
        "loops, 8 lanes along y",
        "loops between barriers, 8 lanes along x",
    ]


def test_code_made_for_one_block_shape_runs_any_other():
    @cuda.jit
    def number(out):
        i, j, k = cuda.grid(3)
        if i < out.shape[0] and j < out.shape[1] and k < out.shape[2]:
            out[i, j, k] += (i * 100 + j) * 100 + k

    i, j, k = np.indices((9, 10, 37))
    for block in [(2, 2, 32), (1, 1, 1), (9, 3, 5), (32, 1, 1), (1, 7, 17), (4, 4, 4)]:
        out = np.zeros(i.shape, np.int32)
        number[tuple(-(-n // b) for n, b in zip(out.shape, block)), block](out)
        np.testing.assert_array_equal(out, (i * 100 + j) * 100 + k)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.complex128])
def test_indices_that_wrap_inside_a_group(dtype):
    @cuda.jit
    def shift(values, by, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = values[i - by] + values[(i + by) % values.size] + values[np.uint8(i) // 2]

    values = (np.arange(300) % 50).astype(dtype)
    out = np.zeros_like(values)
    shift[5, 64](values, 21, out)
    halves = values[np.arange(300) % 256 // 2]
    np.testing.assert_array_equal(out, np.roll(values, 21) + np.roll(values, -21) + halves)


def test_grid_stride_loops_before_a_vote():
    @cuda.jit
    def count_large(values, out):
        total = 0
        for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
            total += values[i]
        out[cuda.grid(1)] = cuda.syncthreads_count(total > 1000)

    values = np.random.default_rng(1).integers(0, 500, 20 * 96 * 4 + 1000)
    out = np.zeros(20 * 96, np.int64)
    count_large[20, 96](values, out)
    totals = np.bincount(np.arange(values.size) % out.size, values)
    np.testing.assert_array_equal(out, (totals > 1000).reshape(20, 96).sum(axis=1).repeat(96))


@pytest.mark.parametrize("leaves", [False, True])
def test_lanes_meet_at_different_shuffles(leaves):
    @cuda.jit
    def cross(out):
        i = cuda.threadIdx.x
        if i % 2:
            out[i] = cuda.shfl_xor_sync(-1, np.int32(100 + i), 1)
            if leaves:
                return
        else:
            out[i] = 2 * cuda.shfl_xor_sync(-1, i, 1)
        out[i] += 0

    out = np.zeros(32, np.int64)
    cross[1, 32](out)
    assert out.tolist() == [i - 1 if i % 2 else 2 * (101 + i) for i in range(32)]


def test_warps_that_span_rows_after_warps_that_do_not():
    @cuda.jit
    def neighbour(out):
        rank = cuda.threadIdx.y * cuda.blockDim.x + cuda.threadIdx.x
        out[rank] = cuda.shfl_up_sync(-1, rank, 9)

    for block in [(64, 1), (32, 2), (8, 8), (16, 4), (4, 16), (64, 1)]:
        out = np.zeros(64, np.int64)
        neighbour[1, block](out)
        assert out.tolist() == [i - 9 if i % 32 >= 9 else i for i in range(64)]


@pytest.mark.cpu
def test_a_bad_index_ends_only_its_own_thread():
    @cuda.jit
    def gather(values, indices, out):
        i = cuda.grid(1)
        for k in range(3):
            out[i] += values[indices[i] + k]

    indices = np.arange(64) % 5
    indices[37] = 8
    out = cuda.to_device(np.zeros(64))
    with pytest.raises(IndexError, match="10") as caught:
        gather[2, 32](np.ones(10), indices, out)
        cuda.synchronize()
    assert "5, 0, 0" in str(caught.value) + "".join(getattr(caught.value, "__notes__", []))
    assert out.copy_to_host().tolist() == [3] * 37 + [2] + [3] * 26


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_one_channel_of_each_pixel(channels):
    @cuda.jit
    def swap_in(source, image):
        i = cuda.grid(1)
        if i < image.shape[0] and i % 7:
            image[i, 1] = source[i, -1]

    source = np.arange(50 * channels, dtype=np.uint8).reshape(50, channels)
    image, expected = np.ones_like(source), np.ones_like(source)
    swap_in[2, 32](source, image)
    expected[:, 1] = np.where(np.arange(50) % 7, source[:, -1], 1)
    np.testing.assert_array_equal(image, expected)


@pytest.mark.parametrize("width", [1, 5, 16, 50, -7])
def test_a_flat_index_taken_apart(width):
    @cuda.jit
    def split(widths, out):
        i = cuda.grid(1)
        out[0, i], out[1, i] = divmod(i - 40, widths[0])

    out = np.zeros((2, 192), np.int64)
    split[3, 64](np.array([width]), out)
    np.testing.assert_array_equal(out, divmod(np.arange(192) - 40, width))


def test_division_by_the_zero_of_an_inactive_lane():
    @cuda.jit
    def divide(divisors, out):
        i = cuda.grid(1)
        for k in range(8):
            if divisors[i] > 0:
                out[i] += (1000 + k) // divisors[i]

    divisors, out = np.arange(64) % 3, np.zeros(64, np.int64)
    divide[1, 64](divisors, out)
    assert out.tolist() == [sum((1000 + k) // d for k in range(8)) if d else 0 for d in divisors]


def test_atomics_whose_lanes_collide():
    @cuda.jit
    def tally(values, bins, total, tickets, peak):
        local_bins = cuda.shared.array(8, np.int32)
        i, thread = cuda.grid(1), cuda.threadIdx.x
        if thread < 8:
            local_bins[thread] = 0
        cuda.syncthreads()
        cuda.atomic.add(local_bins, int(values[i]) % 8, 1)
        if values[i] > 10:
            cuda.atomic.add(total, 0, values[i])
        tickets[i] = cuda.atomic.add(bins, 8, 1)
        cuda.atomic.max(peak, 0, values[i])
        cuda.syncthreads()
        if thread < 8:
            cuda.atomic.add(bins, thread, local_bins[thread])

    values = np.random.default_rng(0).integers(0, 100, 400).astype(np.float64)
    bins, total, tickets, peak = np.zeros(9, np.int32), np.zeros(1), np.zeros(400), np.zeros(1)
    tally[4, 100](values, bins, total, tickets, peak)
    assert bins.tolist() == [*np.bincount(values.astype(int) % 8), 400]
    assert (total[0], peak[0]) == (values[values > 10].sum(), values.max())
    assert sorted(tickets) == list(range(400))


def test_math_calls_and_their_second_results():
    @cuda.jit
    def split(values, out):
        i = cuda.grid(1)
        cuda.syncthreads()
        if i % 3:
            fraction, exponent = math.frexp(values[i])
            out[i] = fraction + exponent + math.sin(values[i])

    values, out = np.linspace(1, 99, 48), np.zeros(48)
    split[1, 48](values, out)
    expected = np.where(np.arange(48) % 3, sum(np.frexp(values)) + np.sin(values), 0)
    np.testing.assert_allclose(out, expected, rtol=1e-14)


@pytest.mark.cpu
@pytest.mark.no_debug
def test_threads_at_different_barriers_still_wait_for_each_other():
    @cuda.jit
    def swap(out):
        tile = cuda.shared.array(32, np.int64)
        i = cuda.threadIdx.x
        if i % 2:
            tile[i] = i
            cuda.syncthreads()
            out[i] = tile[i - 1]
        else:
            tile[i] = -i
            cuda.syncthreads()
            out[i] = 2 * tile[i + 1]

    out = np.zeros(32, np.int64)
    swap[1, 32](out)
    assert out.tolist() == [1 - i if i % 2 else 2 * (i + 1) for i in range(32)]


@pytest.mark.cpu
@pytest.mark.no_debug
def test_code_improves_in_the_middle_of_a_launch(monkeypatch):
    monkeypatch.delenv("CUJIT_CPU_OPTIMIZE")

    @cuda.jit
    def churn(out):
        i, j = cuda.grid(2)
        value = i + j
        for _ in range(2000):
            value = (value * 5 + 1) & 0xFFFF
        out[i, j] += value

    out = np.zeros((128, 128), np.int64)
    churn[(8, 8), (16, 16)](out)
    assert churn.variants[0].cpu_form.startswith("loops")
    expected = np.indices(out.shape).sum(axis=0)
    for _ in range(2000):
        expected = (expected * 5 + 1) & 0xFFFF
    np.testing.assert_array_equal(out, expected)

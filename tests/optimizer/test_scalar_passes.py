"""The IR before and after each pass that keeps the threads as they are."""

import math

import numpy as np
import pytest
from planning import HOPPER, around, count, final, floats, plan, run_both_ways

from cujit import cuda


def copy(source, target):
    i = cuda.grid(1)
    if i < target.size:
        target[i] = source[i]


def test_specialising_compiles_in_extents_and_the_block():
    before, after = around(plan(copy, 4, 256, floats(1000), floats(1000)), "specialize")
    assert "1000:i64" not in before
    assert "1000:i64" in after
    assert "256:i64" in after
    assert count("Hidden", after) == 2


def test_only_integers_that_bound_or_divide_are_pinned():
    def kernel(out, repeats, divisor, offset, seed):
        for i in range(repeats):
            out[offset + i // divisor] = seed

    assumed = plan(kernel, 1, 1, floats(100), 10, 3, 7, 12345).assumptions
    assert "repeats = 10" in assumed
    assert "divisor = 3" in assumed
    assert "0 <= offset < 2^31" in assumed
    assert not any("seed" in line for line in assumed)


def test_ranges_remove_wraparound_only_where_the_index_cannot_be_negative():
    def kernel(source, target):
        i = cuda.grid(1)
        if 0 < i < target.size:
            target[i] = source[i - 1] + source[i - 2]

    before, after = around(plan(kernel, 4, 256, floats(1000), floats(1000)), "ranges")
    assert count("Select", before) == 3
    assert count("Select", after) == 1


def test_ranges_remove_the_sign_fix_ups_of_floor_division():
    def kernel(out, width):
        i = cuda.grid(1)
        out[i // width, i % width] = 1

    before, after = around(plan(kernel, 4, 250, floats(10, 100), 100), "ranges")
    assert "SDiv" in before
    assert "Select" in before
    assert "UDiv" in after
    assert not count("Select|SDiv|SRem", after)


def test_a_grid_stride_loop_gets_a_plain_counter_and_cannot_raise():
    def kernel(values):
        for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
            values[i] += 1

    with cuda.optimizer.disabled("specialize"):
        before, after = around(plan(kernel, 2, 32, floats(1000)), "ranges")
    assert count("Check|SMin", before) == 2
    assert not count("Check|SMin|Select", after)


def test_narrowing_stops_where_a_value_can_pass_31_bits():
    def kernel(out):
        i = cuda.grid(1)
        out[i] = i // 7 + i * 3_000_000 // 11

    before, after = around(plan(kernel, 4, 250, np.empty(1000, np.int64)), "narrow")
    assert count("i64 = UDiv", before) == 2
    assert count("i64 = UDiv", after) == count("i32 = UDiv", after) == 1


def test_an_array_past_2_31_items_keeps_wide_indices():
    huge = np.empty(2**31 + 1024, np.uint8)
    assert "i64 = Add" in final(plan(copy, 2**21 + 1, 1024, huge, huge))
    assert "i64 = Add" not in final(plan(copy, 4, 256, huge[:1000], huge[:1000]))


def test_memory_facts_need_arrays_that_do_not_overlap():
    values = floats(2000)
    apart = plan(copy, 4, 256, values[:1000], values[1000:])
    before, after = around(apart, "memory")
    assert "readonly" not in before
    assert "readonly" in after
    assert count("noalias", final(apart)) == 2
    assert not count("readonly|noalias", final(plan(copy, 4, 256, values[:1001], values[1000:])))
    assert not count("readonly|noalias", final(plan(copy, 4, 256, values[1000::-1], values[:9])))


def test_threads_that_talk_through_memory_keep_their_loads():
    def across_a_barrier(source, board):
        board[cuda.threadIdx.x] = source[0]
        cuda.syncthreads()
        board[cuda.threadIdx.x + 32] = board[0]

    def across_a_fence(flag, out):
        while flag[0] == 0:
            cuda.threadfence_system()
        out[0] = 1

    code = final(plan(across_a_barrier, 1, 32, floats(1), floats(64)))
    assert count("noalias", code) == count("Load.*readonly", code) == 1
    assert not count("readonly|noalias", final(plan(across_a_fence, 1, 1, floats(1), floats(1))))


def row_sums(matrix, sums):
    total = np.float32(0)
    for j in range(matrix.shape[1]):
        total += matrix[cuda.grid(1), j]
    sums[cuda.grid(1)] = total


@pytest.mark.parametrize(("columns", "loads", "phis"), [(6, 6, 0), (400, 4, 2), (401, 5, 2)])
def test_unrolling_is_whole_for_short_loops_and_fourfold_for_long_ones(columns, loads, phis):
    before, after = around(plan(row_sums, 1, 32, floats(32, columns), floats(32)), "unroll")
    assert (count("Load", before), count("Phi", before)) == (1, 2)
    assert (count("Load", after), count("Phi", after)) == (loads, phis)


@pytest.mark.parametrize("columns", [*range(15, 23), 0, 1, 2])
def test_unrolled_loops_run_every_iteration(columns):
    matrix = np.arange(32 * columns, dtype=np.float32).reshape(32, columns)
    _, (_, sums) = run_both_ways(row_sums, 1, 32, matrix, floats(32))
    np.testing.assert_array_equal(sums, matrix.sum(axis=1))


@pytest.mark.parametrize(
    ("start", "test", "update", "trips"),
    [
        (16, "step > 0", "step //= 2", 5),
        (21, "step >= 2", "step >>= 1", 4),
        (1, "step < 32", "step *= 2", 5),
        (1, "step <= 27", "step *= 3", 4),
        (3, "step < 32", "step <<= 2", 2),
    ],
)
def test_loops_that_halve_or_double_are_unrolled(start, test, update, trips):
    names = {"cuda": cuda, "np": np}
    source = f"""def kernel(out):
        i, tile, step = cuda.threadIdx.x, cuda.shared.array(32, np.float32), {start}
        tile[i] = 1
        while {test}:
            cuda.syncthreads()
            other = tile[(i + step) % 32]
            cuda.syncthreads()
            tile[i] += other
            {update}
        out[i] = tile[i]"""
    exec(source, names)
    after = final(plan(names["kernel"], 1, 32, floats(32)))
    assert (count("Barrier", after), count("Phi", after)) == (2 * trips, 0)
    _, (out,) = run_both_ways(names["kernel"], 1, 32, floats(32))
    assert (out == 2**trips).all()


def test_accesses_are_widened_only_as_far_as_they_are_aligned():
    def widths(matrix):
        before, after = around(plan(row_sums, 1, 32, matrix, floats(32)), "addresses")
        assert "Load[16]" not in before
        return count(r"Load\[16\]", after), count(r"Load\[8\]", after)

    assert widths(floats(32, 400)) == (1, 1)
    assert widths(floats(32, 10)) == (0, 5)
    assert widths(floats(32 * 400 + 1)[1:].reshape(32, 400)) == (0, 0)


def test_float64_that_is_exact_in_float32_is_demoted():
    def kernel(values, exact, inexact):
        if values[0] < 0.1:
            exact[0] = values[0] * 0.5
            inexact[0] = values[0] * 0.1

    before, after = around(plan(kernel, 1, 1, floats(1), floats(1), floats(1)), "floats")
    assert count("f64 = FMul", before) == 2
    assert count("f64 = FMul", after) == count("f32 = FMul", after) == 1
    assert count(r"FLt %\d+, 0\.1\d*:f32", after) == 1


def test_demoted_comparisons_agree_on_both_sides_of_a_bound():
    def kernel(values, out):
        i = cuda.grid(1)
        x = values[i]
        out[i] = (x < 0.1) + 2 * (x <= 0.1) + 4 * (x > 0.7) + 8 * (x >= 0.7) + 16 * (x < 1e300)

    near = [np.nextafter(np.float32(c), np.float32(to)) for c in (0.1, 0.7) for to in (0, c, 1)]
    values = np.float32([*near, np.nan, np.inf])
    _, (_, out) = run_both_ways(kernel, 1, 8, values, np.zeros(8, np.int64))
    assert out.tolist() == [19, 16, 16, 16, 16, 28, 0, 12]


def test_loads_move_ahead_of_the_divisions_between_them():
    def kernel(values, out):
        total = np.float64(1)
        for value in values:
            total = total / value
        out[0] = total

    before, after = around(plan(kernel, 1, 1, floats(400), floats(1)), "schedule")
    assert before.rindex("Load") > before.index("FDiv")
    assert after.rindex("Load") < after.index("FDiv")


def quotients_and_roots(tops, bottoms, out):
    i = cuda.grid(1)
    for j in range(0, tops.shape[1], 2):
        a, b = tops[i, j] / bottoms[i, j], math.sqrt(tops[i, j])
        c, d = tops[i, j + 1] / bottoms[i, j + 1], math.sqrt(tops[i, j + 1])
        out[0, i, j], out[1, i, j], out[0, i, j + 1], out[1, i, j + 1] = a, b, c, d


def test_divisions_overlap_only_in_launches_with_few_threads():
    def steps(threads):
        arrays = floats(threads, 40), floats(threads, 40), floats(2, threads, 40)
        return around(plan(quotients_and_roots, threads // 64, 64, *arrays), "divisions")

    before, after = steps(1024)
    assert "rcp.approx" not in before
    assert count("rcp.approx", after) == count("FDiv", after) == count("FDiv", before)
    assert "rcp.approx" not in steps(2**19)[1]


@pytest.mark.gpu
@pytest.mark.parametrize("exponents", [(126, 128), (67, 187), (0, 256)])
def test_overlapped_divisions_round_correctly(exponents):
    rng = np.random.default_rng(exponents)
    bits = rng.integers(exponents[0] << 23, exponents[1] << 23, (2, 4096, 1024), dtype=np.uint32)
    bits[:, ::8] |= 0x7FFFF0
    tops, bottoms = bits.view(np.float32)
    bottoms[1::2] *= -1
    out = floats(2, *tops.shape)
    with cuda.optimizer.disabled("draft"):
        kernel = cuda.jit(debug=False)(quotients_and_roots)
        kernel[64, 64](tops, bottoms, out)
    assert "divisions" in kernel.variants[0].stats()["passes"]
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out, [tops / bottoms, np.sqrt(tops)])


def test_each_pass_can_be_switched_off_and_reports_what_it_did():
    arguments = (row_sums, 1, 32, floats(32, 400), floats(32))
    stats = plan(*arguments).stats(HOPPER)
    assert stats["converged"]
    assert stats["passes"]["unroll"] == ["1 loops unrolled"]
    for name in stats["passes"].keys() & set(cuda.optimizer.PASSES):
        with cuda.optimizer.disabled(name):
            assert name not in dict(plan(*arguments).steps(HOPPER))
    with pytest.raises(ValueError, match="unknown pass 'loops': choose from specialize"):
        cuda.optimizer.disabled("loops").__enter__()


@pytest.mark.no_cubin  # The assembler takes minutes over a thread that makes 2^40 calls.
def test_functions_that_call_each_other_twice_do_not_blow_up():
    def level(inner):
        return cuda.jit(lambda x: inner(inner(x)) * x, device=True, debug=False)

    deepest = cuda.jit(lambda x: x + 1, device=True, debug=False)
    for _ in range(40):
        deepest = level(deepest)

    def kernel(values):
        values[0] = deepest(values[0])

    assert final(plan(kernel, 1, 1, floats(1))).count("\n") < 60_000

"""Block merging, tiles and atomic combining: when they apply, and that results stay the same."""

import numpy as np
import pytest
from planning import HOPPER, around, count, final, floats, plan, run_both_ways

from cujit import cuda

MANY = 1 << 22


def merging(variant):
    steps = dict(variant.steps(HOPPER))
    return "merge" in steps and steps["merge"] != steps["lower checks"]


def scale(source, target):
    i = cuda.grid(1)
    if i < target.size:
        target[i] = source[i] + source[i]


def test_a_large_launch_gets_tiles_and_a_small_one_is_left_alone():
    before, after = around(plan(scale, MANY // 256, 256, floats(MANY), floats(MANY)), "merge")
    assert (count("Store", before), count("Store", after)) == (1, 4)
    assert not merging(plan(scale, 4, 256, floats(1000), floats(1000)))


def test_without_tiles_a_block_loops_over_several():
    with cuda.optimizer.disabled("tile"):
        before, after = around(plan(scale, MANY // 256, 256, floats(MANY), floats(MANY)), "merge")
    assert (count("Phi", before), count("Phi", after), count("Store", after)) == (0, 1, 1)


def product(a, b, c):
    i, j = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = np.float32(0)
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total


def test_a_tile_shares_loads_and_lays_lanes_along_rows():
    variant = plan(product, (128, 128), (16, 16), *[floats(2048, 2048) for _ in range(3)])
    assert "lanes along y" in variant.stats(HOPPER)["passes"]["merge"][0]
    assert count("Fma", final(variant)) >= 2 * count("Load", final(variant))


@pytest.mark.parametrize("shape", [(32, 16, 48), (33, 18, 47), (5, 40, 70)])
def test_tiles_and_their_rim_cover_each_thread_once(shape):
    rng = np.random.default_rng(1)
    a, b = (rng.random(extents, np.float32) for extents in (shape[:2], shape[1:]))
    _, (_, _, c) = run_both_ways(product, (3, 5), (16, 16), a, b, floats(shape[0], shape[2]))
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)


def test_registers_keep_their_logical_values():
    def kernel(out):
        x, y, z = cuda.grid(3)
        for axis, register in enumerate((cuda.threadIdx, cuda.blockIdx, cuda.blockDim)):
            out[z, y, x, axis] = register.x + 100 * register.y + 10000 * register.z
        out[z, y, x, 3] = cuda.gridDim.x + 100 * cuda.gridDim.y + 10000 * cuda.gridDim.z

    out = np.zeros((6, 20, 21, 4), np.int32)
    kernel, (out,) = run_both_ways(kernel, (3, 4, 2), (7, 5, 3), out)
    assert "merge" in kernel.variants[0].stats()["passes"]
    assert out[5, 19, 20].tolist() == [20406, 10302, 30507, 20403]


@pytest.mark.parametrize(
    "statement",
    [
        "cuda.syncthreads()",
        "cuda.syncwarp()",
        "cuda.threadfence()",
        "cuda.cg.this_grid().sync()",
        "target[i] = cuda.laneid",
        "target[i] = cuda.shared.array(4, np.float32)[0]",
        "target[i] = cuda.atomic.add(source, 0, 1)",
        "cuda.inline_ptx('membar.gl;')",
        pytest.param("external(i)", marks=pytest.mark.gpu),
    ],
)
def test_kernels_whose_threads_may_work_together_are_never_merged(statement):
    names = {"cuda": cuda, "np": np, "external": cuda.declare_device("external", "void(int64)")}
    exec(f"def k(source, target):\n i = cuda.grid(1)\n {statement}\n target[i] += 1", names)
    assert not merging(plan(names["k"], MANY // 256, 256, floats(MANY), floats(MANY)))


def test_raising_ends_only_the_logical_thread_and_names_it():
    def kernel(out, total):
        i = cuda.grid(1)
        cuda.atomic.add(total, 0, 1)
        if i == 700:
            raise KeyError("odd one out")
        if i % 3 == 0:
            return
        out[i] = 1

    out, total = cuda.to_device(np.zeros(1000)), cuda.to_device(np.zeros(1, np.int32))
    with cuda.optimizer.disabled(eager=True), pytest.raises(KeyError, match="odd one") as raised:
        cuda.jit(debug=False)(kernel)[10, 100](out, total)
        cuda.synchronize()
    report = " ".join([str(raised.value), *getattr(raised.value, "__notes__", ())])
    assert "(7, 0, 0)" in report
    assert total.copy_to_host()[0] == 1000
    assert out.copy_to_host().tolist() == [i % 3 != 0 and i != 700 for i in range(1000)]


def tally(keys, bins):
    i = cuda.grid(1)
    if i < keys.size:
        cuda.atomic.add(bins, keys[i], 1)


def total(values, result):
    cuda.atomic.add(result, 0, values[cuda.grid(1)])


def test_atomics_on_a_fixed_address_are_gathered_by_shuffles():
    before, after = around(plan(total, MANY // 256, 256, floats(MANY), floats(1)), "atomics")
    assert (count("Atomic", before), count("Warp", before)) == (4, 0)
    assert (count("Atomic", after), count("Warp", after)) == (1, 5)


def test_bins_are_used_only_where_they_pay():
    def has_bins(key_count, bin_count):
        arrays = np.empty(key_count, np.int32), np.empty(bin_count, np.int32)
        return "shared" in final(plan(tally, key_count // 256, 256, *arrays))

    assert has_bins(MANY, 256)
    assert not has_bins(MANY, 1 << 20)
    assert not has_bins(1024, 256)


@pytest.mark.parametrize(
    "statement",
    [
        "values[i] = result[1]",
        "result[1] = 0",
        "cuda.atomic.max(result, 1, values[i])",
        "cuda.threadfence()",
    ],
)
def test_an_array_that_is_touched_in_another_way_keeps_its_atomics(statement):
    names = {"cuda": cuda}
    source = (
        f"def k(values, result):\n i = cuda.grid(1)\n cuda.atomic.add(result, 0, 1)\n {statement}"
    )
    exec(source, names)
    assert "Barrier" not in final(plan(names["k"], MANY // 256, 256, floats(MANY), floats(2)))


def test_an_array_that_overlaps_another_keeps_its_atomics():
    values = floats(MANY)
    assert "Barrier" not in final(plan(total, MANY // 256, 256, values, values[:1]))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in ("add", "min", "max") for dtype in ("i4", "u8", "f4", "f8")]
    + [("and_", "u4"), ("or_", "i8"), ("xor", "i4")],
)
def test_combined_atomics_give_the_same_values(name, dtype):
    update = getattr(cuda.atomic, name)

    def kernel(values, fixed, bins):
        i = cuda.grid(1)
        if i < values.size:
            update(fixed, 1, values[i])
            update(bins, (i % 3, -(i % 7)), values[i])

    values = np.random.default_rng(2).integers(1, 500, 3001).astype(dtype)
    outputs = np.full(3, 77, dtype), np.full((4, 9), 77, dtype)
    kernel, _ = run_both_ways(kernel, 24, 128, values, *outputs)
    assert count("combined", kernel.variants[0].stats()["passes"]["atomics"][0]) == 2


def test_an_index_outside_the_bins_takes_the_original_atomic():
    with cuda.optimizer.disabled(eager=True):
        kernel = cuda.jit(debug=False)(tally)
        for size in (10, 5000):
            keys, bins = np.arange(3 * size) % size, np.zeros(size, np.int64)
            kernel[size // 32 * 3 + 3, 32](keys, bins)
            assert (bins == 3).all()
    assert kernel.variants[1].stats()["passes"]["atomics"] == [
        "combined in 1024 shared-memory bins"
    ]


def strided(body):
    names = {"cuda": cuda}
    loop = "for i in range(cuda.grid(1), a.size, cuda.gridsize(1))"
    exec(f"def k(a, b):\n kept = 0\n {loop}:\n  {body}", names)
    return names["k"]


def test_the_iterations_of_a_grid_stride_loop_become_threads():
    kernel = strided("b[i] += a[i] + cuda.grid(1) * cuda.blockIdx.x")
    before, after = around(plan(kernel, 8, 64, floats(MANY), floats(MANY)), "merge")
    assert (count("Phi", before), count("Phi", after)) == (1, 0)
    kernel, _ = run_both_ways(kernel, 3, 10, np.arange(1001), np.ones(1001, np.int64))
    assert "grid-stride" in kernel.variants[0].stats()["passes"]["merge"][0]


@pytest.mark.parametrize(
    "body",
    [
        "kept += a[i]; b[i] = kept",
        "b[cuda.grid(1)] += a[i]",
        "b[i + 30] = b[i] + a[i]",
        "cuda.atomic.exch(b, i % 30, a[i])",
        "b[i] = 1\n  if a[i] == 500: break",
    ],
)
def test_iterations_that_depend_on_each_other_stay_in_their_thread(body):
    kernel, _ = run_both_ways(strided(body), 3, 10, np.arange(1001), np.zeros(1031, np.int64))
    assert "grid-stride" not in kernel.variants[0].stats()["passes"]["merge"][0]

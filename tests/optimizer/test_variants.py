"""Which launches get code of their own."""

import concurrent.futures

import numpy as np
import pytest

from cujit import cuda

pytestmark = pytest.mark.no_debug


def make_kernel(**options):
    @cuda.jit(**options)
    def repeat_add(source, target, repeats):
        j, i = cuda.grid(2)
        if i < target.shape[0] and j < target.shape[1]:
            for _ in range(repeats):
                target[i, j] += source[i, j]

    return repeat_add


def launch(kernel, rows, columns, repeats=2, block=(8, 8)):
    source = cuda.to_device(np.ones((rows, columns), np.float32))
    target = cuda.to_device(np.zeros((rows, columns), np.float32))
    kernel[(-(-columns // block[0]), -(-rows // block[1])), block](source, target, repeats)
    assert (target.copy_to_host() == repeats).all()


def test_the_first_launch_is_pinned_and_its_variant_reused():
    kernel = make_kernel()
    for _ in range(20):
        launch(kernel, 10, 30)
    (variant,) = kernel.variants
    assert variant.reason == "first launch"
    assert {"target.shape[1] = 30", "repeats = 2", "blockDim.x = 8"} <= set(variant.assumptions)
    assert "target.shape[1] = 30" in repr(variant)


def test_a_miss_drops_only_what_changed():
    kernel = make_kernel()
    for repeats in range(1, 40):
        launch(kernel, 10, 30, repeats)
    cuda.optimizer.wait()
    _, loose = kernel.variants
    assert loose.reason == "no longer assumes: repeats = 1"
    assert "target.shape[1] = 30" in loose.assumptions


@pytest.mark.parametrize("seed", range(2))
def test_a_thousand_random_shapes_settle_within_four_variants(seed):
    rng = np.random.default_rng(seed)
    kernel = make_kernel()
    for _ in range(1000):
        block = tuple(rng.choice([1, 8, 16, 32], 2).tolist())
        launch(kernel, *rng.integers(1, 60, 2).tolist(), int(rng.integers(1, 4)), block)
    cuda.optimizer.wait()
    assert len(kernel.variants) <= 4


def test_a_much_larger_launch_after_a_warm_up_is_pinned_at_once():
    kernel = make_kernel()
    launch(kernel, 4, 4)
    launch(kernel, 512, 600)
    assert "target.shape[1] = 600" in kernel.variants[-1].assumptions


def test_shapes_that_keep_coming_back_are_compiled_for_in_the_background():
    kernel = make_kernel()
    for columns in (5, 6, 7):
        launch(kernel, columns, columns)
    for _ in range(20):
        for columns in (20, 40):
            launch(kernel, 3, columns)
        cuda.optimizer.wait()
    hot = [variant for variant in kernel.variants if variant.reason == "a shape that stayed in use"]
    widths = [line for variant in hot for line in variant.assumptions if "target.shape[1]" in line]
    assert sorted(widths) == ["target.shape[1] = 20", "target.shape[1] = 40"]


def test_overlapping_arguments_get_a_variant_without_memory_facts():
    kernel = make_kernel()
    launch(kernel, 8, 8, 3)
    both = cuda.to_device(np.ones((8, 8), np.float32))
    kernel[1, (8, 8)](both, both, 3)
    assert (both.copy_to_host() == 8).all()
    assert kernel.variants[1].reason == "no longer assumes: written arrays overlap no other"


def test_a_captured_device_array_joins_the_overlap_check():
    captured = cuda.to_device(np.ones(1))

    @cuda.jit
    def kernel(target):
        for _ in range(3):
            target[0] += captured[0]

    kernel[1, 1](cuda.to_device(np.ones(1)))
    kernel[1, 1](captured)
    assert captured.copy_to_host()[0] == 8


def test_debug_builds_have_one_general_variant():
    kernel = make_kernel(debug=True, opt=False)
    launch(kernel, 3, 4)
    launch(kernel, 5, 6)
    assert [variant.assumptions for variant in kernel.variants] == [[]]


def test_threads_that_miss_together_share_the_variants():
    kernel = make_kernel()
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda size: launch(kernel, size, size + 1), range(1, 25)))
    assert len(kernel.variants) <= 4


@pytest.mark.gpu
def test_a_draft_gives_way_to_the_best_code(monkeypatch):
    monkeypatch.setenv("CUJIT_CACHE", "0")
    kernel = make_kernel()
    launch(kernel, 10, 30)
    assert kernel.variants[0].is_draft
    cuda.optimizer.wait()
    launch(kernel, 10, 30)
    assert [variant.is_draft for variant in kernel.variants] == [False]


@pytest.mark.gpu
def test_a_variant_that_wants_many_registers_still_launches_a_large_block():
    @cuda.jit
    def kernel(values):
        held = cuda.local.array(16, np.float64)
        for k in range(16):
            held[k] = values[k, cuda.threadIdx.x] ** 1.5
        cuda.syncthreads()
        for k in range(16):
            values[k, cuda.threadIdx.x] = held[15 - k]

    for threads in (32, 64, 1024):
        values = np.full((16, threads), 4.0)
        kernel[1, threads](values)
        np.testing.assert_allclose(values, 8)

"""Time on the GPU for each kernel, beside numba-cuda, CUDA C++ and Triton."""

import functools
import statistics
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np

from benchmarks import libraries
from benchmarks.report import print_table, with_speedups

PEERS = ("numba-cuda", "numba-cuda-mlir", "C++")
ROUNDS = 5
# Holds the stream while the host queues a batch, so that the events see no launch overhead.
HOLD = cupy.RawKernel(
    r"""extern "C" __global__ void hold(long long cycles) {
      for (long long start = clock64(); clock64() - start < cycles;) {}
    }""",
    "hold",
)
HOLD_CYCLES_PER_LAUNCH = 400_000


def batch_microseconds(launch, repeats):
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    HOLD((1,), (1,), (np.int64(HOLD_CYCLES_PER_LAUNCH * (repeats + 1)),))
    start.record()
    for _ in range(repeats):
        launch()
    end.record()
    end.synchronize()
    return 1000 * cupy.cuda.get_elapsed_time(start, end) / repeats


def device_microseconds(launches):
    repeats = {
        name: max(1, min(20, int(3000 / batch_microseconds(launch, 1))))
        for name, launch in launches.items()
    }
    rounds = [
        {name: batch_microseconds(launch, repeats[name]) for name, launch in launches.items()}
        for _ in range(ROUNDS)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in launches}


def copy_bytes_per_microsecond():
    source, target = cupy.empty(1 << 28, np.uint8), cupy.empty(1 << 28, np.uint8)
    times = device_microseconds({"copy": lambda: target.data.copy_from_async(source.data, 1 << 28)})
    return 2 * source.nbytes / times["copy"]


@functools.cache
def twin_module(path):
    module = cupy.RawModule(code=path.read_text(), options=("--std=c++17",))
    module.compile()
    return module


def prepare_twin(case, problem):
    """Give the launch and its output array, as do the other `prepare` functions."""
    kernel = twin_module(case.twin_path()).get_function(case.name)
    # CuPy has no arrays of records, and the twin needs only the address.
    arrays = libraries.upload(
        problem.arguments, lambda a: cupy.asarray(a.view(np.uint8) if a.dtype.names else a)
    )
    arguments = [np.int32(x) if isinstance(x, int) else x for x in (*arrays, *problem.extents)]
    return functools.partial(kernel, problem.grid, problem.block, tuple(arguments)), arrays[-1]


def prepare_python(cuda, kernel, problem):
    arguments = libraries.upload(problem.arguments, cuda.to_device)
    launch = kernel[problem.grid, problem.block]
    if cuda.__name__ == libraries.MODULES["cujit"]:
        # The code that is checked must be the code that is timed.
        launch(*libraries.upload(problem.arguments, cuda.to_device))
        libraries.settle()
    return functools.partial(launch, *arguments), arguments[-1]


def prepare_triton(twin, problem):
    import torch

    arguments = libraries.upload(problem.arguments, lambda array: torch.from_numpy(array).cuda())
    return functools.partial(twin, *arguments), arguments[-1]


def measure(case, problem, contenders, expected):
    """Check each contender against `expected`, or failing that the twin, and then time them."""
    launches = {}
    for name, prepare in contenders.items():
        launches[name], output = prepare(problem)
        launches[name]()
        cupy.cuda.runtime.deviceSynchronize()
        actual = cupy.asarray(output)
        if expected is None:
            expected = actual.copy()
        case.check(name, actual.get() if isinstance(expected, np.ndarray) else actual, expected)
    return device_microseconds(launches)


def measure_case(case, modules, triton_twins, large_problem):
    contenders = {"C++": functools.partial(prepare_twin, case)}
    for name, cuda in modules.items():
        if name not in case.unsupported_by:
            contenders[name] = functools.partial(prepare_python, cuda, case.kernel(cuda))
    problem = case.make(case.small)
    small = measure(case, problem, contenders, case.expected(*problem.arguments))

    if cuda := modules.get("cujit"):
        # Launches specialise, so each size gets a new kernel, as it would in a program of its own.
        contenders["cujit"] = functools.partial(prepare_python, cuda, case.kernel(cuda))
    if case.name in triton_twins:
        contenders["Triton"] = functools.partial(prepare_triton, triton_twins[case.name])
    return small, measure(case, large_problem.result(), contenders, None)


def mean_row(label, rows):
    ratios = [column for column in rows[0] if column.startswith("x ")]
    means = {
        column: statistics.geometric_mean(row[column] for row in rows if column in row)
        for column in ratios
    }
    return {"kernel": f"**{label}**"} | means


def report(title, rows):
    """Print rows given by case, and their geometric means."""
    groups = {
        f"all {len(rows)}": lambda case: True,
        "not bound by atomics": lambda case: not case.atomics_bound,
        "written after tuning": lambda case: case.held_out,
    }
    table = list(rows.values())
    for label, includes in groups.items():
        if chosen := [row for case, row in rows.items() if includes(case)]:
            table.append(mean_row(label, chosen))
    print_table(title, table)
    return table


def run(options):
    modules = {name: libraries.load(name) for name in options.libraries}
    triton_twins = {}
    if options.triton:
        from benchmarks.kernels.triton_twins import TWINS as triton_twins

    bandwidth = copy_bytes_per_microsecond()
    print(f"\nA device copy moves {bandwidth / 1e6:.2f} TB/s, counting bytes read and written.")
    small_rows, large_rows = {}, {}
    with ThreadPoolExecutor(1) as pool:
        cases = options.cases
        upcoming = pool.submit(cases[0].make, cases[0].large)
        for case, following in zip(cases, [*cases[1:], None]):
            problem = upcoming
            upcoming = following and pool.submit(following.make, following.large)
            with options.noting_failure(case.name):
                small, large = measure_case(case, modules, triton_twins, problem)
                label = {"kernel": case.name + " (after tuning)" * case.held_out}
                small_rows[case] = with_speedups(label | small, PEERS)
                large_rows[case] = with_speedups(label | large, PEERS)
                if case.streaming and "cujit" in large:
                    moved = sum(np.asarray(item).nbytes for item in problem.result().arguments)
                    large_rows[case]["% of copy"] = 100 * moved / large["cujit"] / bandwidth
    return {
        "large": report("Kernel time at the large size (µs)", large_rows),
        "small": report("Kernel time at the small size (µs)", small_rows),
    }

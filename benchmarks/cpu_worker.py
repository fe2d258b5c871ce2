"""Times one kernel on the CPU, and prints milliseconds by library as JSON."""

import functools
import json
import math
import statistics
import sys
import time

import numpy as np

from benchmarks import cpu_twins, libraries
from benchmarks.kernels import CASES
from benchmarks.timing import seconds


def copied(arguments):
    return [item.copy() if isinstance(item, np.ndarray) else item for item in arguments]


class Simulator:
    """Numba's simulator swaps its own module into a kernel's globals, but not into its closure."""

    def __getattr__(self, name):
        from numba import cuda
        from numba.cuda.simulator.kernel import _get_kernel_context

        return getattr(_get_kernel_context() or cuda, name)


def with_cuda(cuda, case, problem):
    """Each of these gives a call that runs the problem, and one that fetches its output."""
    arguments = libraries.upload(copied(problem.arguments), cuda.to_device)
    launch = case.kernel(cuda)[problem.grid, problem.block]
    return lambda: (launch(*arguments), cuda.synchronize()), arguments[-1].copy_to_host


def with_njit(case, problem):
    arguments = copied(problem.arguments)
    return functools.partial(cpu_twins.loops()[case.name], *arguments), lambda: arguments[-1]


def with_pocl(case, problem):
    import pyopencl as cl

    (platform,) = [found for found in cl.get_platforms() if "Portable" in found.name]
    context = cl.Context(platform.get_devices(cl.device_type.CPU))
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, cpu_twins.OPENCL.read_text()).build(), case.name)
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = libraries.upload(problem.arguments, lambda a: cl.Buffer(context, flags, hostbuf=a))
    kernel.set_args(*buffers, *map(np.int32, problem.extents))
    size = [blocks * threads for blocks, threads in zip(problem.grid, problem.block)]

    def fetch():
        output = np.empty_like(problem.arguments[-1])
        cl.enqueue_copy(queue, output, buffers[-1])
        return output

    return lambda: cl.enqueue_nd_range_kernel(queue, kernel, size, problem.block).wait(), fetch


def has_pocl():
    if not libraries.is_installed("pyopencl"):
        return False
    import pyopencl as cl

    try:
        return any("Portable" in platform.name for platform in cl.get_platforms())
    except cl.Error:
        return False


def median_milliseconds(call):
    # Not in turns: each library's idle threads spin for a while, and would slow the next one's.
    time.sleep(0.05)
    deadline = time.perf_counter() + 0.3
    samples = []
    while len(samples) < 5 or time.perf_counter() < deadline:
        samples.append(seconds(call))
    return 1e3 * statistics.median(samples)


def compiled(case):
    problem = case.make(cpu_twins.SIZES[case.name])
    makers = {"cujit": functools.partial(with_cuda, libraries.load("cujit"))}
    if case.name in cpu_twins.SIMULATED_SIZES:
        makers |= {"PoCL": with_pocl} if has_pocl() else {}
    elif libraries.is_installed("numba"):
        makers["njit"] = with_njit
    expected = case.expected(*problem.arguments)
    times = {}
    for name, make in makers.items():
        call, fetch = make(case, problem)
        call()
        case.check(name, fetch(), expected)
        times[name] = median_milliseconds(call)
    return times


def simulated(case):
    n, large = cpu_twins.SIMULATED_SIZES[case.name], cpu_twins.SIZES[case.name]
    problem = case.make(n)
    libraries.prepare_peer()
    call, fetch = with_cuda(Simulator(), case, problem)
    elapsed = seconds(call)
    case.check("the simulator", fetch(), case.expected(*problem.arguments))
    # By threads alone, which flatters the simulator where each thread's work grows too.
    scale = math.prod(case.make(large).grid) / math.prod(problem.grid)
    return {"simulator": 1e3 * elapsed * scale}


if __name__ == "__main__":
    what, name = sys.argv[1:]
    print(json.dumps({"compiled": compiled, "simulated": simulated}[what](CASES[name])))

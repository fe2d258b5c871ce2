"""Usage: compile_worker JOB LIBRARY [KERNEL...]. Prints milliseconds by label, as JSON."""

import ctypes
import functools
import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks import libraries
from benchmarks.kernels import CASES
from benchmarks.timing import seconds

ARCHITECTURE = (9, 0)
TYPEOF = {
    "cujit": "cujit",
    "numba": "numba",
    "numba_cuda_mlir": "numba_cuda_mlir.numba_cuda.typing.typeof",
}


def fill(cuda):
    @cuda.jit
    def kernel(out):
        out[cuda.grid(1)] = 7

    return kernel


@functools.cache
def first_result(cuda):
    kernel, out = fill(cuda), cuda.device_array(32)
    kernel[1, 32](out)
    assert (out.copy_to_host() == 7).all()
    return kernel


def create_context():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


def start(library):
    """Import to first result, less NumPy's import and the creation of the context."""
    create_context()
    libraries.prepare_peer()
    module = libraries.MODULES[library]
    elapsed = seconds(lambda: first_result(importlib.import_module(module)))
    libraries.settle()
    return {"start": elapsed}


def first_launch(cuda, case, until_settled):
    problem = case.make(case.small)
    arguments = libraries.upload(problem.arguments, cuda.to_device)

    kernels = []  # Unloading the kernel is no part of the figure.

    def run():
        kernels.append(case.kernel(cuda))
        kernels[0][problem.grid, problem.block](*arguments)
        cuda.synchronize()

    elapsed = seconds(run)
    elapsed += seconds(libraries.settle) * until_settled
    case.check(cuda.__name__, arguments[-1].copy_to_host(), case.expected(*problem.arguments))
    return elapsed


def launch(library, *names, until_settled=False):
    cuda = libraries.load(library)
    first_result(cuda)  # What a library sets up once belongs to the start-up figure.
    libraries.settle()
    return {name: first_launch(cuda, CASES[name], until_settled) for name in names}


def settled(library, *names):
    return launch(library, *names, until_settled=True)


def cached(library, *names):
    times = launch(library, *names)
    mapped = Path("/proc/self/maps").read_text()
    assert "libnvvm" not in mapped and "libnvJitLink" not in mapped, "a kernel was compiled"
    return times


def own_stages(library, *names):
    """What cujit spends before libNVVM: typing, its passes and writing LLVM IR."""
    cuda, times = libraries.load(library), {}
    for name in names:
        case = CASES[name]
        kernel, problem = case.kernel(cuda), case.make(case.small)
        kernel[problem.grid, problem.block](*problem.arguments)
        libraries.settle()
        stages = kernel.variants[-1].stats()["seconds"]
        typing = seconds(functools.partial(case.kernel(cuda).compile_device, kernel.signatures[0]))
        times[name] = typing + sum(stages.values()) - stages["nvvm"] - stages["assemble"]
    return times


def to_ptx(cuda, kernel, arguments):
    typeof = importlib.import_module(TYPEOF[cuda.__name__.partition(".")[0]]).typeof
    signature = tuple(typeof(argument) for argument in arguments)
    function = getattr(kernel, "py_func", kernel)
    return seconds(functools.partial(cuda.compile_ptx, function, signature, cc=ARCHITECTURE))


def warm_compiler(library):
    cuda = libraries.load(library)
    # The peers ask a device for its architecture even when they are given one.
    device = SimpleNamespace(compute_capability=ARCHITECTURE)
    if library == "numba-cuda":
        cuda.dispatcher.get_current_device = lambda: device
    elif library == "numba-cuda-mlir":
        devices = importlib.import_module("numba_cuda_mlir.numba_cuda.cudadrv.devices")
        devices.get_context = lambda: SimpleNamespace(device=device)
    to_ptx(cuda, fill(cuda), [np.zeros(1)])
    return cuda


def ptx(library, *names):
    cuda = warm_compiler(library)
    cases = [CASES[name] for name in names]
    return {c.name: to_ptx(cuda, c.kernel(cuda), c.make(c.small).arguments) for c in cases}


def long_kernel(lines):
    steps = (f"x = x * a[{i % 50}] + {i}" if i % 5 else f"if x > {i}: x -= 1" for i in range(lines))
    return "\n    ".join(["def kernel(a):", "x = a[cuda.grid(1)]", *steps, "a[0] = x"])


def nested_calls(depth):
    source = "@cuda.jit(device=True)\ndef f0(x): return x\n"
    for i in range(1, depth):
        source += f"@cuda.jit(device=True)\ndef f{i}(x): return f{i - 1}(x * 0.5) + {i}\n"
    return source + f"def kernel(a): a[0] = f{depth - 1}(a[1])"


GROWING_PROGRAMS = {
    **{f"{lines:,} lines": long_kernel(lines) for lines in (500, 5000)},
    **{f"{depth} nested device functions": nested_calls(depth) for depth in (10, 100)},
}


def growth(library, label):
    cuda = warm_compiler(library)
    sys.setrecursionlimit(100_000)  # Numba's compiler recurses for each nested call.
    namespace = {"cuda": cuda, "__name__": "generated"}
    exec(GROWING_PROGRAMS[label], namespace)
    return {label: to_ptx(cuda, namespace["kernel"], [np.zeros(1)])}


if __name__ == "__main__":
    jobs = (start, launch, settled, cached, own_stages, ptx, growth)
    job = next(job for job in jobs if job.__name__ == sys.argv[1])
    library, *labels = sys.argv[2:]
    labels = [x for x in labels if x not in CASES or library not in CASES[x].unsupported_by]
    print(json.dumps({label: 1000 * time for label, time in job(library, *labels).items()}))

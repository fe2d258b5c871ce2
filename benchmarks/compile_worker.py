"""Usage: compile_worker JOB LIBRARY [KERNEL...]. Prints milliseconds by label, as JSON."""

import ctypes
import functools
import importlib
import json
import sys

import numpy as np

from benchmarks import libraries
from benchmarks.kernels import CASES
from benchmarks.timing import seconds

ARCHITECTURE = (9, 0)


def fill(cuda):
    @cuda.jit
    def kernel(out):
        out[cuda.grid(1)] = 7

    return kernel


def first_result(cuda):
    out = cuda.device_array(32)
    fill(cuda)[1, 32](out)
    assert (out.copy_to_host() == 7).all()


def create_context():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


def start(library):
    """Import to first result, less NumPy's import and the creation of the context."""
    create_context()
    libraries.prepare_peer()
    module = libraries.MODULES[library]
    return {"start": seconds(lambda: first_result(importlib.import_module(module)))}


def first_launch(cuda, case):
    problem = case.make(case.small)
    arguments = libraries.upload(problem.arguments, cuda.to_device)

    def run():
        case.kernel(cuda)[problem.grid, problem.block](*arguments)
        cuda.synchronize()

    elapsed = seconds(run)
    case.check(cuda.__name__, arguments[-1].copy_to_host(), case.expected(*problem.arguments))
    return elapsed


def launch(library, *names):
    cuda = libraries.load(library)
    first_result(cuda)  # What a library sets up once belongs to the start-up figure.
    return {name: first_launch(cuda, CASES[name]) for name in names}


def to_ptx(cuda, kernel, arguments):
    # Numba's type objects serve every library.
    from numba import typeof

    signature = tuple(typeof(argument) for argument in arguments)
    function = getattr(kernel, "py_func", kernel)
    return seconds(functools.partial(cuda.compile_ptx, function, signature, cc=ARCHITECTURE))


def warm_compiler(library):
    cuda = libraries.load(library)
    if library == "numba-cuda":
        # It asks the device for its architecture when it compiles a callee.
        device = type("Device", (), {"compute_capability": ARCHITECTURE})
        cuda.dispatcher.get_current_device = device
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


def growth(library):
    cuda = warm_compiler(library)
    sys.setrecursionlimit(100_000)  # Numba recurses about forty frames for each nested call.
    programs = {f"{lines:,} lines": long_kernel(lines) for lines in (500, 5000)}
    programs |= {f"{depth} nested device functions": nested_calls(depth) for depth in (10, 100)}
    times = {}
    for label, source in programs.items():
        namespace = {"cuda": cuda, "__name__": "generated"}
        exec(source, namespace)
        times[label] = to_ptx(cuda, namespace["kernel"], [np.zeros(1)])
    return times


if __name__ == "__main__":
    job = {job.__name__: job for job in (start, launch, ptx, growth)}[sys.argv[1]]
    print(json.dumps({label: 1000 * time for label, time in job(*sys.argv[2:]).items()}))

"""Host time for a launch, beside the peers and the bare driver."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import cupy
import numpy as np

from benchmarks import libraries
from benchmarks.report import print_table, with_speedups
from benchmarks.timing import compare

BATCH = 100
MIXED = {"float*": cupy.ones(32, np.float32), "long long": np.int64(3), "double": np.float64(0.5)}


@functools.cache
def launch_many():
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "bare_launch.so")
        source = Path(__file__).with_name("bare_launch.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        return ctypes.CDLL(library).launchMany


def bare_batch(kernel, arguments):
    """A call that makes BATCH launches of a CuPy kernel straight through the driver."""
    values = [np.array(x.data.ptr if isinstance(x, cupy.ndarray) else x) for x in arguments]
    parameters = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
    launch = ctypes.CDLL("libcuda.so.1").cuLaunchKernel
    function = ctypes.c_void_p(kernel.kernel.ptr)

    def batch(keep_alive=values):
        assert launch_many()(launch, function, parameters, BATCH) == 0

    return batch


def summing_kernels(modules, c_types):
    """Kernels that store the sum of all their other arguments in the first, by library."""
    names = [f"p{i}" for i in range(len(c_types))]
    terms = [name + "[i]" * c_type.endswith("*") for name, c_type in zip(names, c_types)]
    body = "p0[i] = " + " + ".join(terms[1:])
    parameters = ", ".join(map(" ".join, zip(c_types, names)))
    source = f'extern "C" __global__ void add({parameters}) {{ int i = threadIdx.x; {body}; }}'
    kernels = {"CuPy": cupy.RawKernel(source, "add")}
    for library, cuda in modules.items():
        namespace = {"cuda": cuda, "__name__": "generated"}
        exec(f"def add({', '.join(names)}):\n i = cuda.threadIdx.x\n {body}", namespace)
        kernels[library] = cuda.jit(namespace["add"])
    return kernels


def batch_of(kernel, arguments):
    def batch():
        for _ in range(BATCH):
            kernel[1, 32](*arguments)

    return batch


def measure(modules, c_types, convert):
    """Time launches whose array arguments are made from NumPy arrays by `convert(cuda, array)`."""
    kernels = summing_kernels(modules, c_types)
    raw = kernels.pop("CuPy")
    raw_arguments = tuple(MIXED[c_type].copy() for c_type in c_types)
    host = [x.get() if isinstance(x, cupy.ndarray) else x.item() for x in raw_arguments]

    def cupy_batch():
        for _ in range(BATCH):
            raw((1,), (32,), raw_arguments)

    batches, outputs = {"driver": bare_batch(raw, raw_arguments), "CuPy": cupy_batch}, {}
    for name, cuda in modules.items():
        arguments = tuple(libraries.upload(host, functools.partial(convert, cuda)))
        batches[name], outputs[name] = batch_of(kernels[name], arguments), arguments[0]
    times = compare(batches, cupy.cuda.runtime.deviceSynchronize, budget=0.15, most_repeats=1)
    for name, output in outputs.items():
        assert (cupy.asarray(output).get() == sum(host[1:])).all(), f"{name} gave a wrong sum"
    return {name: 1e6 * time / BATCH for name, time in times.items()}


def run(options):
    modules = {name: libraries.load(name) for name in options.libraries}
    three = ["float*"] * 3
    kinds = {
        "3 own arrays": (three, lambda cuda, array: cuda.to_device(array)),
        "3 CuPy arrays": (three, lambda cuda, array: cupy.asarray(array)),
        "30 mixed arguments": (list(MIXED) * 10, lambda cuda, array: cuda.to_device(array)),
        "3 small NumPy arrays": (three, lambda cuda, array: array.copy()),
    }
    if libraries.is_installed("torch"):
        import torch

        kinds["3 PyTorch tensors"] = (three, lambda cuda, array: torch.from_numpy(array).cuda())

    rows = []
    for label, (c_types, convert) in kinds.items():
        with options.noting_failure(label):
            row = {"arguments": label} | measure(modules, c_types, convert)
            if "cujit" in row:
                row["over the driver"] = row["cujit"] - row["driver"]
            rows.append(with_speedups(row, ["numba-cuda"]))
    print_table("A launch (µs)", rows)
    return rows

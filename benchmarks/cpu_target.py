"""The CPU target beside numba.njit(parallel=True), OpenCL on PoCL, and Numba's simulator."""

import json
import os
import subprocess
import sys

from benchmarks import cpu_twins, libraries
from benchmarks.report import print_table, with_speedups


def measure(what, name, **environment):
    """The device is chosen once in a process, so each measurement has its own."""
    command = [sys.executable, "-m", "benchmarks.cpu_worker", what, name]
    # The expected outputs come from NumPy, whose BLAS threads would spin through the timings.
    environment["OPENBLAS_NUM_THREADS"] = "1"
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def run(options):
    rows = []
    for case in options.cases:
        if case.name not in cpu_twins.SIZES:
            continue
        with options.noting_failure(case.name):
            row = {"kernel": case.name} | measure("compiled", case.name, CUJIT_DEVICE="cpu")
            if case.name in cpu_twins.SIMULATED_SIZES and libraries.is_installed("numba-cuda"):
                row |= measure("simulated", case.name, NUMBA_ENABLE_CUDASIM="1")
            rows.append(with_speedups(row, ["njit", "PoCL", "simulator"]))
    cores = len(os.sched_getaffinity(0))
    print_table(
        f"CPU target on {cores} cores (ms; the simulator's is scaled from a small run)", rows
    )
    return rows

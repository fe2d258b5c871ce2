"""Compile time, cold and from the disk cache, and the time from import to a first result.

Each figure comes from a new process, which runs `compile_worker`.
"""

import compileall
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from benchmarks.compile_worker import GROWING_PROGRAMS
from benchmarks.report import print_table, with_speedups

PATIENCE = 20


def in_new_process(cache, *arguments, timeout=None):
    # CUDA_CACHE_DISABLE switches off the driver's cache and nvJitLink's.
    environment = os.environ | {"CUDA_CACHE_DISABLE": "1", "CUJIT_CACHE_DIR": cache}
    command = [sys.executable, "-m", "benchmarks.compile_worker", *arguments]
    return json.loads(subprocess.check_output(command, env=environment, timeout=timeout))


def by_library(options, job, *arguments, cached=None):
    """Run a job with each library and an empty cache, and then the job `cached` on cujit's."""
    with tempfile.TemporaryDirectory() as cache:
        times = {}
        for name in options.libraries:
            with options.noting_failure(f"{job} with {name}"):
                times[name] = in_new_process(cache, job, name, *arguments)
        if cached and "cujit" in times:
            times["cujit, cached"] = in_new_process(cache, cached, "cujit", *arguments)
    return times


def first_launches(options, names):
    times = by_library(options, "launch", *names, cached="cached")
    if "cujit" in times:
        for label, job in {"cujit, final code": "settled", "own stages": "own_stages"}.items():
            with tempfile.TemporaryDirectory() as cache:
                times[label] = in_new_process(cache, job, "cujit", *names)
    return times


def as_rows(heading, times):
    labels = next(iter(times.values()))
    return [
        {heading: label} | {name: times[name][label] for name in times if label in times[name]}
        for label in labels
    ]


def summary(heading, label, rows, average):
    names = [name for name in rows[0] if name != heading and all(name in row for row in rows)]
    return {heading: label} | {name: average(row[name] for row in rows) for name in names}


def report(title, rows):
    rows = [with_speedups(row, ("numba-cuda", "numba-cuda-mlir")) for row in rows]
    for row in rows:
        if "cujit, cached" in row and "numba-cuda" in row:
            row["x numba-cuda, cached"] = row["numba-cuda"] / row["cujit, cached"]
    print_table(title, rows)
    return rows


def run(options):
    # pip does this for an installed package, as it did for the peers.
    for folder in importlib.util.find_spec("cujit").submodule_search_locations:
        compileall.compile_dir(folder, quiet=1)

    names = [case.name for case in options.cases]
    if options.has_gpu:
        title, times = "Compile and first launch", first_launches(options, names)
    else:
        title, times = "Compile to PTX", by_library(options, "ptx", *names)
    rows = as_rows("kernel", times)
    whole = [row for row in rows if len(row) > len(times)]
    groups = {len(group): group for group in (rows, whole)}
    rows = rows + [
        summary("kernel", f"**mean of {count}**", group, statistics.mean)
        for count, group in groups.items()
    ]
    results = {"kernels": report(f"{title} (ms)", rows)}
    if options.has_gpu:
        runs = [
            as_rows("new process", by_library(options, "start", cached="start"))[0]
            for _ in range(3)
        ]
        row = summary("new process", "import to first result", runs, statistics.median)
        results["start"] = report("Start-up (ms)", [row])
    return results


def run_growth(options):
    def milliseconds(cache, library, label):
        try:
            return in_new_process(cache, "growth", library, label, timeout=PATIENCE)[label]
        except subprocess.TimeoutExpired:
            return f"over {PATIENCE} s"

    # Each job is one thread. They run side by side, since a peer may use all its time on each.
    workers = max(1, os.cpu_count() // 2)
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(workers) as pool:
        jobs = {
            label: {
                name: pool.submit(milliseconds, cache, name, label) for name in options.libraries
            }
            for label in GROWING_PROGRAMS
        }
    rows = [
        {"program": label} | {name: job.result() for name, job in row.items()}
        for label, row in jobs.items()
    ]
    return report("Compile to PTX, by size of program (ms)", rows)

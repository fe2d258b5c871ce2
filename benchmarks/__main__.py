"""Run cujit beside its peers, check every result, and print the tables of docs/performance.md."""

import argparse
import contextlib
import importlib
import json
import sys
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import libraries
from benchmarks.kernels import CASES

# By name: the module, its function, and whether it needs a GPU and CuPy.
SECTIONS = {
    "kernels": ("kernel_speed", "run", True),
    "launch": ("launch_cost", "run", True),
    "calls": ("host_calls", "run", True),
    "others": ("other_calls", "run", True),
    "compile": ("compile_time", "run", False),
    "growth": ("compile_time", "run_growth", False),
    "cpu": ("cpu_target", "run", False),
}


@dataclass
class Options:
    cases: list
    libraries: list[str]
    triton: bool
    has_gpu: bool
    failures: list[str] = field(default_factory=list)

    @contextlib.contextmanager
    def noting_failure(self, label):
        """Let the other measurements go on after this one fails."""
        try:
            yield
        except Exception:
            traceback.print_exc(limit=-3)
            self.failures.append(label)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument("--kernels", nargs="+", choices=CASES, default=CASES, metavar="NAME")
    parser.add_argument(
        "--libraries", nargs="+", choices=libraries.MODULES, default=libraries.installed()
    )
    parser.add_argument("--no-triton", action="store_true")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {unknown.pop()}")
    return arguments


def main():
    arguments = parse_arguments()
    options = Options(
        cases=[CASES[name] for name in arguments.kernels],
        libraries=arguments.libraries,
        triton=libraries.is_installed("triton") and not arguments.no_triton,
        has_gpu=Path("/dev/nvidiactl").exists(),
    )
    results = {}
    for name in arguments.sections or SECTIONS:
        module, function, needs_gpu = SECTIONS[name]
        if needs_gpu and not (options.has_gpu and libraries.is_installed("cupy")):
            print(f"Skipping '{name}', which needs a GPU and CuPy (pip install cupy-cuda13x).")
            continue
        start = time.monotonic()
        with options.noting_failure(name):
            run = getattr(importlib.import_module(f"benchmarks.{module}"), function)
            results[name] = run(options)
        print(f"\n('{name}' took {time.monotonic() - start:.0f} s)", flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1))
    if options.failures:
        sys.exit(f"Failed: {', '.join(options.failures)}")


main()

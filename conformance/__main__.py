"""Run numba-cuda's own tests against cujit, and compare with conformance/not_passing.toml."""

import argparse
import json
import os
import sys
from collections import Counter
from pathlib import Path

from conformance import known
from conformance.loader import wheel_folder
from conformance.runner import run_files

OUTCOMES = ("passed", "failed", "skipped")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument("files", nargs="*", help="parts of file names, such as test_atomics")
    parser.add_argument("-k", default="", help="select tests, as in pytest")
    default = os.environ.get("CUJIT_DEVICE", "cuda" if Path("/dev/nvidiactl").exists() else "cpu")
    parser.add_argument("--device", choices=("cpu", "cuda"), default=default)
    parser.add_argument("--jobs", type=int, default=min(8, os.cpu_count()))
    parser.add_argument("--timeout", type=int, default=120, help="seconds for one test")
    parser.add_argument("--show-output", action="store_true", help="show what the tests print")
    parser.add_argument("--log", type=Path, default=os.devnull, help="write JSON lines here")
    return parser.parse_args()


def select_files(patterns, reasons):
    root = wheel_folder() / "tests"
    # The longest start first, so that no worker is left with one at the end.
    paths = sorted(root.rglob("test_*.py"), key=lambda path: -path.stat().st_size)
    files = [str(path.relative_to(root)) for path in paths]
    if patterns:
        return [file for file in files if any(pattern in file for pattern in patterns)]
    return [file for file in files if file not in reasons or reasons[file].kind != "internals"]


def by_function(results):
    """Fold the cases of a parametrised test into one result, which passes only if all do."""
    folded = {}
    for test, result in results.items():
        function = test.partition("[")[0]
        if folded.get(function, ("passed",))[0] == "passed":
            folded[function] = result
    return folded


def print_rate(phrase, outcomes):
    passed = sum(outcome == "passed" for outcome in outcomes.values())
    rate = passed / max(len(outcomes), 1)
    print(f"{passed:5} of {len(outcomes)} tests {phrase} pass ({rate:.1%})")


def summarise(results, reasons):
    """Print the totals and the surprises, and return whether a test failed without a reason."""
    kinds, public = Counter(), {}
    for test, (outcome, detail) in sorted(results.items()):
        reason = known.reason_for(test, reasons)
        if outcome == "passed" or not reason or reason.kind != "internals":
            public[test] = outcome
        if outcome == "passed":
            if test in reasons:
                print(f"Listed, but passes: {test}")
        else:
            kinds[reason and reason.kind] += 1
            if not reason:
                print(f"Not listed, but {outcome}: {test}: {detail}")

    print()
    print_rate("on the public API", public)
    kernel_code = [test for test in public if not test.startswith(known.HOST_FILES)]
    print_rate("on kernel code", {test: public[test] for test in kernel_code})
    for kind, phrase in (known.KINDS | {None: "are not listed"}).items():
        print(f"{kinds[kind]:5} that do not pass {phrase}")
    return kinds[None] > 0


def main():
    options = parse_arguments()
    reasons = known.load(options.device)
    results = {}
    print(f"{'on ' + options.device:52} passed  failed skipped")
    with options.log.open("w") as log:
        for file, cases in run_files(select_files(options.files, reasons), options):
            tests = by_function(cases)
            counts = Counter(outcome for outcome, _ in tests.values())
            print(f"{file:51}" + "".join(f"{counts[name]:8}" for name in OUTCOMES), flush=True)
            print(json.dumps(tests), file=log, flush=True)
            results |= tests
    sys.exit(summarise(results, reasons))


main()

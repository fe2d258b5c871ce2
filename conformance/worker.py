"""Usage: worker DESCRIPTOR. Runs test files as they are asked for, and reports each test."""

import importlib
import os
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

import pytest

from conformance.loader import PACKAGE, wheel_folder
from cujit import _core, cuda

ROOT = wheel_folder() / "tests"


class UpstreamModule(pytest.Module):
    def _getobj(self):
        parts = self.path.relative_to(ROOT).with_suffix("").parts
        return importlib.import_module(".".join([PACKAGE, *parts]))


def describe(error):
    """The error, and the last line of the upstream suite that it passed through."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if str(ROOT) in f.filename]
    place = f" [{Path(frames[-1].filename).name}:{frames[-1].lineno}]" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}{place}"


class Reporter:
    """A pytest plugin that sends ("start", test) and ("end", test, outcome, detail)."""

    def __init__(self, connection, finished):
        self.connection, self.finished = connection, finished
        self.outcome = ("passed", "")

    @pytest.fixture
    def initialize_from_pytest_config(self, request):
        """The upstream test classes ask for this fixture."""
        request.cls._dump_failed_filechecks = False

    @pytest.fixture
    def benchmark(self):
        """The upstream benchmarks run once, as tests."""
        return lambda function, *arguments: function(*arguments)

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path)

    def pytest_pycollect_makemodule(self, module_path, parent):
        return UpstreamModule.from_parent(parent, path=module_path)

    def pytest_collectreport(self, report):
        if not report.passed:
            detail = str(report.longrepr).strip().splitlines()[-1]
            self.connection.send(("end", report.nodeid, report.outcome, detail))

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if item.nodeid not in self.finished]

    def pytest_runtest_logstart(self, nodeid):
        self.outcome = ("passed", "")
        self.connection.send(("start", nodeid))
        if "test_caching.py" in nodeid:
            # Each copies its kernels to a new folder, which is how Numba gets an empty cache.
            _core.cache_clear()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call):
        report = yield
        # A test that Numba itself is expected to fail counts as passed if its assertions hold.
        is_unexpected_success = call.excinfo and str(call.excinfo.value) == "Unexpected success"
        if not report.passed and self.outcome[0] != "failed" and not is_unexpected_success:
            self.outcome = (report.outcome, describe(call.excinfo.value) if call.excinfo else "")
        return report

    def pytest_runtest_logfinish(self, nodeid):
        self.connection.send(("end", nodeid, *self.outcome))
        if self.outcome[0] == "failed" and not is_device_usable():
            os._exit(1)


def is_device_usable():
    # The first attempt may only deliver an error that a kernel raised.
    for _ in range(2):
        try:
            cuda.synchronize()
        except Exception:
            continue
        return True
    return False


def main():
    connection = Connection(int(sys.argv[1]))
    options = ["-c", os.devnull, f"--rootdir={ROOT}", "--noconftest", "--assert=plain", "--tb=no"]
    options += ["-s", "-p", "no:cacheprovider"]
    while True:
        file, finished, selection = connection.recv()
        pytest.main([*options, "-k", selection, str(ROOT / file)], [Reporter(connection, finished)])
        connection.send(("done",))


if __name__ == "__main__":
    main()

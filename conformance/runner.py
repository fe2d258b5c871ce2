"""Spreads test files over worker processes. A crash or a hang costs one test."""

import contextlib
import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from conformance import binaries

HERE = Path(__file__).parent
# The tests expect PTX for the capability that the device reports, and some need two devices.
CPU_SETTINGS = {"NUMBA_CUDA_DEFAULT_PTX_CC": "9.0", "CUJIT_CPU_DEVICES": "2"}


class Worker:
    """A process that is started when needed, and replaced when it dies."""

    def __init__(self, scratch, environment, options):
        self.scratch, self.options = scratch, options
        self.environment = environment | {"CUJIT_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
        self.process = None

    def start(self):
        self.connection, theirs = multiprocessing.Pipe()
        output = None if self.options.show_output else subprocess.DEVNULL
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "conformance.worker", str(theirs.fileno())],
                env=self.environment,
                cwd=self.scratch,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def stop(self):
        """End the process and those that its tests started, and return its exit status."""
        process, self.process = self.process, None
        if process is None:
            return None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        self.connection.close()
        return process.wait()

    def attempt(self, file, results):
        """Run the tests of a file that have no result yet. Return whether any may remain."""
        if self.process is None:
            self.start()
        running, reported = file, False
        try:
            self.connection.send((file, set(results), self.options.k))
            while self.connection.poll(self.options.timeout):
                match self.connection.recv():
                    case ("start", test):
                        running = test
                    case ("end", test, outcome, detail):
                        results[test], running, reported = (outcome, detail), file, True
                    case ("done",):
                        return False
            cause = f"no result in {self.options.timeout} s"
            self.stop()
        except (EOFError, ConnectionError):
            cause = f"the process died with status {self.stop()}"
        if running == file and reported:
            return True
        results[running] = ("failed", cause)
        return running != file


def environment_for(scratch, device):
    folders = [HERE / "startup", HERE.parent, *filter(None, sys.path[1:])]
    return {
        **os.environ,
        **(CPU_SETTINGS if device == "cpu" else {}),
        **binaries.build(Path(scratch), "sm_90" if device == "cpu" else "native"),
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, folders)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "CUJIT_DEVICE": device,
    }


def run_files(files, options):
    """Yield each file with its results, which map a test to its outcome and a detail."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        environment = environment_for(scratch, options.device)
        workers = [Worker(scratch, environment, options) for _ in range(options.jobs)]
        idle = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def run_file(file):
            worker, results = idle.get(), {}
            while worker.attempt(file, results):
                pass
            idle.put(worker)
            return file, results

        try:
            for future in as_completed([pool.submit(run_file, file) for file in files]):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)
            for worker in workers:
                worker.stop()

"""Host timings."""

import statistics
import time

from benchmarks import libraries


def seconds(call, repeats=1):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def compare(calls, settle=lambda: None, budget=0.1, most_repeats=200):
    """Give each call's median seconds. They take turns, so that drift falls on all alike.

    `settle` runs between batches, untimed. A batch is short enough not to fill the launch queue.
    """
    repeats = {}
    for name, call in calls.items():
        call()
        libraries.settle()
        settle()
        repeats[name] = max(1, min(most_repeats, int(0.002 / seconds(call))))
    samples = {name: [] for name in calls}
    deadline = time.perf_counter() + budget * len(calls)
    rounds = 0
    while rounds < 3 or time.perf_counter() < deadline:
        rounds += 1
        for name, call in calls.items():
            settle()
            samples[name].append(seconds(call, repeats[name]))
    settle()
    return {name: statistics.median(times) for name, times in samples.items()}

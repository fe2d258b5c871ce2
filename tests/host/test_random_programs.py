"""Random sequences of allocations, launches and copies on many streams, beside NumPy."""

import random

import numpy as np
import pytest
from host_kernels import Foreign
from numpy.testing import assert_array_equal

from cujit import cuda

SIZE = 64


@cuda.jit
def mix(source, target, naps, _marker):
    for _ in range(naps):
        cuda.nanosleep(100_000)
    i = cuda.grid(1)
    target[i] = (target[i] * 3 + source[i]) % 1_000_003


class Program:
    """Follows the documented rules, so that whatever is left to order is cujit's to order."""

    def __init__(self, seed, can_nap):
        self.rng = random.Random(seed)
        self.can_nap = can_nap
        self.streams = [cuda.stream() for _ in range(3)]
        # A foreign array moves a launch to its producer's stream without naming that stream.
        marker = cuda.device_array(0)
        handles = [None, 2, *(int(stream) for stream in self.streams)]
        self.markers = [Foreign(marker, stream=handle) for handle in handles]
        self.pairs = [self.new_pair() for _ in range(6)]
        self.results = []

    def new_pair(self):
        host = np.arange(SIZE) + self.rng.randrange(1000)
        return host, cuda.to_device(host)

    def naps(self):
        return self.rng.choice([0, 0, 5]) * self.can_nap

    def launch(self, source, target, stream=0):
        marker = self.markers[0] if stream else self.rng.choice(self.markers)
        mix[1, SIZE, stream](source[1], target[1], self.naps(), marker)
        target[0][:] = (target[0] * 3 + source[0]) % 1_000_003

    def launch_unnamed(self):
        self.launch(*self.rng.sample(self.pairs, 2))

    def consume_on_a_named_stream(self):
        """Hand two arrays to one stream, which is the last to touch them, and drop one of them."""
        source, target = self.pairs.pop(), self.pairs.pop()
        stream = self.rng.choice(self.streams)
        self.launch(source, target, stream)
        self.results.append(target)
        del source
        self.pairs += [self.new_pair(), self.scratch_from(self.pairs[0], stream)]
        self.rng.shuffle(self.pairs)

    def scratch_from(self, pair, stream):
        device = cuda.device_array(SIZE, np.int64, stream=stream).bind(0)
        device.copy_to_device(pair[1])
        return pair[0].copy(), device

    def reverse(self):
        host, device = self.rng.choice(self.pairs)
        host[:] = host[::-1]
        device.copy_to_device(device[::-1])

    def read(self):
        host, device = self.rng.choice(self.pairs)
        assert_array_equal(device.copy_to_host(), host)

    def run(self, steps):
        actions = [self.launch_unnamed, self.consume_on_a_named_stream, self.reverse, self.read]
        for action in self.rng.choices(actions, [12, 6, 2, 1], k=steps):
            action()
        for host, device in self.pairs + self.results:
            assert_array_equal(device.copy_to_host(), host)


@pytest.mark.parametrize("seed", range(4))
def test_results_are_those_of_running_in_order(seed, on_gpu):
    Program(seed, can_nap=int(on_gpu)).run(400)

"""What a benchmark kernel consists of, and how its output is checked."""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Problem:
    """One launch. The last argument is the output."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: tuple
    extents: tuple[int, ...]
    """What the C++ twin takes after the arguments, in place of the arrays' shapes."""


def blocks(extents, block):
    """The grid that covers `extents`, both in CUDA's order (x first)."""
    return tuple(-(-extent // threads) for extent, threads in zip(extents, block))


def uniform(rng, *shape):
    return rng.random(shape, dtype=np.float32)


class Case(ABC):
    """A kernel. Its C++ twin has its name, in the .cu file beside the module that defines it."""

    name: str
    small: int
    large: int
    streaming = False
    """It reads or writes each array once and does little else, so it can be held to a copy."""
    atomics_bound = False
    unsupported_by = ()
    """The peers that cannot compile it."""
    tolerance = 1e-4
    outliers = 0.0
    """The share of outputs that may differ, where a last bit decides a branch or a truncation."""

    @property
    def held_out(self):
        """Whether it was written after the optimiser was tuned."""
        return self.twin_path().stem == "held_out"

    @abstractmethod
    def kernel(self, cuda):
        """Define the kernel with `cuda`, which is cujit's module or a peer's."""

    @abstractmethod
    def problem(self, n, rng):
        """Make the launch of size `n`."""

    @abstractmethod
    def expected(self, *arguments):
        """Compute the output with NumPy."""

    def make(self, n):
        return self.problem(n, np.random.default_rng(n))

    def twin_path(self):
        return Path(inspect.getfile(type(self))).with_suffix(".cu")

    def check(self, who, actual, expected):
        """Raise unless two NumPy arrays, or two CuPy arrays, agree."""
        if actual.dtype.kind == "f":
            agree = np.isclose(actual, expected, rtol=self.tolerance, atol=self.tolerance / 10)
        else:
            agree = actual == expected
        wrong = actual.size - int(np.count_nonzero(agree))
        if wrong > self.outliers * actual.size:
            raise AssertionError(
                f"{self.name}: {wrong} of {actual.size} outputs of {who} are wrong"
            )

"""Random kernels that are free of races and stay in bounds, so that each has one right result.

As a program it compares many of them, with passes on and off, on each device that is present:

    python tests/optimizer/random_kernels.py --count 2000
    python tests/optimizer/random_kernels.py --show 17
"""

import argparse
import contextlib
import hashlib
import math
import multiprocessing
import os
import random
import sys

import numpy as np

from cujit import cuda
from cujit.cuda.compiled import runs_on_gpu

SMALL = (0, 1, 1, 2, 3, 4, 5, 7, 8, 16, 31, 100, 255, -1, -2, -7)
EDGES = (2**31 - 1, 2**31, -(2**31), 2**31 - 9, 2**32, 2**32 - 1, 2**16, 2**62, 2**63 - 1)
REALS = ("0.5", "0.1", "2.0", "-3.0", "1e-40", "2.0**-24", "np.float32(0.3)", "16777217.0")
REGISTERS = [
    f"cuda.{name}.{axis}"
    for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
    for axis in "xy"
]
PARAMETERS = "ints, reals, table, seen, out, real_out, bins, totals, n, big"
MOST_THREADS = 256


class Writer:
    """Writes a kernel in which the thread at (row, col) owns that item of each output."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = []
        self.depth = 1
        self.loops = 0
        self.indices = ["row", "col"]
        self.is_tame = self.rng.random() < 0.5
        self.shape = self.pick("rows", "rows", "columns", "flat", "strided")
        self.bin_update = self.pick("add", "add", "max", "min", "xor", "or_", "and_")
        self.counts = self.rng.random() < 0.5

    def pick(self, *choices):
        """Choose one, and call it if it is a function."""
        choice = self.rng.choice(choices)
        return choice() if callable(choice) else choice

    def emit(self, line):
        self.lines.append("    " * self.depth + line)

    @contextlib.contextmanager
    def block(self, header, index=None):
        self.emit(header)
        self.depth += 1
        self.indices += [index] if index else []
        yield
        self.indices = [name for name in self.indices if name != index]
        self.depth -= 1

    def near(self):
        """An index plus something small, as stencils have."""
        return (
            f"({self.pick(*self.indices)} + {self.pick('0', '1', '-1', '-2', *self.indices[2:])})"
        )

    def index(self, extent, own, depth):
        if self.is_tame and self.rng.random() < 0.5:
            return own
        value = self.pick(f"{own} + 1", f"{own} - 2", self.near, lambda: self.integer(depth - 1))
        return self.pick(
            own,
            f"-1 - {own}",
            f"({value}) % {extent}",
            f"({value}) % {extent} - {extent}",
            f"min(max({value}, 0), {extent} - 1)",
        )

    def item(self, array, depth):
        return f"{array}[{self.index('h', 'row', depth)}, {self.index('w', 'col', depth)}]"

    def integer(self, depth=3):
        if depth <= 0:
            constant = f"int64({self.pick(*SMALL, *EDGES)})"
            register = f"int64({self.pick(*REGISTERS)})"
            return self.pick(*self.indices, "p", "q", "n", "big", "h", "w", constant, register)
        a, b = self.integer(depth - 1), self.integer(self.rng.randrange(depth))
        return self.pick(
            a,
            f"({a} {self.pick('+', '-', '*', '+', '&', '|', '^')} {b})",
            f"({a} {self.pick('//', '%')} {self.pick(b, 'w', 'n', '3', '8', '-5')})",
            f"({a} {self.pick('<<', '>>')} {self.pick(b, '1', '5', '31', '33')})",
            f"({a} + {self.pick(*EDGES)})",
            f"{self.pick('min', 'max')}({a}, {b})",
            f"int64(np.{self.pick('int32', 'uint32', 'uint8', 'int16')}({a}))",
            f"int64(np.uint64({a}) {self.pick('//', '%', '>>')} np.uint64({b}))",
            f"abs({a})",
            lambda: f"int64({self.item('ints', depth)})",
            lambda: f"int64(table[{self.index('table.size', 'col', depth)}])",
            lambda: f"({a} if {self.condition(depth - 1)} else {b})",
            lambda: f"int({self.real(depth - 1)})",
        )

    def real(self, depth=3):
        if depth <= 0:
            return self.pick("r", "s", self.pick(*REALS), lambda: self.item("reals", 0))
        a, b = self.real(depth - 1), self.real(self.rng.randrange(depth))
        return self.pick(
            f"({a} {self.pick('+', '-', '*', '/')} {b})",
            f"np.float32({a} {self.pick('+', '-', '*', '/')} {b})",
            f"({a} * {b} + s)",
            f"math.sqrt(abs({a}))",
            f"{self.pick('min', 'max')}({a}, {b})",
            lambda: self.item("reals", depth),
            lambda: f"float({self.integer(depth - 1)})",
        )

    def condition(self, depth=2):
        relation = self.pick("<", "<=", ">", ">=", "==", "!=")
        return self.pick(
            lambda: f"{self.integer(depth)} {relation} {self.integer(depth - 1)}",
            lambda: f"{self.near()} {relation} {self.pick('0', '1', 'w - 1', 'h - 2', 'n')}",
            lambda: f"{self.real(depth - 1)} {relation} {self.real(0)}",
            lambda: (
                f"({self.integer(0)} {relation} {self.integer(0)} {self.pick('and', 'or')} p < q)"
            ),
        )

    def statements(self, count):
        for _ in range(count):
            simple = (self.assign, self.assign, self.assign_real, self.store, self.atomic)
            nested = (self.branch, self.for_loop, self.for_loop, self.neighbour)
            wild = () if self.is_tame else (self.while_loop, self.leave)
            self.pick(*simple, *(nested + wild if self.depth < 5 else ()))

    def assign(self):
        self.emit(f"{self.pick('p', 'q')} {self.pick('=', '+=', '^=')} {self.integer()}")

    def assign_real(self):
        self.emit(self.pick(f"r = np.float32({self.real()})", f"s += {self.real(2)}"))

    def store(self):
        # `seen` is sometimes the same memory as `out`.
        self.emit(f"out[row, col] {self.pick('=', '+=')} {self.integer(2)}")
        self.emit("q += seen[row, col]")

    def atomic(self):
        amount = "1" if self.counts else f"{self.integer(1)} % 16"
        place = self.index("bins.size", "col", 2)
        self.emit(
            self.pick(
                f"cuda.atomic.{self.bin_update}(bins, {place}, {amount})",
                f"cuda.atomic.add(totals, {self.pick('0', '1', '0', 'col % 3')}, {amount})",
            )
        )

    def branch(self):
        with self.block(f"if {self.condition()}:"):
            self.statements(self.rng.randint(1, 2))
        if self.rng.random() < 0.4:
            with self.block("else:"):
                self.statements(1)

    def neighbour(self):
        down, across = (self.pick("-1", "1", "0", "2", *self.indices[2:]) for _ in range(2))
        with self.block(f"if 0 <= row + {down} < h and 0 <= col + {across} < w:"):
            self.emit(f"r += reals[row + {down}, col + {across}]")

    def for_loop(self):
        if self.loops == 2:
            return self.assign()
        start = self.pick("big", "row", "col", *map(str, EDGES[:6]))
        bounds = self.pick(
            "3",
            "n",
            "-1, 2",
            "4, -1, -2",
            f"{start} - 2, {start} + 2",
            f"{start}, {start} + n, {self.pick(1, 2, 3)}",
            "w" if self.loops == 0 else "2",
            "0" if self.is_tame else f"{self.integer(1)} % 4",
        )
        name = f"k{self.depth}"
        self.loops += 1
        with self.block(f"for {name} in range({bounds}):", name):
            if bounds == "w":
                self.emit(f"r += reals[row, {name}] * np.float32(table[{name}])")
            self.statements(self.rng.randint(1, 2))
        self.loops -= 1
        return None

    def while_loop(self):
        name = f"left{self.depth}"
        self.emit(f"{name} = {self.integer(1)} % 20")
        self.loops += 1
        with self.block(f"while {name} > 0:", name):
            self.emit(f"{name} {self.pick('//= 2', '-= 7', '>>= 2')}")
            self.statements(1)
        self.loops -= 1

    def leave(self):
        ways = ("break", "continue") if self.loops else ("return", "raise KeyError('stop')")
        with self.block(f"if {self.condition()}:"):
            self.emit(self.pick(*ways))

    def exchange(self):
        self.emit(f"shared = cuda.shared.array({MOST_THREADS}, np.int64)")
        self.emit("me = cuda.threadIdx.y * cuda.blockDim.x + cuda.threadIdx.x")
        self.emit("shared[me] = cuda.grid(1) * big")
        self.emit("cuda.syncthreads()")
        self.emit("first = shared[(me - n) % (cuda.blockDim.x * cuda.blockDim.y)]")

    def guard(self):
        if self.shape in ("rows", "columns"):
            self.emit(f"{'col, row' if self.shape == 'rows' else 'row, col'} = cuda.grid(2)")
            return self.pick("if row < h and col < w:", "if 0 < row < h - 1 and 0 < col < w - 1:")
        if self.shape == "strided":
            return "for i in range(cuda.grid(1), h * w, cuda.gridsize(1)):"
        self.emit("i = cuda.threadIdx.x + cuda.blockDim.x * cuda.blockIdx.x")
        return "if i < out.size:"

    def write(self):
        self.emit("h, w = out.shape")
        self.pick(self.exchange, *[lambda: self.emit("first = 3")] * 6)
        with self.block(self.guard()):
            if self.shape in ("flat", "strided"):
                self.emit("row, col = i // w, i % w")
            self.emit("p, q, r, s = first + row, col, np.float32(1), 0.5")
            self.statements(self.rng.randint(2, 5))
            self.emit("out[row, col] += p ^ q")
            self.emit("real_out[row, col] = r + s")
        return "\n".join([f"def kernel({PARAMETERS}):", *self.lines])

    def launch(self):
        """Return a grid, a block, and a function that makes the arguments."""
        h, w = self.pick(1, 9, 20, 36, 37, 64), self.pick(3, 16, 40, 47, 64, 100)
        if self.shape in ("rows", "columns"):
            block = self.pick((16, 16), (32, 4), (8, 8), (5, 3), (1, 1))
            extents = (w, h) if self.shape == "rows" else (h, w)
        else:
            block = (self.pick(32, 100, 256),)
            extents = (h * w // (self.pick(1, 3) if self.shape == "strided" else 1),)
        grid = tuple(e // b + self.pick(1, 1, 2) for e, b in zip(extents, block))
        scalars = self.pick(0, 1, 4, 9), self.pick(*EDGES[:6], 5)
        overlaps, is_offset = self.rng.random() < 0.25, self.rng.random() < 0.2
        bin_type, total_type = self.pick(np.int32, np.int64), self.pick(np.int64, np.float64)
        bin_count, seed = w + self.pick(0, 2000), self.rng.getrandbits(32)

        def arguments():
            rng = np.random.default_rng(seed)
            ints = rng.integers(-(2**31), 2**31, (h, w)) >> rng.integers(0, 32, (h, w))
            reals = np.ldexp(rng.normal(size=h * w + 1), rng.choice([0, 0, 0, 9, -130], h * w + 1))
            out = cuda.to_device(rng.integers(0, 9, (h, w)))
            return (
                cuda.to_device(ints.astype(np.int32)),
                cuda.to_device(reals.astype(np.float32))[is_offset:][: h * w].reshape(h, w),
                cuda.to_device(rng.integers(0, 256, w + 4, dtype=np.uint8)),
                out if overlaps else cuda.to_device(ints),
                out,
                cuda.to_device(np.zeros((h, w), np.float32)),
                cuda.to_device(rng.integers(0, 9, bin_count).astype(bin_type)),
                cuda.to_device(np.zeros(3, total_type)),
                *scalars,
            )

        return grid, block, arguments, (bin_type, total_type)


def define(source, **options):
    namespace = {"cuda": cuda, "np": np, "math": math, "int64": np.int64}
    exec(source, namespace)
    return cuda.jit(**options)(namespace["kernel"])


def digest(kernel, launches):
    """Hash all that the launches write, and whether they raise."""
    summary = hashlib.sha256()
    for grid, block, make_arguments in launches:
        arguments = make_arguments()
        try:
            kernel[grid, block](*arguments)
            cuda.synchronize()
        except KeyError:
            summary.update(b"raised")
        for array in arguments[4:8]:
            values = array.copy_to_host()
            # NaNs may differ in their payloads.
            summary.update(np.where(values == values, values, -1).tobytes())
    return summary.hexdigest()[:16]


def results(seed):
    """Return what one kernel gives with no passes, as usual, and with every pass eager."""
    writer = Writer(seed)
    source = writer.write()
    # A second launch of the same types gets a variant that assumes less.
    *first, types = writer.launch()
    launches = [first]
    while len(launches) < 2:
        *launch, its_types = writer.launch()
        launches += [launch] if its_types == types else []
    with cuda.optimizer.disabled(*cuda.optimizer.PASSES):
        plain = digest(define(source, opt=False), launches)
    usual = digest(define(source), launches)
    with cuda.optimizer.disabled(eager=True):
        eager = digest(define(source), launches)
    return plain, usual, eager


def _results_or_error(seed):
    try:
        return results(seed)
    except Exception as error:
        return repr(error), "failed"


def main():
    parser = argparse.ArgumentParser(description="Compare random kernels' results.")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--show", type=int, metavar="SEED", help="print one kernel")
    options = parser.parse_args()
    if options.show is not None:
        print(Writer(options.show).write())
        return 0

    os.environ["CUJIT_CACHE"] = "0"
    devices = ["cpu", "cuda"] if runs_on_gpu() else ["cpu"]
    seeds = range(options.first, options.first + options.count)
    outcomes = []
    for device in devices:
        os.environ["CUJIT_DEVICE"] = device
        with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
            outcomes.append(pool.map(_results_or_error, seeds, chunksize=4))
    failures = 0
    for seed, *by_device in zip(seeds, *outcomes):
        if len({result for found in by_device for result in found}) != 1:
            print(f"seed {seed}: {dict(zip(devices, by_device))}")
            failures += 1
    print(f"{failures} of {len(seeds)} kernels differ on {' and '.join(devices)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

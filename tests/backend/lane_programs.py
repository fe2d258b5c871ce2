"""Random kernels whose threads take different paths, and what CPython makes of them."""

import itertools
import random

import numpy as np

from cujit import cuda

VARIABLES = "abc"
MODULUS = 1009


class Writer:
    """Writes statements over small integers, so that no type's width matters."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_barriers = seed % 2 == 1
        self.names = itertools.count()

    def atom(self, uniform):
        shared = ["u", "n", str(self.random.randint(-3, 9))]
        return self.random.choice(shared if uniform else [*shared, *VARIABLES, "t", "t", "x", "y"])

    def value(self, uniform=False, depth=2):
        if depth == 0 or self.random.random() < 0.25:
            return self.atom(uniform)
        left, right = self.value(uniform, depth - 1), self.value(uniform, depth - 1)
        forms = [
            f"({left} + {right})",
            f"({left} - {right})",
            f"({left} * {right})",
            f"({left} // (1 + {right} % 5))",
            f"({left} & 15)",
            f"min({left}, {right})",
            f"data[{left} % 100 - 30]",
            f"data[{self.atom(uniform)} % 64 + 3]",
        ]
        if not uniform:
            forms += [f"scratch[{left} % 4]", "data[x - 7]", "data[x + y]", "data[2 * y]"]
        return self.random.choice(forms)

    def condition(self, uniform):
        left, right = self.value(uniform, 1), self.value(uniform, 1)
        return self.random.choice([f"{left} < {right}", f"{left} % 3 == 0", f"{left} % 7 > 1"])

    def body(self, depth, converged, in_loop=False):
        count = self.random.randint(1, 3) if depth < 3 else 5
        statements = (self.statement(depth, converged, in_loop) for _ in range(count))
        return ["    " + line for lines in statements for line in lines]

    def statement(self, depth, converged, in_loop):
        """`converged`: all live threads are here together. `in_loop`: it may be left at will."""
        kind, uniform = self.random.random(), self.random.random() < 0.4
        target = self.random.choice(VARIABLES)
        if depth and kind < 0.25:
            inner = (depth - 1, converged and uniform, in_loop)
            lines = [f"if {self.condition(uniform)}:", *self.body(*inner)]
            return lines + (["else:", *self.body(*inner)] if kind < 0.12 else [])
        if depth and kind < 0.45:
            keeps_together = converged and uniform and self.has_barriers
            counter = f"k{next(self.names)}"
            body = self.body(depth - 1, keeps_together, not keeps_together)
            use = f"    {target} = ({target} + {counter}) % {MODULUS}"
            return [f"for {counter} in range({self.value(uniform, 1)} % 5):", use, *body]
        if in_loop and kind < 0.6:
            return [
                f"if {self.condition(uniform)}:",
                self.random.choice(["    break", "    continue"]),
            ]
        if converged and self.has_barriers and kind < 0.7:
            return [
                f"tile[rank] = {self.value()} % {MODULUS}",
                "u = (u + COUNT(a % 2)) % 11",
                f"{target} = tile[(rank + {self.value(depth=1)}) % threads]",
                "SYNC()",
            ]
        if kind < 0.63:
            return [f"if {self.value()} % 11 == 0:", "    return"]
        if kind < 0.78:
            return [f"scratch[{self.value(uniform, 1)} % 4] = {self.value()} % {MODULUS}"]
        if kind < 0.86:
            return [f"out[t] = (out[t] + {self.value()}) % {MODULUS}"]
        return [f"{target} = {self.value()} % {MODULUS}"]


def source(seed):
    writer = Writer(seed)
    start = [
        "def program(data, n, out):",
        "    x, y = cuda.threadIdx.x, cuda.threadIdx.y",
        "    threads = cuda.blockDim.x * cuda.blockDim.y",
        "    rank = y * cuda.blockDim.x + x",
        "    t = cuda.blockIdx.x * threads + rank",
        "    a, b, c, u = t, n, 1, cuda.blockIdx.x + 0",
        "    scratch = cuda.local.array(4, np.int64)",
        "    scratch[0] = scratch[1] = scratch[2] = scratch[3] = 2",
    ]
    if writer.has_barriers:
        start += ["    tile = cuda.shared.array(256, np.int64)", "    tile[rank] = 0", "    SYNC()"]
    return "\n".join([*start, *writer.body(3, True), "    out[t] += a + 3 * b + 5 * c + u"])


def kernel(text):
    names = {"cuda": cuda, "np": np, "SYNC": cuda.syncthreads, "COUNT": cuda.syncthreads_count}
    exec(text, names)
    return cuda.jit(names["program"])


def interpret(text, blocks, block, data, n):
    """Each thread is a generator that yields its vote at a barrier."""
    text = text.replace("SYNC()", "yield 0").replace("COUNT(", "(yield ").replace("cuda.", "cuda_")
    for place in ("threadIdx", "blockIdx", "blockDim"):
        text = text.replace(f"cuda_{place}.x", f"{place}[0]").replace(
            f"cuda_{place}.y", f"{place}[1]"
        )
    text = text.replace("cuda_local.array(4, np.int64)", "[0] * 4")
    text = text.replace("cuda_shared.array(256, np.int64)", "shared") + "\n    yield 0"
    code = compile(text, "program", "exec")
    out = [0] * (blocks * block[0] * block[1])
    for index in range(blocks):
        common = {"blockIdx": (index, 0), "blockDim": block, "shared": [0] * 256}
        live = []
        for y, x in np.ndindex(block[1], block[0]):
            exec(code, names := common | {"threadIdx": (x, y)})
            live.append(names["program"](data, n, out))
        count = None
        while live:
            votes = {thread: resume(thread, count) for thread in live}
            live = [thread for thread in live if votes[thread] is not None]
            count = sum(votes[thread] for thread in live)
    return out


def resume(thread, count):
    try:
        return thread.send(count)
    except StopIteration:
        return None


def check(seed):
    """Compare one program's results, and return the form that its code took on the CPU."""
    chooser = random.Random(seed)
    block = chooser.choice([(64, 1), (37, 1), (16, 5), (3, 21), (8, 8), (1, 40), (5, 1)])
    data, n = [chooser.randrange(50) for _ in range(128)], chooser.randrange(20)
    text = source(seed)
    expected = interpret(text, 3, block, data, n)
    out = np.zeros(len(expected), np.int64)
    compiled = kernel(text)
    compiled[3, block](np.array(data), n, out)
    assert out.tolist() == expected, f"seed {seed}, block {block}:\n{text}"
    return compiled.variants[0].cpu_form

"""Random kernels whose threads take different paths, and what CPython makes of them."""

import itertools
import random
from types import SimpleNamespace as Names

import numpy as np

from cujit import cuda

VARIABLES = "abc"
MODULUS = 1009


class Writer:
    """Writes statements over small integers, so that no type's width matters."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_barriers = seed % 2 == 1
        self.uses_warps = seed % 4 == 3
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
        if depth == 3 and kind < 0.32:
            counter = f"k{next(self.names)}"
            use = f"    {target} = ({target} + data[{counter} % 128]) % {MODULUS}"
            return [f"for {counter} in range(t, 2100, 1024):", use, *self.body(1, False, True)]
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
        if converged and self.has_barriers and self.uses_warps and kind < 0.58:
            distance = self.random.choice(["3", "16", "u", "b % 32"])
            return [
                f"{target} = SHUFFLE(({self.value()} % {MODULUS}), {distance})",
                f"c = BALLOT(({self.condition(False)})) % {MODULUS}",
            ]
        if converged and self.has_barriers and kind < 0.7:
            return [
                f"tile[rank] = {self.value()} % {MODULUS}",
                "u = (u + COUNT((a % 2))) % 11",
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


def device_ballot(vote):
    return np.uint32(cuda.ballot_sync(-1, vote))


def device_shuffle(value, distance):
    present = device_ballot(True)
    other = cuda.shfl_xor_sync(-1, value, distance)
    return other if present >> (cuda.laneid ^ distance) & 1 else -1


def kernel(text):
    names = {"cuda": cuda, "np": np, "SYNC": cuda.syncthreads, "COUNT": cuda.syncthreads_count}
    exec(text, names := names | {"BALLOT": device_ballot, "SHUFFLE": device_shuffle})
    return cuda.jit(names["program"])


COLLECTIVES = {
    "COUNT": lambda rank, offers: sum(offers.values()),
    "BALLOT": lambda rank, offers: sum(offers.get(rank & ~31 | i, 0) << i for i in range(32)),
    "SHUFFLE": lambda rank, offers, distance: offers.get(rank ^ distance, -1),
}


def as_generator(text):
    """Each thread yields its offer at a collective operation, and is sent everyone's by rank."""
    for name in COLLECTIVES:
        text = text.replace(f"{name}((", f"{name}(rank, (yield ")
    text = text.replace("cuda.local.array(4, np.int64)", "[0] * 4")
    text = text.replace("cuda.shared.array(256, np.int64)", "shared")
    return compile(text.replace("SYNC()", "yield 0") + "\n    yield 0", "program", "exec")


def interpret(text, blocks, block, data, n):
    code = as_generator(text)
    out = [0] * (blocks * block[0] * block[1])
    for index in range(blocks):
        common = COLLECTIVES | {"shared": [0] * 256}
        live = {}
        for rank, (y, x) in enumerate(np.ndindex(block[1], block[0])):
            place = Names(threadIdx=Names(x=x, y=y), blockIdx=Names(x=index))
            place.blockDim = Names(x=block[0], y=block[1])
            exec(code, names := common | {"cuda": place})
            live[rank] = names["program"](data, n, out)
        offers = None
        while live:
            offers = {rank: resume(thread, offers) for rank, thread in live.items()}
            offers = {rank: offer for rank, offer in offers.items() if offer is not None}
            live = {rank: live[rank] for rank in offers}
    return out


def resume(thread, offers):
    try:
        return thread.send(offers)
    except StopIteration:
        return None


def check(seed):
    """Compare one program's results, and return the form that its code took on the CPU."""
    chooser = random.Random(seed)
    block = chooser.choice([(64, 1), (37, 1), (32, 3), (16, 5), (3, 21), (8, 8), (1, 40), (5, 1)])
    data, n = [chooser.randrange(50) for _ in range(128)], chooser.randrange(20)
    text = source(seed)
    expected = interpret(text, 3, block, data, n)
    out = np.zeros(len(expected), np.int64)
    compiled = kernel(text)
    compiled[3, block](np.array(data), n, out)
    assert out.tolist() == expected, f"seed {seed}, block {block}:\n{text}"
    return compiled.variants[0].cpu_form

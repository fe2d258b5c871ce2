"""Functions that the front end's tests compile with each version of CPython.

Those in SAMPLES take two small integers, and tell `note` what they do.
"""

import collections
import random

Point = collections.namedtuple("Point", "x y")
notes = []


def note(*values, **named):
    notes.append((values, named))
    return values[0] if values else None


def operators(a, b):
    note(a + b, a - b, a * b, a / 2, a // 2, a % 3, a**2, a << 1, a >> 1, a & b, a | b, a ^ b)
    note(-a, +a, ~a, not a, not not a, a < b, a <= b, a == b, a != b, a > b, a >= b)
    note(a is None, a is not b, a in (1, 2), a not in [0, b], a in {1, 3}, 0 < a < b <= 3)
    a += b
    a -= 1
    a *= 3
    a //= 2
    a %= 7
    a **= 2
    a <<= 2
    a >>= 1
    a |= 8
    a &= 29
    a ^= b
    a /= 4
    return a, -1, "", True, ...


def short_circuits(a, b):
    note(a and b, a or b, (a and b) or note(3), a if b else note(4), not (a and b))
    return note(1, a if a > b else b, 2 if a else 3)


def subscripts(a, b):
    items = list(range(8))
    items[a] = b
    items[a] += 2
    items[1:3] = items[b : b + 2]
    items[::4] = items[1::4]
    table = collections.defaultdict(int)
    table[a, b] -= 1
    return items, items[:], items[a:], items[:b], items[::-1], table


def unpacking(a, b):
    a, b = b, a
    (c, d), e = (a, b), 3
    first, *middle, last = a, b, c, d, e
    return first, middle, last, (*middle, a, *(b, 1)), (w := a + 1) * w


def calls(a, b):
    pair = (a, b)
    note(a, key=b, other=1)
    note(*pair)
    note(0, *pair, a if b else 9, key=a, other=b if a else 8)
    note(*pair, key=1)
    note("x".join(("a", "b")), int("11", base=2))
    note(
        a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, a, b, 1
    )


def strings(a, b):
    text = "é"
    return f"{a} and {b:>4} {text!r:{a + 3}} {text!a}{text!s}", f"{a}"


def patterns(a, b):
    for subject in (a, (a, b), (a, b, 1), Point(a, b), None):
        match subject:
            case 0 | 1:
                note("small")
            case Point(0, y=y):
                note("on the axis", y)
            case (x, y) if x > y:
                note("falling", x, y)
            case (2, *rest):
                note("two", rest)
            case None:
                break
            case other:
                note(other)


def exceptions(a, b):
    assert a != 1
    assert a != 2, f"a is {a}"
    if b == 3:
        raise ValueError("three") from None
    return a


def imports(a, b):
    import math
    from math import gcd as divisor

    return math.floor(a / 2), divisor(a, b)


def loops(a, b):
    total = 0
    for i in range(a + 1):
        for j in range(b):
            if i == j:
                continue
            if i + j == 4:
                break
            total += i * j
        else:
            total += 100
        for j in range(b):
            if j == 2 and i == 3:
                return total, i, j
    for i in range(a):
        return total, i
    del a
    return total


SAMPLES = [
    *(operators, short_circuits, subscripts, unpacking, calls),
    *(strings, patterns, exceptions, imports, loops),
]


def barrier_in_a_loop_test(a, b):
    while barrier(a) and 0 < b < 9:
        if a:
            continue
        b -= 1


def barrier_at_the_end(a, b):
    if a:
        b[0] = 1
    else:
        b[0] = 2
    barrier()


def closure(a, b):
    def inner(x: Point[:, 1], y=a, *, z=b) -> int:
        return a + x + y + z

    return inner(1)


class RandomProgram:
    """Nests every kind of branch and loop. Each loop test uses up fuel, so the program ends."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def source(self, name):
        body = ["c = fuel = 0", *self.statements(3, in_loop=False)]
        return "\n    ".join([f"def {name}(a, b):", *body]) + "\n"

    def condition(self, depth=2):
        x, y = self.random.sample("abc", 2)
        simple = [f"{x} < {y}", f"{x} % 2", f"0 < {x} < {y}", f"note({x})", f"{x} is not None"]
        if depth == 0 or self.random.random() < 0.5:
            return self.random.choice(simple)
        forms = ["({} and {})", "({} or {})", "not ({})", "({} if {} else {})"]
        return self.random.choice(forms).format(*(self.condition(depth - 1) for _ in range(3)))

    def statements(self, depth, in_loop):
        lines = [
            line for _ in range(self.random.randint(1, 3)) for line in self.one(depth, in_loop)
        ]
        endings = ["return a, b, c", "return", "note()", *(["break", "continue"] * 2 * in_loop)]
        return lines + [self.random.choice(endings)] * (self.random.random() < 0.4)

    def one(self, depth, in_loop):
        x, y = self.random.sample("abc", 2)
        if depth == 0 or self.random.random() < 0.3:
            return [self.random.choice([f"{x} = ({y} + 1) % 5", f"note({x})", "pass"])]
        burn = "(fuel := fuel + 1) < 20"
        head, first = self.random.choice(
            [
                (f"if {self.condition()}:", []),
                (f"if {self.condition()}:", []),
                (f"for {x} in range({y}):", []),
                (f"while {burn} and {self.condition()}:", []),
                (f"while {self.condition()}:", [f"if not {burn}: break"]),
                ("while True:", [f"if not {burn}: break"]),
            ]
        )
        body = first + self.statements(depth - 1, in_loop or not head.startswith("if"))
        lines = [head, *(f"    {line}" for line in body)]
        if self.random.random() < 0.4:
            lines += ["else:", *(f"    {line}" for line in self.statements(depth - 1, in_loop))]
        return lines

"""Random expressions. Their types are found by evaluating them on the model's sample values."""

from typing import NamedTuple

import model_runtime
from model_numbers import INTEGERS, OTHERS, boolean, float32, float64, int64, joined_type, uint64

REALS = [*INTEGERS, boolean, float32, float64]
SCALARS = INTEGERS + OTHERS
WIDTH = 6
"""Of each input array's rows."""
INTEGER_LITERALS = [0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 31, 32, 63, 64, 100, 255, 256, 65535, 2**31 - 1]
INTEGER_LITERALS += [2**31, 2**32, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1, -1, -2, -7, -(2**31)]
FLOAT_LITERALS = [0.0, -0.0, 0.1, 0.5, 1.0, -1.0, 2.0, -2.5, 3.0, 1e-3, 1e10, 1e39, 1e300, 5e-324]


class Expression(NamedTuple):
    text: str
    sample: object

    def __str__(self):
        return self.text

    @property
    def type(self):
        return self.sample.type


class Expressions:
    """Makes expressions over `variables`, which maps the names in scope to sample values."""

    def __init__(self, random, scope):
        self.random, self.scope = random, scope
        self.variables = {}
        self.functions = []
        self.input_types = []
        self.name_count = 0

    def new_name(self, prefix):
        self.name_count += 1
        return f"{prefix}{self.name_count}"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def evaluate(self, text):
        """Return the expression, in parentheses, with a sample of its value."""
        code = model_runtime.translate(text, "eval")
        return Expression(f"({text})", eval(code, self.scope | self.variables))

    def converted(self, expression, kind):
        return expression if expression.type is kind else self.evaluate(f"{kind.name}{expression}")

    def unfused(self, expression):
        """Whether a product fuses after this point would depend on which branches are dead."""
        return self.evaluate(f"-{expression}") if expression.sample.factors else expression

    def of_type(self, kind, depth):
        make = self.complex if kind.is_complex else self.float if kind.is_float else self.real
        return self.converted(self.unfused(make(depth)), kind)

    def real(self, depth):
        return self.pick(*[self.integer] * 3, *[self.float] * 2, self.condition)(depth)

    def index(self, extent, depth=0):
        return f"int64{self.integer(depth)} % {extent}" + self.pick("", "", f" - {extent}")

    def load(self, kinds):
        """An input's element, which is never a constant."""
        positions = [n for n, kind in enumerate(self.input_types) if kind in kinds]
        column = self.index(WIDTH) if self.chance(0.1) else self.random.randrange(-WIDTH, WIDTH)
        template = self.pick("data[{}][i, {}]", "data[{}][i][{}]", "data[{0}].T[{1}, i]")
        return self.evaluate(template.format(self.random.choice(positions), column))

    def leaf(self, kinds):
        samples = self.variables.items()
        names = [name for name, sample in samples if getattr(sample, "type", None) in kinds]
        if names and self.chance(0.65):
            return self.evaluate(self.random.choice(names))
        return self.load(kinds)

    def operand(self, make, depth, literals):
        """CPython folds an operator on two literals by its own rules, so only one side has them."""
        if self.chance(0.35):
            return self.evaluate(repr(self.random.choice(literals)))
        return make(depth)

    def operands(self, make_first, make_second, depth, literals):
        pair = [make_first(depth), self.operand(make_second, depth, literals)]
        return pair[::-1] if self.chance(0.25) else pair

    def divisor(self, expression):
        if self.chance(0.03):
            return expression
        return self.evaluate(f"{self.unfused(expression)} or {expression.type.name}(3)")

    def integer(self, depth):
        if depth <= 0:
            return self.leaf(INTEGERS)
        form = self.pick(*[self._integer_operator] * 6, self._integer_call, self._any_integer)
        return form(depth - self.pick(1, 1, 2))

    def _integer_operator(self, depth):
        symbol = self.pick(*"++--**%%&|^", "//", "//", "<<", ">>", "**")
        other = self.pick(*[self.integer] * 5, self.condition)
        left, right = self.operands(self.integer, other, depth, INTEGER_LITERALS)
        if symbol in ("//", "%") and not right.text.strip("(-)").isdecimal():
            right = self.divisor(right)
        elif symbol == "**" or (symbol in ("<<", ">>") and self.chance(0.8)):
            # By Numba's rules, a bool to the power of an int32 is a float32.
            is_real = (symbol, left.type.name, right.type.name) == ("**", "boolean", "int32")
            kind = "int64" if is_real else right.type.name
            right = self.evaluate(f"{kind}({right} & {7 if symbol == '**' else 63})")
        return self.evaluate(f"{left} {symbol} {right}")

    def _integer_call(self, depth):
        x = self.integer(depth)
        return self.evaluate(
            self.pick(
                lambda: f"{self.pick('-', '~', 'abs')}{x}",
                lambda: f"{self.random.choice(INTEGERS).name}{self.real(depth)}",
                lambda: f"{self.pick('int', 'round')}{self.float(depth)}",
                lambda: f"divmod({x}, {self.divisor(self.integer(depth))})[{self.pick(0, 1)}]",
                lambda: f"sum(({x}, {self.of_type(x.type, depth)}))",
                lambda: f"cuda.popc({self.converted(x, self.pick(int64, uint64))})",
                lambda: f"math.gcd(int64(int32{x}), int64(int16{self.integer(depth)}))",
                lambda: f"TABLE[{self.index(5, depth)}]",
                lambda: f"{x} + Level.{self.pick('LOW', 'HIGH')}",
                lambda: self._reduction(),
            )()
        )

    def _reduction(self):
        position = self.random.choice([n for n, t in enumerate(self.input_types) if t in INTEGERS])
        row = f"data[{position}][i, {self.index(WIDTH)}::{self.pick(1, 2, -1, -3)}]"
        return self.pick(f"{row}.sum()", f"{row}.max()", f"{row}.argmin()", f"len({row})")

    def _any_integer(self, depth):
        return self._generic(self.integer(depth), depth)

    def _generic(self, x, depth):
        """Forms that serve any real type, and keep it."""
        x = self.unfused(x)
        y = self.of_type(x.type, depth)
        other = self.unfused(self.real(depth))
        is_joinable = joined_type(x.type, other.type) is x.type
        calls = [name for name, kind in self.functions if kind is x.type]
        if calls and self.chance(0.7):
            arguments = self.pick("{}, {}", "{}", "{}, second={}", "*({}, {})").format(x, other)
            return self.evaluate(f"{self.random.choice(calls)}(data, i, {arguments})")
        return self.evaluate(
            self.pick(
                lambda: f"{x} if {self.condition(depth)} else {y}",
                lambda: f"{x} {self.pick('and', 'or')} {y}",
                lambda: f"{self.pick('min', 'max')}({x}, {other if is_joinable else y})",
                lambda: f"{self.pick('min', 'max')}(({x}, {y}, {self.of_type(x.type, 0)}))",
                lambda: f"({x}, {y})[{self.index(2)}]",
                lambda: f"(({other}, {x}) + ({y},))[1:][{self.pick(0, -1)}]",
                lambda: f"Pair({other}, second={x}).second",
                lambda: f"Box({x}, {y}).choose({self.condition(depth)})",
                lambda: f"(lambda p, q={y}: q if {self.condition(0)} else p)({x})",
            )()
        )

    def float(self, depth):
        if depth <= 0:
            return self.leaf([float32, float64])
        form = self.pick(*[self._float_operator] * 5, self._float_call, self._float_call)
        return form(depth - self.pick(1, 1, 2))

    def _float_operator(self, depth):
        symbol = self.pick(*"++++---*//%", "//")
        if symbol == "*":
            return self._product(depth)
        first = self.pick(self.float, self._product)
        other = self.pick(self.float, self._product, self.real)
        left, right = self.operands(first, other, depth, FLOAT_LITERALS + [1, 2, -3])
        return self.evaluate(f"{left} {symbol} {right if symbol in '+-' else self.divisor(right)}")

    def _product(self, depth):
        """One factor is loaded, since a product of constants is folded and not fused."""
        other = self.operand(self.pick(self.float, self.real), depth, FLOAT_LITERALS)
        return self.evaluate(f"{self.load([float32, float64])} * {other}")

    def _float_call(self, depth):
        x = self.float(depth)
        return self.evaluate(
            self.pick(
                lambda: f"{self.pick('-', 'abs', 'float32', 'float64')}{x}",
                lambda: f"math.{self.pick('sqrt', 'floor', 'ceil', 'trunc', 'fabs')}{x}",
                lambda: f"{self.pick('float', 'float32')}{self.integer(depth)}",
                lambda: f"{self.integer(depth)} / {self.divisor(self.integer(depth))}",
                lambda: f"{self.load([float32, float64])} ** {self.pick(2, 3)}",
                lambda: f"{self.complex(depth)}.{self.pick('real', 'imag')}",
                lambda: self._generic(x, depth).text,
                lambda: self._generic(x, depth).text,
            )()
        )

    def complex(self, depth):
        kinds = [kind for kind in OTHERS if kind.is_complex]
        if depth <= 0:
            return self.leaf(kinds)
        other = self.unfused(self.pick(self.complex, self.real)(depth - 1))
        return self.evaluate(
            self.pick(
                lambda: f"{self.complex(depth - 1)} {self.pick('+', '-')} {other}",
                lambda: f"{self.load(kinds)} * {other}",
                lambda: f"{self.complex(depth - 1)}.conjugate()",
                lambda: "complex({}, {})".format(*(self.unfused(self.float(0)) for _ in "ri")),
            )()
        )

    def condition(self, depth):
        relation = self.pick("<", "<=", ">", ">=", "==", "!=")
        if depth <= 0:
            return self.evaluate(f"{self.leaf(REALS)} {relation} {self.pick(0, 1, 3, 0.5)}")
        depth -= 1
        left, right = self.operands(self.real, self.real, depth, INTEGER_LITERALS)
        return self.evaluate(
            self.pick(
                *[lambda: f"{left} {relation} {right}"] * 4,
                lambda: f"{left} {relation} {right} {self.pick('<', '!=')} {self.real(depth)}",
                lambda: (
                    f"{self.condition(depth)} {self.pick('and', 'or', *'&|^')} {self.condition(0)}"
                ),
                lambda: f"{self.pick('not ', 'bool')}{self.real(depth)}",
                lambda: f"{self.integer(depth)} {self.pick('in', 'not in')} (0, 1, {self.real(0)})",
                lambda: "({}, {}) {} ({}, {})".format(
                    *(self.integer(0), self.integer(0), relation, self.integer(0), self.integer(0))
                ),
                lambda: f"math.{self.pick('isnan', 'isfinite')}{self.float(depth)}",
                lambda: (
                    f"{self.pick('any', 'all')}(({self.condition(depth)}, {self.condition(0)}))"
                ),
            )()
        )

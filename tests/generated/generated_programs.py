"""Seeded random kernels over the language, with their inputs."""

import contextlib
import dataclasses
import enum
import random
from typing import Any, NamedTuple

import model_runtime
import numpy as np
from generated_expressions import REALS, SCALARS, WIDTH, Expressions
from model_numbers import (
    INTEGERS,
    boolean,
    complex64,
    complex128,
    float32,
    float64,
    int32,
    int64,
    joined_type,
    lift,
    uint64,
)
from model_runtime import ONLY_IN_MODEL

THREADS = 8
RECORD = np.dtype([("small", "i2"), ("real", "f4"), ("cells", "u4", 3)], align=True)
TABLE = np.array([3, -1, 400, 0, 7], np.int16)


class Pair(NamedTuple):
    first: Any
    second: Any


@dataclasses.dataclass(frozen=True)
class Box:
    left: Any
    right: Any

    def choose(self, takes_left):
        return self.left if takes_left else self.right


class Level(enum.IntEnum):
    LOW = -3
    HIGH = 9


CLASSES = {"Pair": Pair, "Box": Box, "Level": Level}
MODEL_NAMES = CLASSES | {"TABLE": model_runtime.wrap(TABLE)}


def random_input(rng, kind):
    """Mostly small numbers, so that branches go both ways, and some at the edges of the type."""
    shape = (THREADS, WIDTH)
    if kind is boolean:
        return rng.random(shape) < 0.5
    if kind.is_integral:
        limits = np.iinfo(kind.dtype)
        edges = np.array([limits.min, limits.max, limits.max // 2 + 1], kind.dtype)
        anything = rng.integers(limits.min, limits.max, shape, kind.dtype)
        small = rng.integers(max(limits.min, -6), 9, shape, kind.dtype)
    else:
        edges = np.array([np.nan, np.inf, -np.inf, -0.0, 1e-40, 3e38], kind.dtype)
        anything = rng.normal(0, 100, shape) + (
            1j * rng.normal(size=shape) if kind.is_complex else 0
        )
        small = rng.integers(-6, 9, shape) / rng.choice([1, 2, 3, 7], shape)
    choice = rng.random(shape)
    values = np.where(
        choice < 0.1, rng.choice(edges, shape), np.where(choice < 0.5, anything, small)
    )
    return values.astype(kind.dtype, order=rng.choice(["C", "C", "F"]))


class Program(Expressions):
    """`source` defines `kernel`. Every value that it assigns leaves a trace in its outputs."""

    def __init__(self, seed):
        super().__init__(random.Random(seed), model_runtime.namespace() | MODEL_NAMES)
        self.input_types = [*self.random.sample(INTEGERS, 3), int64, float32, float64, boolean]
        self.input_types.append(self.pick(complex64, complex128))
        rng = np.random.default_rng(seed)
        self.inputs = tuple(random_input(rng, kind) for kind in self.input_types)
        self.scope["data"] = model_runtime.wrap(self.inputs)
        self.lines = []
        self.indent = self.loop_depth = self.slot_count = 0
        self.assignable = []
        self.result_type = None
        with model_runtime.arithmetic(checked=False):
            for _ in range(self.pick(0, 1, 2)):
                self.write_function()
            self.write_kernel()
        self.source = "\n".join(self.lines) + "\n"

    def arguments(self):
        """Return fresh arguments for the kernel: the inputs, and then the outputs."""
        shape = (THREADS, max(self.slot_count, 1))
        traces = [np.zeros(shape, np.int64), np.zeros(shape, np.float64)]
        return [self.inputs, *traces, np.zeros(THREADS, RECORD), np.zeros(3, np.int64)]

    def write(self, line):
        self.lines.append("    " * self.indent + line)

    @contextlib.contextmanager
    def block(self, heading, *, is_loop=False, **names):
        """What is first assigned inside is not used outside."""
        self.write(heading)
        outer = dict(self.variables), list(self.assignable)
        self.variables |= names
        self.indent += 1
        self.loop_depth += is_loop
        yield
        self.indent -= 1
        self.loop_depth -= is_loop
        self.variables, self.assignable = outer

    def trace(self, text, kind):
        """This is also the second use that keeps a product in a variable from being fused."""
        if kind.is_complex:
            self.trace(f"{text}.real", float64)
            self.trace(f"{text}.imag", float64)
        elif self.result_type:
            bits = f"float64({text}).view(int64) if {text} == {text} else 0"
            self.write(f"digest = digest * 3 + int64({bits if kind.is_float else text})")
        else:
            slot = f"[i, {self.slot_count}]"
            self.slot_count += 1
            whole = f"wholes{slot} = wholes{slot} * 3 + int64({text})"
            self.write(f"reals{slot} = {text}" if kind.is_float else whole)

    def define(self, name, sample):
        self.variables[name] = model_runtime.settle(sample)
        if name not in self.assignable:
            self.assignable.append(name)
        self.trace(name, sample.type)

    def write_function(self):
        name, kind = self.new_name("function"), self.random.choice(REALS)
        self.result_type = kind
        heading = f"def {name}(data, i, first, second={self.pick(2, 0.25, True)}):"
        with self.block(heading, i=lift(0), digest=lift(0)):
            self.write("digest = 0")
            for parameter in ("first", "second"):
                # The arguments' types differ from call to call.
                local_type = self.random.choice(REALS)
                self.write(f"{parameter} = {local_type.name}({parameter})")
                self.define(parameter, local_type(1))
            if self.chance(0.2) and self.variables["first"].type is not boolean:
                self.write_recursion(name, kind)
            self.write_statements(self.pick(1, 2, 3), depth=1)
            self.write_return()
        self.scope[name] = lambda *_, **__: kind(1)
        self.functions.append((name, kind))
        self.result_type = None

    def write_recursion(self, name, kind):
        with self.block(f"if {self.load([boolean])} or not 0 < first < 4:"):
            self.write("pass")
        with self.block("elif first < 1:"):
            self.write_return()
        with self.block("else:"):
            self.trace(f"{name}(data, i, first - 1, second)", kind)

    def write_return(self):
        kind = self.result_type
        if kind is None:
            self.write("return")
        else:
            self.write(f"return {kind.name}({self.of_type(kind, 1)} + digest % 11)")

    def write_kernel(self):
        with self.block("def kernel(data, wholes, reals, records, totals):", i=lift(0)):
            self.write("i = cuda.grid(1)")
            self.write(f"tile = cuda.shared.array({THREADS}, int64)")
            self.write("tile[i] = i")
            self.write("cuda.syncthreads()")
            for _ in range(self.random.randint(3, 7)):
                self.pick(*[self.write_statement] * 9, self.write_exchange)(2)

    def write_statements(self, count, depth):
        for _ in range(count):
            self.write_statement(depth)

    def write_body(self, depth):
        self.write_statements(self.pick(1, 1, 2), depth - 1)

    def write_statement(self, depth):
        forms = [self.write_definition] * 3 + [self.write_update] * 3
        forms += [self.write_unpacking, self.write_escape, self.write_join]
        if depth > 0:
            forms += [self.write_if, self.write_if, self.write_for, self.write_for]
            forms += [self.write_while, self.write_match, self.write_accumulation]
            forms += [self.write_optional, self.write_local_array, self.write_closure]
            forms += [self.write_mixed_loop, self.write_tuple_join]
        if self.loop_depth == 0:
            forms += [self.write_maybe_unassigned]
        if not self.result_type:
            forms += [self.write_store]
        self.random.choice(forms)(depth)

    def write_definition(self, depth):
        value = self.pick(*[self.real] * 7, self.complex)(self.pick(1, 2, 2, 3))
        name = self.new_name("v")
        if self.chance(0.15):  # The same name then has two types.
            self.write(f"{name} = {self.pick('0', 'None', '(1, 2.0)', 'True')}")
        self.write(self.pick("{} = {}", "{} = {}", "({} := {})").format(name, value))
        self.define(name, value.sample)

    def write_update(self, depth):
        if not self.assignable:
            return self.write_definition(depth)
        name = self.random.choice(self.assignable)
        kind = self.variables[name].type
        symbol, value = self.pick("+", "-"), self.real(2)
        if self.evaluate(f"{name} {symbol} {value}").type is kind:
            self.write(f"{name} {symbol}= {value}")
        else:
            self.write(f"{name} = {self.of_type(kind, 2)}")
        return self.trace(name, kind)

    def write_unpacking(self, depth):
        first, second = self.new_name("v"), self.new_name("v")
        values = [self.unfused(self.real(1)) for _ in range(3)]
        self.write(f"{first}, *_, {second} = {', '.join(map(str, values))}")
        samples = [values[0].sample, values[2].sample]
        if self.chance(0.5):
            self.write(f"{first}, {second} = {second}, {first}")
            samples.reverse()
        for name, sample in zip((first, second), samples):
            self.define(name, sample)

    def write_escape(self, depth):
        escapes = ["break", "continue"] * 3 * bool(self.loop_depth) + ["return", "raise KeyError"]
        escape = self.random.choice(escapes)
        is_final = escape not in ("break", "continue")
        # The load keeps the condition from being constant, and most threads alive.
        guard = f"{self.load([int64])} == 2" if is_final else self.load([boolean])
        with self.block(f"if {guard} and {self.condition(1)}:"):
            if escape == "return":
                self.write_return()
            else:
                self.write(escape)

    def write_if(self, depth):
        for keyword in ["if", *["elif"] * self.pick(0, 0, 1)]:
            with self.block(f"{keyword} {self.pick(self.condition, self.real)(2)}:"):
                self.write_body(depth)
        self.write_else(depth, 0.5)

    def write_else(self, depth, probability):
        if self.chance(probability):
            with self.block("else:"):
                self.write_body(depth)

    def write_match(self, depth):
        with self.block(f"match {self.integer(1)} % 4, {self.integer(0)}:"):
            cases = ["(0, _)", "(1 | 2, 0)", f"(1, _) if {self.condition(1)}", "(3, *_)"]
            for case in [*self.random.sample(cases, 2), "_"][: self.pick(2, 3)]:
                with self.block(f"case {case}:"):
                    self.write_body(depth)

    def write_join(self, depth):
        name = self.new_name("v")
        values = [self.unfused(self.real(1)) for _ in range(2)]
        for heading, value in zip([f"if {self.load([boolean])}:", "else:"], values):
            with self.block(heading):
                self.write(f"{name} = {value}")
        kind = joined_type(values[0].type, values[1].type)
        if kind is None:
            for text in (name, f"{name} < {self.integer(0)}"):
                self.trace(text, int64)
            self.trace(f"float64({name})", float64)
        else:
            self.write(f"{ONLY_IN_MODEL}{name} = {kind.name}({name})")
            self.define(name, kind(0))

    def write_tuple_join(self, depth):
        name = self.new_name("pair")
        left = [self.unfused(self.real(1)) for _ in range(2)]
        right = [self.unfused(self.real(0)) for _ in range(2)]
        self.write(f"{name} = ({left[0]}, {left[1]})")
        with self.block(f"if {self.load([boolean])}:"):
            self.write(f"{name} = ({right[0]}, {right[1]})")
        for position, (first, second) in enumerate(zip(left, right)):
            if kind := joined_type(first.type, second.type):
                item = self.new_name("v")
                self.write(f"{item} = {name}[{position}]")
                self.write(f"{ONLY_IN_MODEL}{item} = {kind.name}({item})")
                self.define(item, kind(0))

    def write_maybe_unassigned(self, depth):
        name, value = self.new_name("v"), self.unfused(self.real(1))
        self.write(f"{ONLY_IN_MODEL}if not is_checked(): {name} = {value.type.name}(0)")
        with self.block(f"if {self.load([int64])} != 2:"):
            self.write(f"{name} = {value}")
        self.define(name, value.sample)

    def write_mixed_loop(self, depth):
        """The body is typed anew for each item."""
        item, other = self.new_name("k"), self.real(0)
        kinds = self.random.sample(self.input_types[:-1], 3)
        with self.block(f"for {item} in ({', '.join(self.load([kind]).text for kind in kinds)}):"):
            self.write(f"if {self.load([boolean])}: {self.pick('break', 'continue')}")
            self.trace(f"{item} {self.pick('+', '-', '<')} {other}", int64)

    def iteration(self):
        """Return a `for` statement's targets and sequence, and samples of the targets."""
        a, b = self.new_name("k"), self.new_name("k")
        position = self.random.randrange(len(self.input_types) - 1)
        row = f"data[{position}][i, {self.index(WIDTH)}:{self.pick(':2', ':-2', '4', '-1:3')}]"
        item, count = self.input_types[position](1), f"int64{self.integer(1)} % 4"
        step = self.pick(1, 2, -1, -2, f"({count} - 1 or 3)")
        return self.pick(
            (a, f"range({self.pick(1, 2, 3, 5)})", {a: lift(1)}),
            (a, f"range({count})", {a: lift(1)}),
            (a, f"range(int32({count}))", {a: int32(1)}),
            (a, f"range({count}, int64{self.integer(0)} % 7 - 2, {step})", {a: lift(1)}),
            (a, f"reversed(range({count}))", {a: lift(1)}),
            (a, "cuda.unroll(range(2))", {a: lift(1)}),
            (a, row, {a: item}),
            (f"{a}, {b}", f"enumerate({row}, 2)", {a: lift(1), b: item}),
            (f"{a}, {b}", f"zip({row}, range({count}))", {a: item, b: lift(1)}),
            (a, f"({self.of_type(item.type, 1)}, {self.of_type(item.type, 0)})", {a: item}),
        )

    def write_for(self, depth):
        targets, sequence, samples = self.iteration()
        with self.block(f"for {targets} in {sequence}:", is_loop=True, **samples):
            self.write_body(depth)
        self.write_else(depth, 0.2)

    def write_while(self, depth):
        counter = self.new_name("n")
        self.write(f"{counter} = int64{self.integer(1)} % 4")
        is_open = self.chance(0.3)
        test = "True" if is_open else f"{counter} > 0 and ({self.condition(1)} or {counter} > 1)"
        with self.block(f"while {test}:", is_loop=True, **{counter: lift(1)}):
            self.write(f"{counter} -= 1")
            if is_open:
                self.write(f"if {counter} < 0: break")
            self.write_body(depth)
        self.write_else(depth, 0 if is_open else 0.2)

    def write_accumulation(self, depth):
        """The variable's type widens round the loop."""
        name, start = self.new_name("v"), self.pick("0", "1", "0.0", "float32(0)", "int8(1)")
        term, symbol = self.load(SCALARS), self.pick("+", "-")
        kind = self.evaluate(start).type
        for _ in range(3):
            kind = joined_type(kind, self.evaluate(f"{kind.name}(0) + {term}").type)
        self.write(f"{name} = {start}")
        self.write(f"{ONLY_IN_MODEL}{name} = {kind.name}({name})")
        heading = f"for _ in range(int64{self.load(INTEGERS)} % 4):"
        with self.block(heading, is_loop=True, **{name: kind(0)}):
            self.write(f"{name} {symbol}= {term}")
            self.write_body(depth)
        self.define(name, kind(0))

    def write_optional(self, depth):
        name, value = self.new_name("maybe"), self.unfused(self.real(1))
        self.write(f"{name} = {value} if {self.load([boolean])} else None")
        with self.block(f"if {name} is not None:"):
            copy = self.new_name("v")
            self.write(f"{copy} = {value.type.name}({name})")
            self.define(copy, value.sample)
            self.write_body(depth)

    def write_closure(self, depth):
        name, parameter = self.new_name("inner"), self.new_name("p")
        argument = self.real(1)
        with self.block(f"def {name}({parameter}):"):
            self.variables[parameter] = model_runtime.settle(argument.sample)
            body = self.real(2)
            self.write(f"return {body}")
        self.write_update(depth)  # It may change a variable that is captured.
        result = self.new_name("v")
        self.write(f"{result} = {name}{argument}")
        self.define(result, body.sample)

    def write_local_array(self, depth):
        name, kind = self.new_name("cells"), self.random.choice(REALS)
        self.write(f"{name} = cuda.local.array((2, 3), {kind.name})")
        self.write(f"{name}.fill({self.real(0)})")
        for _ in range(self.pick(1, 2, 3)):
            element = f"{name}[{self.index(2)}, {self.index(3)}]"
            self.write(
                self.pick(
                    lambda: f"{element} {self.pick('=', '+=')} {self.real(2)}",
                    lambda: f"{name}[:, 1:] = {name}[{self.pick(':', '::-1')}, :-1]",
                    lambda: f"{name}[{self.index(2)}] = data[0][i, {self.pick(':3', '::-2')}]",
                    lambda: f"{name}.T[{self.index(3)}] = {self.real(1)}",
                )()
            )
        item = self.new_name("v")
        with self.block(f"for {item} in {name}.flat:"):
            self.trace(item, kind)
        self.write(f"{item} = {name}[{self.index(2)}][{self.index(3)}]")
        self.define(item, kind(0))

    def write_store(self, depth):
        position, operation = self.pick((0, "add"), (1, "xor"), (2, "max"))
        self.write(
            self.pick(
                lambda: f"records[i].small += {self.real(2)}",
                lambda: f"records[i]['real'] = {self.real(2)}",
                lambda: f"records[i].cells[{self.index(3)}] ^= {self.integer(2)}",
                lambda: f"cuda.atomic.{operation}(totals, {position}, {self.of_type(int64, 2)})",
            )()
        )

    def write_exchange(self, depth):
        name = self.new_name("v")
        self.write(f"tile[i] = {self.of_type(self.pick(int64, uint64), 2)}")
        self.write("cuda.syncthreads()")
        self.write(f"{name} = tile[{self.index(THREADS, 1)}]")
        self.write("cuda.syncthreads()")
        self.define(name, lift(0))

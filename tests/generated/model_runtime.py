"""Runs a kernel's source in CPython, on the numbers of model_numbers."""

import ast
import builtins
import contextlib
import functools
import math
from types import SimpleNamespace

import numpy as np
from model_numbers import (
    TYPES,
    Complex,
    Number,
    extreme,
    float32,
    float64,
    int32,
    int64,
    is_checked,
    lift,
    uint64,
)

KERNEL_ERRORS = (ZeroDivisionError, UnboundLocalError, KeyError)

ONLY_IN_MODEL = "#model "
"""Starts a line that spells out what cujit does where paths meet."""


def wrap(item):
    """Give anything that a kernel takes or loads its counterpart here."""
    if isinstance(item, (np.ndarray, np.void)):
        return Array(item)
    return tuple(map(wrap, item)) if isinstance(item, tuple) else lift(item)


class Array:
    """An array or a record. NumPy does the indexing."""

    def __init__(self, data):
        self.__dict__["data"] = data

    def __getitem__(self, index):
        return wrap(self.data[index])

    def __setitem__(self, index, value):
        kind = TYPES[self.data[index].dtype]
        if isinstance(value, Array):
            items = [kind(item).value for item in value.flat]
            self.data[index] = np.array(items, kind.dtype).reshape(value.data.shape)
        else:
            self.data[index] = kind(value).value

    def __getattr__(self, name):
        if name in (self.data.dtype.names or ()):
            return self[name]
        return wrap(getattr(self.data, name))

    __setattr__ = __setitem__

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        return map(wrap, self.data)

    @property
    def flat(self):
        return map(lift, self.data.flat)

    def fill(self, value):
        self[...] = value

    def sum(self):
        return lift(self.data.sum())

    def max(self):
        return lift(self.data.max())

    def argmin(self):
        return lift(self.data.argmin())


def settle(value):
    """A product that has been stored or passed on has another use, so it is no longer fused."""
    if isinstance(value, Number):
        return Number(value.type, value.value)
    return lift(value) if type(value) in (bool, int, float, complex) else value


class Rewriter(ast.NodeTransformer):
    """Types Python's own numbers, and makes each barrier a point at which a thread yields."""

    def settled(self, node):
        self.generic_visit(node)
        is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return ast.Call(ast.Name("settle", ast.Load()), [node], []) if is_loaded else node

    visit_Constant = visit_Name = visit_Compare = visit_UnaryOp = settled

    def visit_AugAssign(self, node):
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
        return ast.Assign([node.target], self.visit(value))

    def visit_MatchValue(self, node):
        return node

    def visit_Return(self, node):
        self.generic_visit(node)
        return ast.Return(node.value and ast.Call(ast.Name("settle", ast.Load()), [node.value], []))

    def visit_Call(self, node):
        is_barrier = ast.unparse(node.func) == "cuda.syncthreads"
        return ast.Yield() if is_barrier else self.generic_visit(node)


def _real_function(compute):
    def apply(number):
        number = number if number.type.is_float else float64(number)
        return lift(compute(number.type.dtype.type(number.value)))

    return apply


def _range(*bounds):
    """Only for signed bounds."""
    kind = int32 if all(bound.type.bits <= 32 for bound in bounds) else int64
    return [kind(item) for item in range(*bounds)]


def _atomic(combine):
    def update(array, index, value):
        array[index] = combine(array[index], array[index].type(value))

    return update


def _complex(real, imag):
    kind = float32 if real.type is imag.type is float32 else float64
    return Complex(kind(real), kind(imag))


def _allocate(shape, kind):
    return Array(np.zeros(shape, kind.dtype))


def namespace():
    """Return the globals that stand for Python's built-in functions, `math` and `cuda`."""
    reals = {"sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}
    reals |= {"fabs": np.abs, "isnan": np.isnan, "isfinite": np.isfinite}
    atomics = {"add": Number.__add__, "xor": Number.__xor__, "max": functools.partial(extreme, max)}
    return {kind.name: kind for kind in TYPES.values()} | {
        "settle": settle,
        "is_checked": is_checked.get,
        "range": _range,
        "len": lambda items: lift(len(items)),
        "enumerate": lambda items, start=0: enumerate(items, int(start)),
        "min": functools.partial(extreme, min),
        "max": functools.partial(extreme, max),
        "sum": lambda items: builtins.sum(map(settle, items), lift(0)),
        "bool": lambda value: lift(bool(value)),
        "any": lambda items: lift(any(items)),
        "all": lambda items: lift(all(items)),
        "int": lambda x: x if x.type.dtype.kind in "iu" else int64(x),
        "float": lambda x: x if x.type.is_float else float64(x),
        "complex": _complex,
        "math": SimpleNamespace(
            **{name: _real_function(compute) for name, compute in reals.items()},
            gcd=lambda a, b: lift(math.gcd(a, b)),
        ),
        "cuda": SimpleNamespace(
            local=SimpleNamespace(array=_allocate),
            atomic=SimpleNamespace(**{name: _atomic(op) for name, op in atomics.items()}),
            unroll=lambda items: items,
            popc=lambda x: x.type(uint64(x).value.bit_count()),
        ),
    }


def translate(source, mode="exec"):
    tree = Rewriter().visit(ast.parse(source.replace(ONLY_IN_MODEL, ""), mode=mode))
    return compile(ast.fix_missing_locations(tree), "<model>", mode)


@contextlib.contextmanager
def arithmetic(*, checked):
    token = is_checked.set(checked)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        is_checked.reset(token)


def launch(source, names, thread_count, arguments, *, checked):
    """Run the source's `kernel` in one block, and return the classes that its threads raised."""
    scope = namespace() | names
    exec(translate(source), scope)
    shared = _allocate(thread_count, int64)
    scope["cuda"].shared = SimpleNamespace(array=lambda shape, kind: shared)
    threads = {rank: scope["kernel"](*map(wrap, arguments)) for rank in range(thread_count)}
    raised = set()
    with arithmetic(checked=checked):
        while threads:
            for rank, thread in list(threads.items()):
                scope["cuda"].grid = lambda _, rank=rank: lift(rank)
                try:
                    next(thread)
                except StopIteration:
                    del threads[rank]
                except KERNEL_ERRORS as error:
                    raised.add(type(error))
                    del threads[rank]
    return raised

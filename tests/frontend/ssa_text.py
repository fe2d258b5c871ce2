"""Reads the front end's printed SSA back, to check its form and to run it."""

import builtins
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

HEADING = re.compile(r"b\d+\((.*)\)(?: loop until b(\d+))?(?: over %\d+)?:")
INSTRUCTION = re.compile(r"  (%\d+) = (\w+)\((.*?)\)(?: cells\((.*?)\))? ?(.*) @(\d+):(\d+)-(\d+)")
EDGE = re.compile(r"b(\d+)\((.*?)\)")
VALUE = re.compile(r"%\d+")


@dataclass
class Inst:
    result: str
    op: str
    operands: list
    cells: list
    detail: str
    position: tuple


@dataclass
class Block:
    parameters: list
    loop_end: int
    insts: list = field(default_factory=list)
    exit: str = ""
    value: str = ""
    edges: list = field(default_factory=list)


def parse(text):
    blocks = []
    for line in text.rstrip("\n").split("\n"):
        if heading := HEADING.fullmatch(line):
            blocks.append(Block(VALUE.findall(heading[1]), int(heading[2] or 0)))
        elif inst := INSTRUCTION.fullmatch(line):
            operands = inst[3].split(", ") if inst[3] else []
            position = tuple(map(int, inst.groups()[-3:]))
            cells = VALUE.findall(inst[4] or "")
            blocks[-1].insts.append(Inst(inst[1], inst[2], operands, cells, inst[5], position))
        else:
            blocks[-1].exit, value = re.match(r"  (\w+) ?(%\d+)?", line).groups()
            blocks[-1].value = value
            blocks[-1].edges = [(int(to), VALUE.findall(args)) for to, args in EDGE.findall(line)]
    return blocks


def verify(blocks):
    """Check what frontend/ssa.h promises: order, nesting, dominance and closed loops."""
    arriving = {0: set()}
    loops = []
    for number, block in enumerate(blocks):
        visible = arriving.pop(number)
        while loops and blocks[loops[-1][0]].loop_end <= number:
            visible -= loops.pop()[1]
        if block.loop_end:
            assert not loops or block.loop_end <= blocks[loops[-1][0]].loop_end
            loops.append((number, set()))
        defined = set(block.parameters)
        for inst in block.insts:
            for used in VALUE.findall(" ".join(inst.operands)) + inst.cells:
                assert used in defined or used in visible, f"{used} in b{number}"
            defined.add(inst.result)
        visible |= defined
        for _, inside in loops:
            inside |= defined
        assert not block.value or block.value in visible
        for target, arguments in block.edges:
            assert visible.issuperset(arguments)
            assert len(arguments) == len(blocks[target].parameters)
            if target <= number:
                assert target in [header for header, _ in loops]
            else:
                arriving[target] = arriving.get(target, visible) & visible


def unpack(items, detail):
    count, _, star = detail.partition(" star ")
    items = list(items)
    if star:
        rest = slice(int(star), len(items) - (int(count) - int(star) - 1))
        items[rest] = [items[rest]]
    assert len(items) == int(count)
    return items


def match_class(subject, cls, detail):
    count, *keywords = detail.split()
    names = [*getattr(cls, "__match_args__", ())[: int(count)], *keywords]
    return tuple(getattr(subject, name) for name in names) if isinstance(subject, cls) else None


def evaluate(inst, values, namespace):
    args, keywords = [], {}
    for operand in inst.operands:
        name, _, value = operand.rpartition("=")
        if name:
            keywords[name] = values[value]
        else:
            args += values[value[1:]] if value[0] == "*" else [values[value]]
    detail = inst.detail
    special = {"len": len, "match_sequence": lambda x: isinstance(x, Sequence)}
    convert = {"": lambda x: x, "s": str, "r": repr, "a": ascii}
    return {
        "constant": lambda: eval(re.sub(r"<class '(\w+)'>", r"\1", detail)),
        "unassigned": lambda: None,
        "global": lambda: (vars(builtins) | namespace)[detail],
        "read": lambda x: x,
        "assign": lambda x: x,
        "get_attribute": lambda x: getattr(x, detail),
        "set_attribute": lambda x, value: setattr(x, detail, value),
        "operator": lambda *x: (special.get(detail) or getattr(operator, detail))(*x),
        "call": lambda callee, *x: callee(*x, **keywords),
        "tuple": lambda *x: x,
        "slice": slice,
        "unpack": lambda x: unpack(x, detail),
        "tuple_item": lambda x: x[int(detail)],
        "match_class": lambda subject, cls: match_class(subject, cls, detail),
        "iterate": list,
        "first_cursor": lambda items: 0,
        "has_item": lambda items, cursor: cursor < len(items),
        "item": lambda items, cursor: items[cursor],
        "next_cursor": lambda items, cursor: cursor + 1,
        "format": lambda x, *spec: format(convert[detail](x), *spec),
        "join_strings": lambda *x: "".join(x),
        "import": lambda: __import__(detail),
    }[inst.op](*args)


def interpret(blocks, arguments, namespace):
    values = {}
    block = blocks[0]
    while True:
        values.update(zip(block.parameters, arguments, strict=True))
        for inst in block.insts:
            values[inst.result] = evaluate(inst, values, namespace)
        if block.exit == "return":
            return values[block.value]
        if block.exit == "raise":
            raise values[block.value]
        target, passed = block.edges[block.exit == "branch" and not values[block.value]]
        block, arguments = blocks[target], [values[value] for value in passed]

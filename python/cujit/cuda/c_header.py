"""Writes a kernel as C: its PTX as a string, and its parameters as a struct."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cujit import _core
from cujit.cuda.compiled import Compiled

_RESERVED = """
    NULL alignas alignof asm auto bitand bitor bool case catch char compl complex concept const
    constexpr decltype default delete do double enum errno explicit export extern false float friend
    goto inline int linux long mutable namespace new noexcept nullptr operator private protected
    public register requires restrict short signed sizeof static struct switch template this throw
    true typedef typeid typename typeof union unix unsigned using virtual void volatile xor
    arguments_
""".split()


class Field(NamedTuple):
    """One parameter of an exported entry."""

    c_type: str
    name: str
    meaning: str


def _c_type(scalar: _core.Type) -> str:
    if scalar.kind == "bool":
        return "uint8_t"
    if scalar.kind in ("datetime", "timedelta"):
        return "int64_t"
    if scalar.kind == "int":
        return f"{'' if scalar.signed else 'u'}int{scalar.bits}_t"
    return {16: "uint16_t", 32: "float", 64: "double"}[scalar.bits]


def _array_fields(name: str, array: _core.Type) -> Iterator[Field]:
    yield Field("uint64_t", name, f"device address of {array.name}")
    for axis in range(array.ndim):
        yield Field("int64_t", f"{name}_shape{axis}", f"elements along axis {axis}")
    for axis in range(array.ndim if array.layout == "A" else 0):
        yield Field("int64_t", f"{name}_stride{axis}", f"bytes per step along axis {axis}")


def _fields(name: str, given: _core.Type) -> Iterator[Field]:
    match given.kind:
        case "array":
            yield from _array_fields(name, given)
        case "pointer" | "record" | "chars":
            yield Field("uint64_t", name, f"device address of {given.name}")
        case "bool" | "int" | "float" | "bfloat" | "datetime" | "timedelta":
            yield Field(_c_type(given), name, given.name)
        case "enum":
            yield from _fields(name, given.element)
        case "complex" | "vector":
            for part in ("real", "imag") if given.kind == "complex" else "xyzw"[: given.count]:
                yield from _fields(f"{name}_{part}", given.element)
        case "optional":
            yield Field("uint8_t", f"{name}_is_present", "0 for None")
            yield from _fields(name, given.element)
        case "tuple" | "dataclass":
            for label, member in zip(given.names or range(len(given.members)), given.members):
                yield from _fields(f"{name}_{label}", member)
        case "none" | "literal" | "object":
            pass
        case _:
            raise TypeError(f"C cannot pass the argument {name}, which is {given.name}")


def parameters(compiled: Compiled) -> list[Field]:
    """Return the parameters of the exported entry, in order, under distinct C names."""
    code = compiled.py_func.__code__
    names = code.co_varnames[: code.co_argcount]
    taken = set(_RESERVED)
    fields = []
    for position, argument in enumerate(compiled.argument_types):
        own = names[position] if position < len(names) else f"argument{position}"
        for field in _fields(own, argument._handle):
            name = re.sub(r"\W", lambda found: f"u{ord(found[0]):04x}", field.name, flags=re.ASCII)
            while name in taken:
                name += "_"
            taken.add(name)
            fields.append(field._replace(name=name, meaning=_comment(field.meaning)))
    return fields


def _comment(text: str) -> str:
    """Return text that stays inside a comment of either kind, in C and in PTX."""
    return re.sub(
        r"(?<=\*)/|(?<=/)\*|(?<=\?)\?|\\", lambda found: " " + found[0], ascii(text)[1:-1]
    )


def _string_literal(line: bytes) -> str:
    def escape(found: re.Match[bytes]) -> bytes:
        named = {b"\n": rb"\n", b"\t": rb"\t", b'"': rb"\"", b"\\": rb"\\", b"?": rb"\?"}
        return named.get(found[0], rb"\%03o" % found[0][0])

    return '"' + re.sub(rb'[^ -~]|["\\?]', escape, line).decode() + '"'


def describe(name: str, fields: list[Field]) -> str:
    """Return the entry's parameter list as `//` comments."""
    rows = [f"//   {field.c_type} {field.name}: {field.meaning}\n" for field in fields]
    return f"// {name} takes {'these parameters:' if fields else 'no parameters.'}\n{''.join(rows)}"


def section(name: str, fields: list[Field], ptx: bytes) -> str:
    """Return the declarations for one kernel."""
    rows = [f'/* The entry "{name}" takes no parameters. */']
    if fields:
        addresses = ", ".join(f"&(arguments_).{field.name}" for field in fields)
        rows = [
            f'/* The parameters of the entry "{name}", in order. */',
            "typedef struct {",
            *(f"  {field.c_type} {field.name}; /* {field.meaning} */" for field in fields),
            f"}} {name}_arguments;",
            "",
            f"/* For cuLaunchKernel: void* parameters[] = {name}_PARAMETERS(arguments); */",
            f"#define {name}_PARAMETERS(arguments_) {{{addresses}}}",
        ]
    rows += ["", "/* For cuModuleLoadData. */", f"static const char {name}_ptx[] ="]
    rows += [_string_literal(line) for line in ptx.splitlines(keepends=True)]
    return "\n".join(rows) + ";\n"


def header(guard: str, sections: list[str]) -> str:
    """Return a whole header."""
    return "\n".join(
        [
            "/* Written by `python -m cujit export`. */",
            f"#ifndef {guard}\n#define {guard}\n\n#include <stdint.h>\n",
            *sections,
            "#endif\n",
        ]
    )

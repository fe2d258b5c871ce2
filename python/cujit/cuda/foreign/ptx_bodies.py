"""Turns linked PTX functions into templates of inline PTX, which the CPU target translates.

Calls are inlined. Parameters and local variables move into one frame, whose address is %0, and a
module's variables into NumPy arrays.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cujit.cuda.foreign import ptx_text
from cujit.errors import LinkerError

_MOST_STATEMENTS = 50_000
_NAME = r"[A-Za-z_$][\w$]*"
# These end with their line, not with a semicolon.
_LINE_DIRECTIVE = re.compile(r"\.(?:version|target|address_size|file|loc)\b[^\n]*")
_PIECE = re.compile(rf"\s*([{{}}]|{_NAME}\s*:(?!:)|[^;]*;)")
_FUNCTION = re.compile(rf"\.func\s*(?:\(([^()]*)\))?\s*({_NAME})\s*(?:\(([^()]*)\))?")
_VARIABLE = re.compile(
    rf"\.(?P<space>global|const|shared|local|param)\s+(?:\.align\s+(?P<alignment>\d+)\s+)?"
    rf"\.(?P<kind>[busf])(?P<bits>\d+)\s+(?P<name>{_NAME})\s*(?:\[(?P<count>\d*)\])?"
    r"\s*(?:=(?P<values>[^;]*))?"
)
_CALL = re.compile(
    rf"call(?:\.uni)?\s*(?:\(([^()]*)\)\s*,)?\s*({_NAME})\s*(?:,\s*\(([^()]*)\))?\s*;"
)
_MENTION = re.compile(rf"(\[\s*)?(?<![\w$%.:])({_NAME})")


class _Variable(NamedTuple):
    name: str
    space: str
    item_size: int
    size: int
    alignment: int
    values: list[str]


class _Function(NamedTuple):
    results: list[_Variable]
    parameters: list[_Variable]
    body: str
    is_visible: bool


def _items(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def _variable(declaration: str) -> _Variable:
    found = _VARIABLE.search(declaration)
    if found is None:
        raise LinkerError(f"it declares `{declaration.strip()}`")
    item_size = int(found["bits"]) // 8
    values = _items((found["values"] or "").strip("{} \t\n"))
    size = item_size * int(found["count"] or len(values) or 1)
    alignment = int(found["alignment"] or item_size)
    return _Variable(found["name"], found["space"], item_size, size, alignment, values)


def _top_level(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each declaration with its body, if it has one."""
    start = opening = depth = 0
    for mark in re.finditer(r"[{};]", text):
        if mark[0] == "{":
            opening = opening if depth else mark.start()
            depth += 1
            continue
        depth -= mark[0] == "}"
        if depth == 0 and mark[0] == ";":
            yield text[start : mark.start()], None
            start = mark.end()
        elif depth == 0 and "=" not in text[start:opening]:
            yield text[start:opening], text[opening + 1 : mark.start()]
            start = mark.end()


class _Module:
    def __init__(self, ptx: bytes) -> None:
        self.functions: dict[str, _Function] = {}
        self.variables: dict[str, _Variable] = {}
        self.visible_variables: set[str] = set()
        self.storage: dict[str, np.ndarray] = {}
        for head, body in _top_level(_LINE_DIRECTIVE.sub("", ptx_text.code_of(ptx))):
            is_visible = ".visible" in head or ".weak" in head
            if body is not None and (found := _FUNCTION.search(head)):
                results, parameters = ([*map(_variable, _items(found[i]))] for i in (1, 3))
                self.functions[found[2]] = _Function(results, parameters, body, is_visible)
            elif body is None and ".extern" not in head and _VARIABLE.search(head):
                variable = _variable(head)
                self.variables[variable.name] = variable
                self.visible_variables |= {variable.name} if is_visible else set()


class Library:
    """The PTX that one signature links, and the memory of its variables."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self._modules = [_Module(text) for text in texts]

    def function(self, name: str, user: _Module | None) -> tuple[_Module, _Function]:
        """Find a function as a linker would."""
        for module in [user, *self._modules] if user else self._modules:
            found = module.functions.get(name)
            if found and (found.is_visible or module is user):
                return module, found
        raise LinkerError(f"no linked CUDA C++ or PTX defines {name}")

    def address(self, name: str, user: _Module) -> int | None:
        """Return where a module's variable is, or None if there is none of that name."""
        exporters = (each for each in self._modules if name in each.visible_variables)
        module = user if name in user.variables else next(exporters, None)
        if module is None:
            return None
        if name not in module.storage:
            self._allocate(module.variables[name], module)
        return module.storage[name].ctypes.data

    def _allocate(self, variable: _Variable, module: _Module) -> None:
        if variable.space == "shared":
            raise LinkerError(f"it has the shared variable {variable.name}")
        padded = np.zeros(variable.size + variable.alignment, np.uint8)
        start = -padded.ctypes.data % variable.alignment
        memory = module.storage[variable.name] = padded[start : start + variable.size]
        bits = [self._bits(value, module) % 256**variable.item_size for value in variable.values]
        memory.view(f"u{variable.item_size}")[: len(bits)] = bits

    def _bits(self, value: str, module: _Module) -> int:
        if re.fullmatch(r"0[fFdD][0-9a-fA-F]+", value):
            return int(value[2:], 16)
        if re.fullmatch(r"-?(0|[1-9]\d*|0[xX][0-9a-fA-F]+)", value):
            return int(value, 0)
        pointer = re.fullmatch(rf"(?:generic\()?({_NAME})\)?(?:\+(\d+))?", value)
        if pointer and (address := self.address(pointer[1], module)):
            return address + int(pointer[2] or 0)
        raise LinkerError(f"a variable starts with the value `{value}`")

    def define(self, symbol: str, sizes: list[int], has_result: bool) -> tuple[str, int]:
        """Return the template that calls a function with %1 and on, and the size of its frame."""
        function = self.function(symbol, None)[1]
        # Both sides pass a narrow integer in 32 bits.
        defined = [max(parameter.size, 4) for parameter in function.parameters]
        if defined != [max(size, 4) for size in sizes] or has_result > bool(function.results):
            raise LinkerError(f"the declaration of {symbol} does not match its definition")
        template = _Template(self)
        results = [template.place(each.size, each.alignment) for each in function.results]
        arguments = [template.place(8, 8) for _ in sizes]
        template.lines += [f"st.b64 [%0+{at}], %{i};" for i, at in enumerate(arguments, 1)]
        template.inline(symbol, None, results + arguments, ())
        return "\n".join(template.lines), template.frame_size


class _Template:
    def __init__(self, library: Library) -> None:
        self._library = library
        self.lines = [".reg .b64 %cujit_address;"]
        self.frame_size = 0

    def place(self, size: int, alignment: int) -> int:
        start = self.frame_size + -self.frame_size % alignment
        self.frame_size = start + size
        return start

    def inline(
        self, name: str, user: _Module | None, places: list[int], callers: tuple[str, ...]
    ) -> None:
        """Append a function's body, given the places of its results and then its parameters."""
        if name in callers:
            raise LinkerError(f"{name} is recursive")
        if len(self.lines) > _MOST_STATEMENTS:
            raise LinkerError(f"it has more than {_MOST_STATEMENTS} statements")
        module, function = self._library.function(name, user)
        formals = [each.name for each in function.results + function.parameters]
        if len(formals) != len(places):
            raise LinkerError(f"a call of {name} does not match its definition")
        scopes = [dict(zip(formals, places))]
        self.lines.append("{")
        for piece in _PIECE.findall(function.body):
            if piece in ("{", "}"):
                scopes = [*scopes, dict(scopes[-1])] if piece == "{" else scopes[:-1]
                self.lines.append(piece)
            elif piece.startswith((".param", ".local")):
                variable = _variable(piece)
                scopes[-1][variable.name] = self.place(variable.size, variable.alignment)
            elif piece.startswith(".shared"):
                raise LinkerError(f"{name} has a shared variable")
            elif call := _CALL.fullmatch(piece):
                actuals = _items(call[1]) + _items(call[3])
                if not all(each in scopes[-1] for each in actuals):
                    raise LinkerError(f"it passes registers to {call[2]}")
                passed = [scopes[-1][each] for each in actuals]
                self.inline(call[2], module, passed, (*callers, name))
            elif not piece.startswith(".pragma"):
                self._append(piece, scopes[-1], module)
        self.lines += ["$cujit_return:", "}"]

    def _append(self, statement: str, frame: dict[str, int], module: _Module) -> None:
        def resolve(mention: re.Match[str]) -> str:
            bracket, name = mention[1] or "", mention[2]
            if name in frame and bracket:
                return f"[%0+{frame[name]}"
            if name in frame:
                self.lines.append(f"add.u64 %cujit_address, %0, {frame[name]};")
            elif address := self._library.address(name, module):
                self.lines.append(f"mov.u64 %cujit_address, {address};")
            else:
                return mention[0]
            return f"{bracket}%cujit_address"

        statement = re.sub(r"\bret(\.uni)?\s*;", "bra $cujit_return;", statement)
        statement = re.sub(r"\b(ld|st)\.param(::func)?", r"\1", statement)
        # The guard and the opcode are no variables, whatever their names.
        head = re.match(r"(@\S+\s+)?\S*", statement)
        split = head.end() if head else 0
        operands = _MENTION.sub(resolve, statement[split:])
        self.lines.append(statement[:split] + operands)

"""Lines of Python, each with its inferred types and the PTX that it became."""

import linecache
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType

from cujit import _core
from cujit._sources import readable_path
from cujit.cuda.compiled import Capability, Compiled, architecture_of
from cujit.cuda.inspection import stats

_Place = tuple[str, int]
_FILE = re.compile(r'\.file\s+(\d+)\s+"(.*)"')
_LIBRARY = str(Path(_core.__file__).with_name("library"))


@dataclass
class Line:
    """A line of Python."""

    number: int
    source: str
    types: list[str] = field(default_factory=list)
    """Such as "x: float32", for the variables that it assigns."""
    ptx: list[str] = field(default_factory=list)
    promotions: list[tuple[int, int]] = field(default_factory=list)
    """The ranges of `source` in which a float32 became a float64."""

    def sort_types(self) -> None:
        """Follow the source: CPython assigns the names of `x, y = a, b` from right to left."""
        words = [*re.findall(r"\w+", self.source), *(note.partition(":")[0] for note in self.types)]
        self.types.sort(key=lambda note: words.index(note.partition(":")[0]))


@dataclass
class Function:
    """The kernel, or a function that it calls."""

    name: str
    file: str
    lines: list[Line]

    def heading(self) -> Line:
        """Return the line with `def`, or else the first."""
        return next((line for line in self.lines if line.source.startswith("def ")), self.lines[0])


@dataclass
class Listing:
    """All that `kernel.inspect` shows of one signature."""

    title: str
    functions: list[Function]
    stats: stats.Stats
    ptx: str
    """The whole module; empty if there is no compiler for GPUs."""


def _without_line_tables(ptx: str) -> str:
    code = re.split(r"(?m)^\s*\.section\s+\.debug", ptx)[0]
    return re.sub(r"(?m)^\s*\.(loc|file)\s.*\n", "", code)


def _instructions_by_place(ptx: str, files: dict[str, str]) -> dict[_Place, list[str]]:
    """Sort the instructions by the `.loc` before each. Those with none go to line 0."""
    found = defaultdict(list)
    place = ("", 0)
    names = {number: _closest(files, name) for number, name in _FILE.findall(ptx)}
    # Only a call is spread over several lines.
    joined = re.sub(r"(?m)^[ \t]*call\b[^;]*;", lambda call: " ".join(call[0].split()), ptx)
    for text in map(str.strip, joined.splitlines()):
        if location := re.match(r"\.loc\s+(\d+)\s+(\d+)", text):
            place = (names.get(location[1], ""), int(location[2]))
        elif re.match(r"\.(visible|entry|func|weak)\b", text):
            place = ("", 0)
        elif text.endswith(";") and not text.startswith((".", "//", ")")):
            # Each parameter's name repeats the function's, which is long.
            found[place].append(re.sub(r"\[\w+_(param_\d+)", r"[\1", " ".join(text.split())))
    return found


def _closest(files: dict[str, str], spelled: str) -> str:
    """Return the file that PTX names, with escapes and perhaps as an absolute path.

    `files` gives each source by the path that the compiler was told.
    """
    name = spelled.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
    matches = [file for file in files if name == file or name.endswith("/" + file.lstrip("./"))]
    return files[max(matches, key=len)] if matches else ""


def _line_numbers(code: CodeType) -> range:
    last = max((end for _, end, _, _ in code.co_positions() if end), default=0)
    return range(code.co_firstlineno, max(last, code.co_firstlineno) + 1)


def _user_code(compiled: Compiled) -> list[CodeType]:
    """Return the function and its callees, less those that lie within another."""
    mentioned = _core.mentioned_objects(compiled.program)
    codes = [compiled.py_func.__code__, *(each for each in mentioned if isinstance(each, CodeType))]
    kept: dict[_Place, CodeType] = {}
    shown: set[_Place] = set()
    for code in codes:
        start = (code.co_filename, code.co_firstlineno)
        if start not in shown and not code.co_filename.startswith(_LIBRARY):
            kept[start] = code
            shown.update((code.co_filename, number) for number in _line_numbers(code))
    return list(kept.values())


def _function(code: CodeType, promotions: set[tuple[str, int, int, int]]) -> Function:
    numbers = _line_numbers(code)
    texts = [linecache.getline(code.co_filename, number).rstrip() for number in numbers]
    margin = min((len(text) - len(text.lstrip()) for text in texts if text), default=0)
    lines = {number: Line(number, text[margin:]) for number, text in zip(numbers, texts)}
    # As the compiler spells a path that is not UTF-8.
    own_file = code.co_filename.encode(errors="backslashreplace").decode()
    for file, number, start, end in sorted(promotions):
        if file == own_file and number in lines:
            encoded = texts[number - numbers.start].encode()
            first, last = (len(encoded[:at].decode(errors="ignore")) for at in (start, end or None))
            lines[number].promotions.append((max(first - margin, 0), last - margin))
    return Function(code.co_qualname, own_file, list(lines.values()))


def make(compiled: Compiled, cc: Capability | None) -> Listing:
    """Compile the general variant with line tables, and match its PTX to the source."""
    promotions = _core.promotions(compiled.program)
    functions = [_function(code, promotions) for code in _user_code(compiled)]
    lines = {(each.file, line.number): line for each in functions for line in each.lines}
    # A decorated function's code starts at the decorator, but its arguments belong with `def`.
    lines |= {(each.file, each.lines[0].number): each.heading() for each in functions}
    heading = functions[0].heading()
    for file, number, variable, type_name in dict.fromkeys(_core.variable_types(compiled.program)):
        if (file, number) in lines:
            lines[file, number].types.append(f"{variable}: {type_name}")
    for line in lines.values():
        line.sort_types()
    ptx = ""
    if all(_core.toolchain_paths().values()):
        ptx = _core.emit(compiled.program, "ptx", architecture_of(cc), lineinfo=True).decode()
    options = compiled.program.options
    path_of = readable_path if options.debug or options.lineinfo else str
    files = {path_of(each.file): each.file for each in functions}
    for place, instructions in _instructions_by_place(ptx, files).items():
        lines.get(place, heading).ptx += instructions
    arguments = ", ".join(map(str, compiled.argument_types))
    title = f"{compiled.py_func.__name__}({arguments})"
    if compiled.options.device:
        title += f" -> {compiled.signature.return_type}"
    return Listing(title, functions, stats.general(compiled, cc), _without_line_tables(ptx))

"""Makes gdb and cuda-gdb show and index a kernel's values as Python does. Load it with `source`.

It runs in the debugger's own Python, which may be as old as 3.8, and uses only the standard
library. Types are known by the names that cujit gives them in DWARF.
"""

from __future__ import annotations

import datetime
import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import gdb
import gdb.printing
import gdb.xmethod

ARRAY = r"(?:unaligned )?(?:readonly )?array\((.*), \d+d, [CFA]\)"
TUPLE = r"(?:Uni)?Tuple\(.*\)"
RECORD = r"(?s)Record\(.*;(?:True|False)\)"
PRODUCER = "clang (cujit)"
EDGE_ITEMS = 3
NOT_A_TIME = -(2**63)


def name_of(value: gdb.Value) -> str:
    """Return the name of a value's type."""
    return str(value.type.name or "")


def held(value: gdb.Value) -> gdb.Value:
    """Look through the reference by which a variable holds a record or a string of an array."""
    return value.referenced_value() if value.type.code == gdb.TYPE_CODE_REF else value


def is_native_array(value: gdb.Value) -> bool:
    """Whether the debugger can index it without help."""
    return bool(value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY)


def members(value: gdb.Value) -> list[tuple[str, gdb.Value]]:
    """Return the items or fields of an aggregate, each with a label."""
    plain = value.type.strip_typedefs()
    if is_native_array(value):
        return [(f"[{index}]", value[index]) for index in range(plain.range()[1] + 1)]
    return [(field.name, value[field]) for field in plain.fields()]


def bytes_at(pointer: gdb.Value, size: int) -> bytes:
    """Read through a pointer, which lets cuda-gdb find the memory space."""
    array = gdb.lookup_type("unsigned char").array(size - 1)
    data = pointer.cast(array.pointer()).dereference()
    data.fetch_lazy()
    return bytes(int(data[index]) for index in range(size))


def checked_index(index: int, extent: int) -> int:
    """Count a negative index from the end."""
    if not -extent <= index < extent:
        raise gdb.GdbError(f"index {index} is out of bounds for size {extent}")
    return index % extent


class View:
    """An array, or the part of one that leading indices select."""

    def __init__(self, data: gdb.Value, shape: Sequence[int], strides: Sequence[int]) -> None:
        self.data, self.shape, self.strides = data, tuple(shape), tuple(strides)

    @classmethod
    def of(cls, array: gdb.Value) -> View:
        """Read an array variable."""
        axes = [[int(item) for _, item in members(field)] for _, field in members(array)[1:]]
        return cls(array["data"], *(axes or [[], []]))

    def __getitem__(self, index: int) -> View:
        if not self.shape:
            raise gdb.GdbError("too many indices for this array")
        address = int(self.data) + checked_index(index, self.shape[0]) * self.strides[0]
        return View(gdb.Value(address).cast(self.data.type), self.shape[1:], self.strides[1:])

    def value(self) -> gdb.Value:
        """Return the element, or a C array. That is a copy unless the items are adjacent."""
        kind, is_contiguous = self.data.type.target(), True
        for extent, stride in zip(reversed(self.shape), reversed(self.strides)):
            is_contiguous &= stride == kind.sizeof or extent <= 1
            kind = kind.array(extent - 1)
        if is_contiguous:
            return self.data.cast(kind.pointer()).dereference()
        if kind.sizeof > (gdb.parameter("max-value-size") or math.inf):
            raise gdb.GdbError("this part of the array is too large to copy; use $item(a, i, j)")
        return gdb.Value(self.contents(), kind)

    def contents(self) -> bytes:
        """Return the items in C order."""
        if not self.shape:
            return bytes_at(self.data, self.data.type.target().sizeof)
        return b"".join(self[index].contents() for index in range(self.shape[0]))

    def show(self, is_abridged: bool) -> str:
        """Write the items as nested lists."""
        if not self.shape:
            return show(self.data.dereference())
        return show_list(self.shape[0], lambda index: self[index].show(is_abridged), is_abridged)


def is_too_long(count: int) -> bool:
    """Whether `set print elements` asks for fewer."""
    return bool(count > (gdb.parameter("print elements") or math.inf))


def show_list(count: int, show_item: Callable[[int], str], is_abridged: bool) -> str:
    """Write a list, or as NumPy does only its ends."""
    if not is_abridged or count <= 2 * EDGE_ITEMS:
        return "[" + ", ".join(map(show_item, range(count))) + "]"
    ends = [*map(show_item, range(EDGE_ITEMS)), "..."]
    return "[" + ", ".join([*ends, *map(show_item, range(count - EDGE_ITEMS, count))]) + "]"


def _show_array(value: gdb.Value, dtype: str) -> str:
    view = View.of(value)
    is_abridged = is_too_long(math.prod(extent or 1 for extent in view.shape))
    shape = f", shape={view.shape}" if is_abridged else ""
    kind = "" if re.fullmatch(RECORD, dtype) else f", dtype={dtype}"
    return f"array({view.show(is_abridged)}{shape}{kind})"


def _show_native_array(value: gdb.Value) -> str:
    count = value.type.strip_typedefs().range()[1] + 1
    return show_list(count, lambda index: show(value[index]), is_too_long(count))


def _show_tuple(value: gdb.Value) -> str:
    items = [show(item) for _, item in members(value)]
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _show_fields(value: gdb.Value, cls: str = "") -> str:
    return f"{cls}({', '.join(f'{name}={show(item)}' for name, item in members(value))})"


def _show_call(value: gdb.Value, cls: str) -> str:
    return f"{cls}({', '.join(show(item) for _, item in members(value))})"


def _shortest(number: float, code: str) -> float:
    """Return the float with the fewest digits that `struct` packs to the same bits."""
    if math.isfinite(number):
        for digits in range(1, 10):
            candidate = float(f"{number:.{digits}g}")
            try:
                if struct.pack(f"<{code}", candidate) == struct.pack(f"<{code}", number):
                    return candidate
            except OverflowError:
                continue
    return number


def _real(value: gdb.Value) -> float:
    size = value.type.sizeof
    return float(value) if size == 8 else _shortest(float(value), "f" if size == 4 else "e")


def _show_bfloat16(value: gdb.Value) -> str:
    (number,) = struct.unpack("<f", struct.pack("<I", int(value["bits"]) << 16))
    return repr(_shortest(number, "f"))


def _show_mixed_integer(value: gdb.Value) -> str:
    bits = int(value["bits"])
    return str(bits % 2**64 if value["is_unsigned"] else bits)


def _show_datetime(value: gdb.Value, unit: str) -> str:
    count = int(value)
    keyword = {"D": "days", "h": "hours", "m": "minutes", "s": "seconds", "ms": "milliseconds"}
    keyword["us"] = "microseconds"
    if count == NOT_A_TIME or unit not in keyword:
        return _show_time(value, "datetime64", unit)
    try:
        moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(**{keyword[unit]: count})
    except OverflowError:
        return _show_time(value, "datetime64", unit)
    return f"datetime64('{(moment.date() if unit == 'D' else moment).isoformat()}', {unit!r})"


def _show_time(value: gdb.Value, cls: str, unit: str) -> str:
    count = int(value)
    return f"{cls}('NaT')" if count == NOT_A_TIME else f"{cls}({count}, {unit!r})"


def _show_string(value: gdb.Value) -> str:
    # Not value.string(), which in cuda-gdb reads the host's memory.
    data = bytearray()
    while int(value) and (byte := bytes_at(value + len(data), 1)) != b"\0":
        data += byte
    return repr(data.decode("utf-8", "replace"))


def _show_characters(value: gdb.Value, kind: str) -> str:
    codes = [int(item) for _, item in members(value)]
    if kind == "char":
        return repr(bytes(code % 256 for code in codes).rstrip(b"\0"))
    return repr("".join(chr(min(code, 0x10FFFF)) for code in codes).rstrip("\0"))


def _show_enum(value: gdb.Value, cls: str) -> str:
    names = {field.enumval % 2**64: field.name for field in value.type.fields()}
    name = names.get(int(value) % 2**64)
    return f"{cls}({int(value)})" if name is None else f"{cls}.{name}"


# Each takes the value, and then the groups of the pattern that its type's name matched.
FORMATS: list[tuple[str, Callable[..., str]]] = [
    (ARRAY, _show_array),
    (TUPLE, _show_tuple),
    (RECORD, _show_fields),
    (r"nestedarray\(.*\)", _show_native_array),
    (r"float(?:16|32|64)", lambda value: repr(_real(value))),
    (r"bfloat16", _show_bfloat16),
    (r"u?int8", lambda value: str(int(value))),
    (r"int64\|uint64", _show_mixed_integer),
    (r"complex(?:64|128)", lambda z: repr(complex(_real(z["real"]), _real(z["imag"])))),
    (r"((?:u?int|float)\d+x\d)", _show_call),
    (r"OptionalType\(.*\)", lambda value: show(value["value"]) if value["present"] else "None"),
    (r"NoneType", lambda value: "None"),
    (r"(<.*>)", lambda value, name: name),
    (r"str", _show_string),
    (r"\[(char|unichr) x \d+\]", _show_characters),
    (r"datetime64\[(.*)\]", _show_datetime),
    (r"(timedelta64)\[(.*)\]", _show_time),
    (r"(?:Int)?Enum<.*>\((.*)\)", _show_enum),
    (r"(range|slice)\(.*\)", _show_call),
    (r"dim3\(.*\)", _show_fields),
    # Named tuples and dataclasses. The name of no C++ type has this form.
    (r"([^():<]+)\(.*\)", _show_fields),
]


def formatter(value: gdb.Value) -> Callable[[], str] | None:
    """Return what writes this value, if its type is one of cujit's."""
    for pattern, function in FORMATS:
        if match := re.fullmatch(pattern, name_of(value), re.DOTALL):
            return lambda: function(value, *match.groups())
    return None


def show(value: gdb.Value) -> str:
    """Write any value as Python would."""
    value = held(value)
    if write := formatter(value):
        return write()
    if value.type.code == gdb.TYPE_CODE_BOOL:
        return str(bool(value))
    return _show_native_array(value) if is_native_array(value) else str(value)


class Expand(gdb.Parameter):  # type: ignore[misc]
    """Whether arrays and other aggregates also list their parts, for an editor's variable tree."""

    set_doc = "Set whether cujit's aggregates list their parts."
    show_doc = "Show whether cujit's aggregates list their parts."

    def __init__(self) -> None:
        super().__init__("cujit-expand", gdb.COMMAND_DATA, gdb.PARAM_BOOLEAN)
        self.value = False


class Printer:
    """Prints a value on one line."""

    def __init__(self, value: gdb.Value, write: Callable[[], str]) -> None:
        self._value, self._write = value, write

    def to_string(self) -> str:
        """Write the value."""
        try:
            return self._write()
        except gdb.MemoryError as error:
            return f"<{error}>"


class TreePrinter(Printer):
    """Also gives the parts."""

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        """List the rows, items or fields."""
        if not re.fullmatch(ARRAY, name_of(self._value)):
            return iter(members(self._value))
        view = View.of(self._value)
        count = view.shape[0] if view.shape else 0
        return ((f"[{index}]", view[index].value()) for index in range(count))


def is_kernel_code(frame: gdb.Frame) -> bool:
    """Whether cujit compiled the frame's function."""
    source = frame.find_sal().symtab
    return bool(source and source.producer == PRODUCER)


def is_in_kernel() -> bool:
    """Whether the selected frame is cujit's. Elsewhere its types' names may mean other types."""
    try:
        return is_kernel_code(gdb.selected_frame())
    except gdb.error:
        return False


def find_printer(value: gdb.Value) -> Printer | None:
    """Choose how gdb prints a value."""
    if not is_in_kernel():
        return None
    value = held(value)
    write = formatter(value)
    if not write:
        is_row = is_native_array(value) and not EXPAND.value
        return Printer(value, lambda: _show_native_array(value)) if is_row else None
    has_parts = name_of(value).endswith(")") and not re.match("Optional|(Int)?Enum", name_of(value))
    return (TreePrinter if EXPAND.value and has_parts else Printer)(value, write)


def variables_in_scope() -> Iterator[gdb.Value]:
    """List the selected frame's arguments and locals."""
    frame = gdb.selected_frame()
    block = frame.block()
    while not block.is_static:
        yield from (name.value(frame) for name in block if name.is_variable or name.is_argument)
        block = block.superblock


def find_pointee(pointer: gdb.Value, candidates: Iterable[gdb.Value]) -> gdb.Value | None:
    """Find what a pointer points to among some values and their members.

    cuda-gdb forgets that a variable is in local memory when it takes its address.
    """
    for value in candidates:
        offset = -1 if value.address is None else int(pointer) - int(value.address)
        if offset == 0 and name_of(value) == pointer.type.target().name:
            return value
        is_aggregate = is_native_array(value) or value.type.code == gdb.TYPE_CODE_STRUCT
        if 0 <= offset < value.type.sizeof and is_aggregate:
            return find_pointee(pointer, (member for _, member in members(value)))
    return None


class Subscript(gdb.xmethod.XMethodWorker):  # type: ignore[misc]
    """`a[i]` for arrays, and for tuples of mixed types."""

    def get_arg_types(self) -> gdb.Type:
        """Take one index."""
        return gdb.lookup_type("long")

    def get_result_type(self, pointer: gdb.Value, index: gdb.Value) -> gdb.Type:
        """Answer `whatis`."""
        return self(pointer, index).type

    def __call__(self, pointer: gdb.Value, index: gdb.Value) -> gdb.Value:
        """Return the item or the row."""
        value = find_pointee(pointer, variables_in_scope())
        if value is None:
            value = pointer.dereference()
        if re.fullmatch(ARRAY, name_of(value)):
            return View.of(value)[int(index)].value()
        items = members(value)
        return items[checked_index(int(index), len(items))][1]


class Subscripts(gdb.xmethod.XMethodMatcher):  # type: ignore[misc]
    """Offers `Subscript` for cujit's types."""

    def match(self, kind: gdb.Type, method: str) -> Subscript | None:
        """Return the worker, if this is indexing."""
        is_ours = re.fullmatch(r"[^():<]+\(.*\)", kind.name or "", re.DOTALL)
        return Subscript() if is_ours and method == "operator[]" else None


class Item(gdb.Function):  # type: ignore[misc]
    """$item(a, i, j, ...) is an element of an array of any size and strides."""

    def invoke(self, array: gdb.Value, *indices: gdb.Value) -> gdb.Value:
        """Apply the indices."""
        if not re.fullmatch(ARRAY, name_of(array)):
            raise gdb.GdbError("$item takes an array and its indices")
        view = View.of(array)
        for index in indices:
            view = view[int(index)]
        return view.value()


class KernelFrames:
    """Ends a backtrace at the kernel, leaving out the CPU target's scheduler."""

    name, priority, enabled = "cujit", 100, True

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        """Pass on the frames inside the kernel."""
        was_inside = False
        for frame in frames:
            is_inside = is_kernel_code(frame.inferior_frame())
            if was_inside and not is_inside:
                return
            was_inside = is_inside
            yield frame


def keep_to_kernels(breakpoint: gdb.Breakpoint) -> None:
    """Keep `break add` from also stopping at each C++ `add` in Python's libraries."""
    if not (breakpoint.visible and (breakpoint.location or "").isidentifier()):
        return
    for place in getattr(breakpoint, "locations", ()):  # gdb 13 and later have them.
        # Each is set once, so that `enable` and `disable` have the last word.
        if (breakpoint.number, place.address) not in SEEN_PLACES:
            SEEN_PLACES.add((breakpoint.number, place.address))
            place.enabled = gdb.solib_name(place.address) is None


def warn_of_copy(change: gdb.MemoryChangedEvent) -> None:
    """Say that assigning to a variable has no effect on the kernel."""
    if not is_in_kernel():
        return
    for value in variables_in_scope():
        is_copy = value.address is not None and value.type.code != gdb.TYPE_CODE_REF
        if is_copy and 0 <= change.address - int(value.address) < value.type.sizeof:
            print("warning: this changes only the debugger's copy; the kernel will not see it.")


EXPAND = Expand()
SEEN_PLACES: set[tuple[int, int]] = set()
Item("item")
gdb.events.memory_changed.connect(warn_of_copy)
gdb.events.breakpoint_created.connect(keep_to_kernels)
gdb.events.breakpoint_modified.connect(keep_to_kernels)
gdb.printing.register_pretty_printer(None, find_printer, replace=True)
gdb.xmethod.register_xmethod_matcher(None, Subscripts("cujit"), replace=True)
gdb.frame_filters[KernelFrames.name] = KernelFrames()

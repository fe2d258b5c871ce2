"""Reads what cujit needs to know of PTX text and of binaries. The assembler judges the rest."""

import codecs
import re
import struct
from typing import NamedTuple

from cujit.errors import LinkerError

_ELF_MAGIC = b"\x7fELF"
_FATBIN_MAGIC = b"\x50\xed\x55\xba"
_TO_ASCII = b"?" + bytes(range(1, 128)) + b"?" * 128
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
_ENTRY = re.compile(r"\.entry\s+([\w$%]+)\s*(?:\(([^()]*)\))?[^{;()]*\{")
_TYPE = re.compile(r"\.([busf])(8|16|32|64|128)\b")


class Parameter(NamedTuple):
    """One parameter of an entry."""

    size: int
    kind: str = "b"
    """As in PTX: "u" or "s" for an integer, "f" for a float, and "b" where that is unknown."""

    def __str__(self) -> str:
        return f"{self.size} bytes" if self.kind == "b" else f".{self.kind}{8 * self.size}"


def checked_symbol(name: str) -> str:
    """Return the name if C and PTX both allow it."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*|_\w+", name, re.ASCII):
        raise ValueError(f"{name!r} cannot name a function in PTX: use letters, digits and _")
    return name


def is_binary(data: bytes) -> bool:
    """Tell a cubin or a fatbin from text."""
    return data.startswith((_ELF_MAGIC, _FATBIN_MAGIC))


def check_complete(data: bytes, name: str) -> None:
    """Refuse a binary that is cut short, since NVIDIA's libraries would read past its end."""
    header = data[:64].ljust(64, b"\xff")
    needed = 0
    if data.startswith(_FATBIN_MAGIC):
        needed = sum(struct.unpack_from("<HQ", header, 6))
    elif data.startswith(_ELF_MAGIC):
        starts = struct.unpack_from("<QQ", header, 32)
        sizes = struct.unpack_from("<4H", header, 54)
        needed = max(starts[0] + sizes[0] * sizes[1], starts[1] + sizes[2] * sizes[3])
    if needed > len(data):
        raise LinkerError(f"{name} is truncated: it ends after {len(data)} bytes")


def plain_lines(data: bytes) -> bytes:
    """Drop a byte order mark and trailing NULs, and end each line with a line feed."""
    return b"\n".join(data.removeprefix(codecs.BOM_UTF8).rstrip(b"\0").splitlines()) + b"\n"


def clean(ptx: bytes) -> bytes:
    """Return PTX as the assembler wants it, which is in ASCII even within comments."""
    return plain_lines(ptx).translate(_TO_ASCII)


def code_of(ptx: bytes) -> str:
    """Return the text without its comments and strings."""
    return _COMMENT_OR_STRING.sub(" ", ptx.translate(_TO_ASCII).decode())


def is_ptx(text: bytes) -> bool:
    """Tell whether the text starts as a PTX module has to."""
    return code_of(text).lstrip().startswith(".version")


def target_of(ptx: bytes) -> tuple[int, int, str]:
    """Return (9, 0, "a") for `.target sm_90a`, and (0, 0, "") if there is no target."""
    found = re.search(r"\.target\s+(?:sm|compute)_(\d\d?)(\d)([af]?)", code_of(ptx))
    return (int(found[1]), int(found[2]), found[3]) if found else (0, 0, "")


def _parameter(declaration: str) -> Parameter:
    scalar = _TYPE.search(declaration)
    if scalar is None:  # A handle of a texture or a surface.
        return Parameter(8)
    size = int(scalar[2]) // 8
    if count := re.search(r"\[\s*(0[xX][0-9a-fA-F]+|\d+)\s*\]", declaration):
        return Parameter(size * int(count[1], 16 if "x" in count[1].lower() else 10))
    return Parameter(size, scalar[1])


def entries(ptx: bytes) -> dict[str, list[Parameter]]:
    """Return the parameters of each entry that well-formed PTX defines."""
    return {
        name: [_parameter(each) for each in parameters.split(",") if each.strip()]
        for name, parameters in _ENTRY.findall(code_of(ptx))
    }

"""Finds the GPU code that a C header embeds, as strings or as arrays of bytes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cujit.cuda.foreign import ptx_text

# A literal or comment that the end of the file cuts short still matches, so one pass suffices.
_TOKEN = re.compile(
    rb"""
      (?P<space> \s+ | \\\n | //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?:u8)? R"(?P<mark>[^\s()\\]{0,16})\( (?P<raw>.*?) (?:\)(?P=mark)"|\Z)
    | (?:u8)? "(?P<string> (?:[^"\\\n]|\\.)*+ ) "?
    | '(?:[^'\\\n]|\\.){1,4}'
    | \{ (?P<numbers> [\s,0-9a-fA-FxX]{16,}+ )
    | \w+ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))", re.DOTALL)
_LETTER_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"f": b"\f", b"v": b"\v", b"\n": b""}


class Embedded(NamedTuple):
    """One string or array of a header."""

    data: bytes
    lines: list[int]
    """For each line of the data, the line of the header on which it starts."""
    is_whole: bool = True
    """False if the end of the file, a macro or a directive interrupts it."""


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, letter = escape.groups()
    if letter is not None:
        return _LETTER_ESCAPES.get(letter, letter)
    return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) % 256])


def _pieces(token: re.Match[bytes]) -> list[bytes]:
    """Return what each line of a literal contributes to its string."""
    if token["raw"] is not None:
        return token["raw"].splitlines(keepends=True)
    return [_ESCAPE.sub(_unescape, line) for line in token["string"].splitlines(keepends=True)]


def _byte_array(numbers: bytes) -> bytes:
    try:
        return bytes(int(each, 0) for each in numbers.replace(b",", b" ").split())
    except ValueError:
        return b""


def _constants(header: bytes) -> Iterator[Embedded]:
    line = 1
    text = bytearray()
    lines: list[int] = []
    in_directive = False
    for token in _TOKEN.finditer(header):
        ends_directive = in_directive and token[0].isspace() and b"\n" in token[0]
        if token["raw"] is not None or token["string"] is not None:
            for number, piece in enumerate(_pieces(token), line):
                starts_line = not text or text.endswith(b"\n")
                lines += [number] * (piece[:-1].count(b"\n") + (starts_line and bool(piece)))
                text += piece
            in_directive &= token[0].endswith(b'"')
        elif text and (token["space"] is None or ends_directive):
            yield Embedded(bytes(text), lines, is_whole=ends_directive or token[0] in b";,)}")
            text, lines = bytearray(), []
        if token["numbers"] is not None:
            yield Embedded(_byte_array(token["numbers"]), [], header.startswith(b"}", token.end()))
        in_directive = token[0] == b"#" or (in_directive and not ends_directive)
        line += token[0].count(b"\n")
    yield Embedded(bytes(text), lines, is_whole=False)


def embedded_code(header: bytes) -> list[Embedded]:
    """Return the constants that hold PTX, a cubin or a fatbin."""
    return [
        each
        for each in _constants(ptx_text.plain_lines(header))
        if ptx_text.is_binary(each.data) or ptx_text.is_ptx(ptx_text.clean(each.data))
    ]

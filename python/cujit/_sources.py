"""Finds source text: for messages, and for debuggers, which can only read what is on disk."""

import functools
import linecache
import os
import re
import tempfile
from pathlib import Path

# PTX is ASCII, and its assembler knows no escapes in a file's name.
_UNFIT_FOR_PTX = re.compile(r'[^ -~]|["\\]')


def python_name(file: str) -> str:
    """Undo the escapes with which the compiler spells a path that is not UTF-8."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), file)


def source_line(file: str, number: int) -> str:
    """Return a line of a file that the compiler names, or nothing if the source is gone."""
    return linecache.getline(python_name(file), number).rstrip()


def readable_path(filename: str) -> str:
    """Return where a tool finds the code that Python compiled under this name.

    A notebook's cell exists only in `linecache`, and is written out. A file that PTX cannot name is
    reached through a link. Both last as long as the process.
    """
    filename = python_name(filename)
    if os.path.isfile(filename):
        path = os.path.abspath(filename)
        return _link_to(path) if _UNFIT_FOR_PTX.search(path) else path
    text = "".join(linecache.getlines(filename))
    return _write_copy(filename, text) if text else _fit_for_ptx(filename)


def _fit_for_ptx(name: str) -> str:
    return _UNFIT_FOR_PTX.sub("_", name) or "_"


@functools.cache
def _link_to(path: str) -> str:
    link = _new_path(Path(path).name)
    link.symlink_to(path)
    return _fit_for_ptx(str(link))


@functools.cache
def _write_copy(filename: str, text: str) -> str:
    copy = _new_path(Path(filename).name.strip("<>").removesuffix(".py")[:100] + ".py")
    copy.write_text(text, encoding="utf-8", errors="backslashreplace")
    return _fit_for_ptx(str(copy))


def _new_path(name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix="", dir=_folder().name), _fit_for_ptx(name))


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cujit-sources-", ignore_cleanup_errors=True)

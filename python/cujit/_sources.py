"""Source files for debuggers and profilers, which can only read what is on disk."""

import functools
import linecache
import os
import re
import tempfile
from pathlib import Path


def readable_path(filename: str) -> str:
    """Return where a tool finds the code that Python compiled under this name.

    A notebook's cell exists only in `linecache`, so it is written to a file that lasts as long as
    the process.
    """
    if os.path.isfile(filename):
        return os.path.abspath(filename)
    text = "".join(linecache.getlines(filename))
    return _write_copy(filename, text) if text else filename


@functools.cache
def _write_copy(filename: str, text: str) -> str:
    name = re.sub(r"[^\w.-]+", "", Path(filename).name.removesuffix(".py"), flags=re.ASCII)[:100]
    path = Path(tempfile.mkdtemp(prefix="", dir=_folder().name), f"{name or 'source'}.py")
    path.write_text(text, encoding="utf-8", errors="backslashreplace")
    return str(path)


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cujit-sources-", ignore_cleanup_errors=True)

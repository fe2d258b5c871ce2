"""`python -m cujit run`: run an unmodified Numba program on cujit."""

import os
import sys
from pathlib import Path

USAGE = """\
usage: python -m cujit run (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]

Runs Python with these arguments. In it, and in each Python process that it starts, numba.cuda
resolves to cujit."""


def patching_environment() -> dict[str, str]:
    """Return this process's environment, changed so that Python starts with Numba patched."""
    folders = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))}


def main(arguments: list[str]) -> int:
    """Replace this process with the program."""
    if not arguments or arguments[0] in ("-h", "--help"):
        print(USAGE)
        return 0 if arguments else 2
    os.execve(sys.executable, [sys.executable, *arguments], patching_environment())

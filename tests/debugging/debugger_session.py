"""Drives the real debugger in batch mode: cuda-gdb on the GPU, gdb on the CPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
SEPARATOR = "--next command--"


def debug(program, commands, **environment):
    """Run the commands under `python -m cujit debug`, and return what each printed."""
    options = ["-batch", "-nx", "-ex", "set width 0"]
    for command in commands:
        options += ["-ex", rf"echo \n{SEPARATOR}\n", "-ex", command]
    result = subprocess.run(
        [sys.executable, "-m", "cujit", "debug", *options, "--", program],
        env=os.environ | {"LC_ALL": "C.UTF-8"} | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    replies = [reply.strip() for reply in result.stdout.split(SEPARATOR)[1:]]
    # pytest shows this when a test fails.
    print(*(f"(gdb) {command}\n{reply}" for command, reply in zip(commands, replies)), sep="\n")
    assert len(replies) == len(commands), result.stdout
    assert "Python Exception" not in result.stdout
    return replies


def at(program, text):
    """Return FILE:LINE of the first line that holds the text."""
    lines = program.read_text(encoding="utf-8").splitlines()
    return f"{program.name}:{next(n for n, line in enumerate(lines, 1) if text in line)}"


def source_line(reply):
    """Return the text of the line at which a command stopped."""
    lines = re.findall(r"^(?:0x\w+\t)?\d+\t(.*)$", reply, re.MULTILINE)
    return lines[-1].strip() if lines else reply


def printed(reply):
    """Return the value in the reply to `print`."""
    return re.sub(r"^\$\d+ = ", "", reply)


def variables(reply):
    """Read the reply to `info locals` or `info args`, less the indices that the CPU target adds."""
    pairs = [line.split(" = ", 1) for line in reply.splitlines() if " = " in line]
    assert len(pairs) == len(dict(pairs)), f"a name appears twice in {reply}"
    return {name: value for name, value in pairs if name not in ("threadIdx", "blockIdx")}


def frames(reply):
    """Return the function names in the reply to `bt`."""
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+?)(?:<<<.*?>>>)? \(", reply, re.MULTILINE)

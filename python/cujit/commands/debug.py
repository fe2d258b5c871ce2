"""`python -m cujit debug`: run a program under cuda-gdb, or under gdb on the CPU."""

import json
import os
import shutil
import sys
from pathlib import Path

import cujit.debugging
from cujit.cuda.compiled import runs_on_gpu

USAGE = """\
usage: python -m cujit debug [DEBUGGER-OPTION ... --] (SCRIPT | -m MODULE) [ARGUMENT ...]
       python -m cujit debug --vscode

Starts cuda-gdb, or gdb when kernels run on the CPU, with cujit's pretty printers loaded. Kernels
are compiled with debug=True unless they say otherwise. Set breakpoints, then type `run`.

--vscode prints a .vscode/launch.json that does the same from VS Code."""

EXTENSION = Path(cujit.debugging.__file__).with_name("gdb_extension.py")
SETUP = [
    "set breakpoint pending on",
    # So that a breakpoint finds a file that cujit names through a link.
    "set basenames-may-differ on",
    "set print thread-events off",
    "set print frame-arguments none",
    f"source {EXTENSION}",
]
ENVIRONMENT = {"NUMBA_CUDA_DEBUGINFO": "1"}


def find_debugger(for_gpu: bool) -> str | None:
    """Return the path of a debugger for the target. cuda-gdb serves both."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    folders = [*os.get_exec_path(), *(os.path.join(root, "bin") for root in toolkits if root)]
    names = ["cuda-gdb"] if for_gpu else ["gdb", "cuda-gdb"]
    found = (shutil.which(name, path=os.pathsep.join(folders)) for name in names)
    return next(filter(None, found), None)


def launch_configurations() -> dict[str, object]:
    """Return VS Code's launch.json, with one configuration for each target."""
    setup = [*SETUP, "set cujit-expand on"]

    def common(device: str) -> dict[str, object]:
        variables = ENVIRONMENT | {"CUJIT_DEVICE": device}
        return {
            "request": "launch",
            "program": sys.executable,
            "args": ["${file}"],
            "cwd": "${workspaceFolder}",
            "environment": [{"name": name, "value": value} for name, value in variables.items()],
        }

    gpu = {"name": "cujit: GPU", "type": "cuda-gdb", **common("cuda"), "initCommands": setup}
    cpu = {"name": "cujit: CPU", "type": "cppdbg", **common("cpu"), "MIMode": "gdb"}
    cpu["setupCommands"] = [{"text": text} for text in ["-enable-pretty-printing", *setup]]
    return {"version": "0.2.0", "configurations": [gpu, cpu]}


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return the debugger's options and Python's. A `--` after the script is the script's own."""
    if arguments[0].startswith("-") and arguments[0] not in ("-m", "-c") and "--" in arguments:
        position = arguments.index("--")
        return arguments[:position], arguments[position + 1 :]
    return [], arguments


def main(arguments: list[str]) -> int | str:
    """Replace this process with the debugger."""
    if not arguments or arguments[0] in ("-h", "--help"):
        print(USAGE)
        return 0 if arguments else 2
    if arguments == ["--vscode"]:
        print(json.dumps(launch_configurations(), indent=2))
        return 0

    options, program = _split(arguments)
    if not program or not (program[0].startswith("-") or os.path.exists(program[0])):
        return f"cujit debug: there is no script {program[0]!r}" if program else USAGE
    for_gpu = runs_on_gpu()
    debugger = find_debugger(for_gpu)
    if debugger is None and for_gpu:
        return (
            "cujit debug: cuda-gdb was not found. It comes with the CUDA toolkit. To debug on the "
            "CPU with gdb instead, set CUJIT_DEVICE=cpu."
        )
    if debugger is None:
        return "cujit debug: gdb was not found. On Debian or Ubuntu: sudo apt-get install gdb"
    setup = [word for command in SETUP for word in ("-iex", command)]
    command = [debugger, "-quiet", *setup, *options, "--args", sys.executable, *program]
    os.execve(debugger, command, ENVIRONMENT | os.environ)

"""The command line. Each command is a module with a `main(arguments)`."""

import argparse
import importlib
import sys

COMMANDS = {
    "export": ("cujit.commands.export", "write kernels as a C header, PTX or a cubin"),
    "run": ("cujit.commands.run", "run a program with numba.cuda resolving to cujit"),
    "debug": ("cujit.commands.debug", "step through a program's kernels in cuda-gdb or gdb"),
    "info": ("cujit.commands.info", "show the device, the driver and the libraries found"),
    "cache": ("cujit.commands.cache", "show or clear the disk cache"),
}


def main() -> None:
    """Hand the arguments after the command's name to that command."""
    parser = argparse.ArgumentParser(prog="python -m cujit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    module, _ = COMMANDS[parser.parse_args(sys.argv[1:2]).command]
    sys.exit(importlib.import_module(module).main(sys.argv[2:]))


if __name__ == "__main__":
    main()

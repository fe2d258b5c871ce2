"""`python -m cujit export`: write kernels for programs that have no Python."""

import argparse
import contextlib
import importlib
import importlib.util
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from cujit import _core, errors
from cujit.cuda import c_header
from cujit.cuda.compiled import Capability, Compiled, architecture_of
from cujit.cuda.compiler import standalone
from cujit.cuda.foreign.ptx_text import checked_symbol

_SUFFIXES = (".h", ".ptx", ".cubin")
# Those of CUDA 12.0, 12.4, 12.8, 12.9 and 13.0.
_PTX_VERSIONS = ("8.0", "8.4", "8.7", "8.8", "9.0")


class UsageError(Exception):
    """The command line asks for something that cannot be done."""


class Export(NamedTuple):
    """A kernel under its entry name."""

    name: str
    compiled: Compiled

    def emit(self, what: str, cc: Capability | None) -> bytes:
        """Return its code, with the parameters that `c_header` lists."""
        return self.compiled.emit(what, cc, "plain")


def _capability(text: str) -> Capability:
    found = re.fullmatch(r"(?:sm_)?([1-9]\d?)[.,]?(\d)([af]?)", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a compute capability such as 9.0")
    return int(found[1]), int(found[2]), found[3]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m cujit export", description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="+", metavar="MODULE:KERNEL[=ENTRY]", help="MODULE may be a .py file")
    add("--signature", action="append", help="once for all kernels, or once for each")
    add("--cc", type=_capability, help="such as 9.0; by default the GPU's, or without one 7.5")
    add("-o", "--output", type=Path, required=True, help=f"a file ending in {', '.join(_SUFFIXES)}")
    return parser


def _import(module: str) -> Any:
    if not module.endswith(".py"):
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise UsageError(f"cannot import {module}: {error}") from None
    path = Path(module)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if not (spec and spec.loader and path.is_file()):
        raise UsageError(f"there is no file {module}")
    sys.path.insert(0, str(path.parent))
    loaded = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, loaded)
    spec.loader.exec_module(loaded)
    return loaded


def _export(target: str, signature: Any, modules: dict[str, Any]) -> Export:
    module, _, rest = target.rpartition(":")
    attribute, _, entry = rest.partition("=")
    if not module or not attribute:
        raise UsageError(f"{target!r} must have the form MODULE:KERNEL")
    if module not in modules:
        modules[module] = _import(module)
    kernel = getattr(modules[module], attribute, None)
    if not callable(kernel):
        raise UsageError(f"{module} has no kernel {attribute!r}")
    if getattr(kernel, "targetoptions", {}).get("device"):
        raise UsageError(f"{attribute} is a device function: use cuda.compile for those")
    if signature is None:
        declared = getattr(kernel, "explicit_signatures", [])
        if len(declared) != 1:
            raise UsageError(f"give {attribute} a --signature, such as 'void(float32[::1], int32)'")
        signature = declared[0][0]
    compiled = standalone(kernel, signature)
    compiled.program.symbol = checked_symbol(entry or attribute)
    return Export(entry or attribute, compiled)


def _portable_ptx(export: Export, cc: Capability | None) -> bytes:
    """libNVVM stamps PTX with its own version, which older drivers refuse whatever it uses."""
    ptx = export.emit("ptx", cc)
    for version in _PTX_VERSIONS:
        older = re.sub(rb"(?m)^\.version .*", b".version " + version.encode(), ptx, count=1)
        with contextlib.suppress(errors.LinkerError):
            _core.link([(_core.InputKind.ptx, export.name.encode(), older)], architecture_of(cc))
            return older
    return ptx


def _joined_cubin(exports: list[Export], cc: Capability | None) -> bytes:
    inputs = [(_core.InputKind.ptx, each.name.encode(), each.emit("ptx", cc)) for each in exports]
    return _core.link(inputs, architecture_of(cc))


def _contents(exports: list[Export], suffix: str, cc: Capability | None) -> bytes:
    names = [each.name for each in exports]
    if len(set(names)) < len(names):
        raise UsageError("two kernels have the same entry name: write MODULE:KERNEL=ENTRY")
    is_linked = any(each.compiled.links for each in exports)
    if is_linked and (suffix != ".cubin" or len(exports) > 1):
        raise UsageError("a kernel with linked code goes alone into a .cubin")
    if suffix == ".ptx" and len(exports) > 1:
        raise UsageError("a .ptx file takes one kernel; a .h or a .cubin takes several")
    # Assembling finds mistakes in inline PTX now, rather than when the file is loaded.
    cubins = [each.emit("cubin", cc) for each in exports]
    if suffix == ".cubin":
        return cubins[0] if len(cubins) == 1 else _joined_cubin(exports, cc)
    parts = [
        (each.name, c_header.parameters(each.compiled), _portable_ptx(each, cc)) for each in exports
    ]
    if suffix == ".ptx":
        name, fields, ptx = parts[0]
        return c_header.describe(name, fields).encode() + ptx
    guard = f"CUJIT_{'_'.join(names)}_H"
    return c_header.header(guard, [c_header.section(*part) for part in parts]).encode()


def _run(options: argparse.Namespace) -> None:
    if options.output.suffix not in _SUFFIXES:
        raise UsageError(f"the output's name must end in {', '.join(_SUFFIXES)}")
    signatures = options.signature or [None]
    if len(signatures) == 1:
        signatures *= len(options.kernels)
    if len(signatures) != len(options.kernels):
        raise UsageError("give one --signature for all kernels, or one for each")
    modules: dict[str, Any] = {}
    exports = [_export(*pair, modules) for pair in zip(options.kernels, signatures, strict=True)]
    options.output.write_bytes(_contents(exports, options.output.suffix, options.cc))
    for name, compiled in exports:
        print(c_header.describe(name, c_header.parameters(compiled)), end="")


def main(arguments: list[str]) -> int:
    """Compile the kernels, write the file, and print each entry's parameters."""
    options = _parser().parse_args(arguments)
    expected = (errors.NumbaError, errors.NvvmError, errors.LinkerError, errors.CudaSupportError)
    try:
        _run(options)
    except (UsageError, OSError, TypeError, ValueError, *expected) as error:
        print(f"cujit export: {error}", file=sys.stderr)
        return 1
    return 0

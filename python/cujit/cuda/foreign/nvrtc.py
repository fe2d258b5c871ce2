"""Compiles CUDA C++ with NVRTC, which is opened on first use."""

import ctypes
import functools
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from cujit import _core, config
from cujit.cuda.compiled import capability_of
from cujit.cuda.foreign.ptx_text import plain_lines
from cujit.errors import CudaSupportError, NvrtcError

_WHEEL_FOLDERS = ("cu13", "cuda_nvrtc", "cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand")


def toolkit_folders() -> Iterator[Path]:
    """Yield the places that may hold parts of CUDA, starting with that of the linker in use."""
    if linker := _core.toolchain_paths()["nvJitLink"]:
        yield Path(linker).parent.parent
    for folder in filter(None, sys.path):
        yield from (Path(folder, "nvidia", name) for name in _WHEEL_FOLDERS)
    variables = ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH")
    yield from (Path(os.environ[name]) for name in variables if os.environ.get(name))
    yield Path("/usr/local/cuda")


@functools.cache
def _library() -> ctypes.CDLL:
    # nvJitLink reads LTO-IR only from its own major version.
    major = 12 if (_core.toolchain_paths()["nvJitLink"] or "").endswith(".12") else 13
    name = f"libnvrtc.so.{major}"
    places = (root / folder / name for root in toolkit_folders() for folder in ("lib", "lib64"))
    path = next((place for place in places if place.is_file()), None)
    try:
        # NVRTC asks the loader for this one by name, and a wheel's folder is not searched.
        for builtins in path.parent.glob(f"libnvrtc-builtins.so.{major}.*") if path else ():
            ctypes.CDLL(str(builtins))
        library = ctypes.CDLL(str(path or name))
    except OSError as error:
        raise CudaSupportError(
            f"Linking CUDA C++ needs NVIDIA's NVRTC ({error}). Run `pip install 'cujit[cu{major}]'`"
            ", or set CUDA_HOME to a toolkit."
        ) from None
    library.nvrtcGetErrorString.restype = ctypes.c_char_p
    return library


def _include_folders(name: str) -> list[str]:
    listed = [config.CUDA_INCLUDE_PATH, *(config.CUDA_NVRTC_EXTRA_SEARCH_PATHS or "").split(":")]
    folders = [Path(name).parent, *map(Path, filter(None, listed))]
    for root in toolkit_folders():
        for include in (root / "include", *root.glob("targets/*/include")):
            folders += [include, include / "cccl"]
    return list(dict.fromkeys(str(folder) for folder in folders if folder.is_dir()))


def _flags(name: str, architecture: int, options: _core.Options, lto: bool) -> list[str]:
    wanted = {
        f"--gpu-architecture=compute_{''.join(map(str, capability_of(architecture)))}": True,
        "--relocatable-device-code=true": True,
        "--dlink-time-opt": lto,
        "--device-debug": options.debug and not lto,
        "--generate-line-info": options.lineinfo and not options.debug,
        # As for the kernel, so that link-time optimisation changes no result.
        "--fmad=false": not options.fastmath,
    }
    includes = [f"--include-path={folder}" for folder in _include_folders(name)]
    return [flag for flag, is_wanted in wanted.items() if is_wanted] + includes


def _read(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(_library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(_library(), f"nvrtcGet{what}")(program, buffer)
    return buffer.raw if what == "LTOIR" else buffer.value


def compile(
    source: bytes, name: str, architecture: int, options: _core.Options, *, lto: bool
) -> bytes:
    """Return PTX or LTO-IR. The compiler's warnings become a Python warning."""
    library = _library()
    flags = [os.fsencode(flag) for flag in _flags(name, architecture, options, lto)]
    program = ctypes.c_void_p()
    # NVRTC writes the path into PTX without escaping it.
    path = re.sub(rb'["\\\r\n]', b"_", os.fsencode(name))
    # The log's summary names the file alone. Its lines and the debugger keep the whole path.
    source = b'#line 1 "%s"\n%s' % (path, plain_lines(source))
    status = library.nvrtcCreateProgram(
        ctypes.byref(program), source, os.path.basename(path), 0, None, None
    )
    try:
        status = status or library.nvrtcCompileProgram(
            program, len(flags), (ctypes.c_char_p * len(flags))(*flags)
        )
        log = _read(program, "ProgramLog").decode(errors="replace").strip()
        if status != 0:
            raise NvrtcError(f"{library.nvrtcGetErrorString(status).decode()} in {name}:\n{log}")
        if log:
            warnings.warn(f"NVRTC log messages for {name}:\n{log}", stacklevel=2)
        return _read(program, "LTOIR" if lto else "PTX")
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))

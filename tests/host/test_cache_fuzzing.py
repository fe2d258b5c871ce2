"""Whatever stands in a cache entry's place costs a compile. Run this file for a longer campaign."""

import os
import random
import sys
import tempfile
from pathlib import Path

import pytest

from cujit import _core, cuda

ARCHITECTURE = 90

pytestmark = pytest.mark.skipif(
    not all(_core.toolchain_paths().values()), reason="needs libNVVM and nvJitLink"
)


def kernel(values):
    values[0] = 1


def is_cached():
    values = cuda.device_array(1)
    _, slots = _core.read_arguments([values], ())
    (compiled,) = cuda.jit(kernel, debug=False).specialize(values).overloads.values()
    return compiled.overload.plan((1, 1, 1), (1, 1, 1), slots).compile(ARCHITECTURE).is_from_disk


def only_entry(folder):
    is_cached()
    (entry,) = (path for path in folder.rglob("*") if path.is_file())
    return entry


def mutated(data, generator):
    # The sizes are at both ends, around the machine code.
    near_an_end = generator.randrange(-160, 160) % len(data)
    at = generator.choice([near_an_end, generator.randrange(len(data))])
    count = generator.choice([1, 1, 8, 64, len(data)])
    new = generator.choice([b"", b"\xff" * count, bytes(count), generator.randbytes(count)])
    return data[:at] + new + data[at + generator.choice([0, count]) :]


def fuzz(folder, count):
    generator = random.Random(1)
    entry = only_entry(folder)
    sound = entry.read_bytes()
    for _ in range(count):
        entry.write_bytes(data := mutated(sound, generator))
        assert is_cached() == (data == sound)
        assert entry.read_bytes() == sound


@pytest.fixture
def folder(tmp_path, monkeypatch):
    cuda.optimizer.wait()
    monkeypatch.setenv("CUJIT_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("CUJIT_CACHE", raising=False)
    return tmp_path


@pytest.mark.no_cubin
def test_mutated_entries(folder):
    fuzz(folder, 30)


@pytest.mark.no_cubin
@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink(path, path)])
def test_other_kinds_of_file(folder, make):
    entry = only_entry(folder)
    entry.unlink()
    make(entry)
    assert not is_cached()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CUJIT_CACHE_DIR"] = scratch
        fuzz(Path(scratch), int(sys.argv[1]))

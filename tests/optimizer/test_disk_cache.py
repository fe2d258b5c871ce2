"""The disk cache, which holds GPU code. Filling and reading it needs the compilers, but no GPU."""

import concurrent.futures
import inspect
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from planning import floats, plan

from cujit import _core, cuda

pytestmark = pytest.mark.skipif(
    not all(_core.toolchain_paths().values()), reason="needs libNVVM and nvJitLink"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    cuda.optimizer.wait()
    path = tmp_path / "caché folder"
    monkeypatch.setenv("CUJIT_CACHE_DIR", str(path))
    monkeypatch.delenv("CUJIT_CACHE", raising=False)
    return path


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def is_cached(function, size=10, architecture=90, **options):
    return plan(function, 1, 32, floats(size), **options)._handle.compile(architecture).is_from_disk


def adding(amount):
    def kernel(values):
        values[cuda.grid(1) % values.size] += amount

    return kernel


CHILD = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from planning import floats, plan
from cujit import cuda
{inspect.getsource(is_cached)}
{inspect.getsource(adding)}
"""


def test_equal_code_is_found_again(folder):
    assert not is_cached(adding(1))
    assert is_cached(adding(1))
    assert _core.cache_info()["entries"] == len(entries(folder)) == 1


def test_a_changed_closure_shape_target_or_option_is_compiled_anew():
    assert not is_cached(adding(1))
    assert not is_cached(adding(2))
    assert not is_cached(adding(1), size=11)
    assert not is_cached(adding(1), architecture=80)
    for options in ({"fastmath": True}, {"max_registers": 32}, {"lineinfo": True}, {"opt": False}):
        assert not is_cached(adding(1), **options)
    with cuda.optimizer.disabled("narrow"):
        assert not is_cached(adding(1))


@pytest.mark.parametrize("values", [(1.5, 2.5), (0.0, -0.0), (np.arange(4.0), np.arange(1.0, 5.0))])
def test_a_changed_global_is_compiled_anew(values):
    names = {"np": np}
    item = "VALUE[int(a[0])]" if isinstance(values[0], np.ndarray) else "VALUE"
    exec(f"def kernel(a): a[0] = {item}", names)
    for value, expected in zip([*values, values[0]], [False, False, True]):
        names["VALUE"] = value
        assert is_cached(names["kernel"]) == expected


def test_moved_lines_matter_only_to_code_that_embeds_them():
    def defined_at(line):
        names = {}
        exec("\n" * line + "def kernel(a): a[0] = 1", names)
        return names["kernel"]

    assert [is_cached(defined_at(line)) for line in (1, 2)] == [False, True]
    assert [is_cached(defined_at(line), lineinfo=True) for line in (1, 2, 2)] == [
        False,
        False,
        True,
    ]


def test_a_changed_callee_in_another_file_is_compiled_anew(tmp_path, run_python):
    def run(factor):
        helper = f"from cujit import cuda\nscaled = cuda.jit(lambda x: x * {factor}, device=True)"
        (tmp_path / "helper.py").write_text(helper)
        source = f"sys.path.append({str(tmp_path)!r})\nfrom helper import scaled\n"
        source += "def kernel(a): a[0] = scaled(a[0])\nprint(is_cached(kernel))"
        return run_python(CHILD + source, PYTHONDONTWRITEBYTECODE="1").stdout.strip()

    assert [run(factor) for factor in (2, 3, 2)] == ["False", "False", "True"]


def test_a_hit_loads_no_compiler(run_python):
    source = CHILD + "print(is_cached(adding(1)), 'libnvvm' in open('/proc/self/maps').read())"
    assert run_python(source).stdout.split() == ["False", "True"]
    source += "\nassert 'nvJitLink' not in open('/proc/self/maps').read()"
    assert run_python(source).stdout.split() == ["True", "False"]


def test_another_build_shares_nothing(tmp_path, run_python):
    extension = Path(_core.__file__)
    # A wheel's extension finds its libraries beside its folder.
    (tmp_path / "copy").mkdir()
    (tmp_path / "cujit.libs").symlink_to(extension.parents[1] / "cujit.libs")
    copy = shutil.copy(extension, tmp_path / "copy")
    load_copy = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location("cujit._core", {copy!r})
class Finder:
    find_spec = staticmethod(lambda name, *_: spec if name == spec.name else None)
sys.meta_path.insert(0, Finder)
"""
    source = CHILD + "print(is_cached(adding(1)))"
    found = [run_python(text).stdout.strip() for text in (source, load_copy + source, source)]
    assert found == ["False", "False", "True"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:],
    ],
)
def test_a_damaged_entry_costs_one_recompile(folder, damage):
    is_cached(adding(1))
    (entry,) = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [is_cached(adding(1)) for _ in range(2)] == [False, True]


def test_an_entry_under_another_name_is_not_replayed(folder):
    is_cached(adding(1))
    is_cached(adding(2))
    first, second = entries(folder)
    contents = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(contents)
    assert not is_cached(adding(1))


def test_it_is_private_and_ignores_what_others_could_have_written(folder):
    is_cached(adding(1))
    (entry,) = entries(folder)
    assert not any(path.stat().st_mode & 0o077 for path in (folder, entry.parent, entry))
    entry.chmod(0o666)
    assert not is_cached(adding(1))


@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed writer"])
def test_a_write_that_stops_midway_leaves_no_entry(action, run_python):
    stop = f"""
import resource, signal
signal.signal(signal.SIGXFSZ, signal.{action})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
print(is_cached(adding(1)))
"""
    stopped = run_python(CHILD + stop, check=False, PYTHONDONTWRITEBYTECODE="1")
    assert stopped.stdout.strip() == "False" or action == "SIG_DFL"
    assert _core.cache_info()["entries"] == 0
    source = CHILD + "print(is_cached(adding(1)), is_cached(adding(1)))"
    assert run_python(source).stdout.split() == ["False", "True"]


def test_a_folder_that_cannot_be_written_costs_only_recompiles(folder, monkeypatch):
    folder.write_text("a file in the folder's place")
    assert [is_cached(adding(1)) for _ in range(2)] == [False, False]
    monkeypatch.setenv("CUJIT_CACHE_DIR", str(folder.with_name("read-only")))
    folder.with_name("read-only").mkdir(0o500)
    assert not is_cached(adding(1))
    assert is_cached(adding(1)) == (os.geteuid() == 0)


def test_eight_processes_share_it(folder, run_python):
    source = CHILD + "for amount in range(4): is_cached(adding(amount))"
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(run_python, [source] * 8))
    assert len(entries(folder)) == 4
    assert run_python(CHILD + "assert all(is_cached(adding(a)) for a in range(4))").returncode == 0


def test_the_least_recently_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setenv("CUJIT_CACHE_SIZE", "1")
    for digit in "0123456789abcdef":
        stale = folder / f"k{digit}" / (digit * 40)
        stale.parent.mkdir(parents=True)
        stale.write_bytes(bytes(1 << 16))
        os.utime(stale, (0, 0))
    assert [is_cached(adding(1)) for _ in range(2)] == [False, True]
    assert _core.cache_info()["entries"] == 16
    assert _core.cache_info()["bytes"] <= _core.cache_info()["limit"] == 1 << 20


def test_clearing_removes_entries_and_nothing_else(folder):
    is_cached(adding(1))
    (entry,) = entries(folder)
    others = {folder / "notes.txt", entry.with_name("notes.txt")}
    for path in others:
        path.write_text("mine")
    _core.cache_clear()
    assert set(entries(folder)) == others


def test_the_switches(folder, monkeypatch):
    monkeypatch.setenv("CUJIT_CACHE", "0")
    is_cached(adding(1))
    assert not folder.exists()
    monkeypatch.setenv("CUJIT_CACHE_SIZE", "lots")
    with pytest.raises(ValueError, match="CUJIT_CACHE_SIZE must be a whole number of MiB"):
        _core.cache_info()

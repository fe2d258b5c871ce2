"""The front end alone, on the bytecode of every CPython that is installed.

CUJIT_TEST_PYTHONS lists further interpreters, separated as in PATH.
"""

import ast
import functools
import itertools
import os
import pickle
import shutil
import subprocess
import sys

import dump_bytecode
import pytest
import sample_programs
from ssa_text import interpret, parse, verify

from cujit import _core
from cujit.errors import TypingError

RANDOM_PROGRAMS = int(os.environ.get("CUJIT_TEST_PROGRAMS", 60))


@functools.cache
def interpreters():
    named = os.environ.get("CUJIT_TEST_PYTHONS", "").split(os.pathsep)
    on_path = [shutil.which(f"python3.{minor}") for minor in range(11, 16)]
    found = {sys.version_info.minor: sys.executable}
    for python in filter(None, named + on_path):
        script = "import sys; print(sys.version_info.minor)"
        answer = subprocess.run([python, "-Sc", script], capture_output=True)
        if answer.returncode == 0:
            found.setdefault(int(answer.stdout), python)
    return found


@pytest.fixture(params=range(11, 16), ids="3.{}".format)
def python(request):
    if request.param not in interpreters():
        pytest.skip(f"CPython 3.{request.param} is not installed")
    return interpreters()[request.param]


@functools.cache
def load(python, *paths):
    command = [python, dump_bytecode.__file__, *paths]
    minor, opcodes, modules = pickle.loads(subprocess.check_output(command))
    functions = [code for module in modules for code in dump_bytecode.functions_in(module)]
    return _core.Dialect(minor, opcodes), functions


def translate_file(python, path):
    dialect, functions = load(python, path)
    return lambda name: parse(
        _core.format_ssa(next(code for code in functions if code.co_name == name), dialect)
    )


def insts(blocks, op):
    return [inst for block in blocks for inst in block.insts if inst.op == op]


def outcome(call, *args):
    sample_programs.notes.clear()
    try:
        result = call(*args)
    except (AssertionError, ValueError) as error:
        result = error
    return repr((result, sample_programs.notes))


def assert_runs_alike(blocks, function, inputs):
    verify(blocks)
    for arguments in inputs:
        interpreted = outcome(interpret, blocks, arguments, vars(sample_programs))
        assert interpreted == outcome(function, *arguments), (function.__name__, arguments)


def test_samples_mean_what_they_do_in_python(python):
    translate = translate_file(python, sample_programs.__file__)
    for function in sample_programs.SAMPLES:
        inputs = itertools.product(range(4), repeat=2)
        assert_runs_alike(translate(function.__name__), function, inputs)


def test_random_control_flow(python, tmp_path):
    names = [f"program_{seed}" for seed in range(RANDOM_PROGRAMS)]
    sources = [sample_programs.RandomProgram(name).source(name) for name in names]
    path = tmp_path / "programs.py"
    path.write_text("".join(sources))
    namespace = {"note": sample_programs.note}
    exec("".join(sources), namespace)
    translate = translate_file(python, str(path))
    for name, source in zip(names, sources):
        blocks = translate(name)
        assert_runs_alike(blocks, namespace[name], [(0, 3), (1, 2), (4, 1)])
        positions = [call.position for call in insts(blocks, "call")]
        assert len(positions) == len(set(positions)), f"a call is duplicated in\n{source}"


@pytest.mark.parametrize("name", ["barrier_in_a_loop_test", "barrier_at_the_end"])
def test_a_call_that_cpython_copies_appears_once(python, name):
    blocks = translate_file(python, sample_programs.__file__)(name)
    assert len(insts(blocks, "call")) == 1


def test_a_loop_test_is_merged_without_source_positions():
    tree = ast.parse("def f(a):\n while barrier(a):\n  if a:\n   continue\n  a += 1")
    for node in ast.walk(tree):
        node.lineno = node.end_lineno = node.col_offset = node.end_col_offset = 1
    namespace = {}
    exec(compile(tree, "<generated>", "exec"), namespace)
    assert len(insts(parse(_core.format_ssa(namespace["f"].__code__)), "call")) == 1


def test_an_inner_function_gets_its_defaults_and_cells(python):
    blocks = translate_file(python, sample_programs.__file__)("closure")
    [made] = insts(blocks, "make_function")
    reads = {inst.result: inst.detail for inst in insts(blocks, "read")}
    positional, keyword = made.operands
    assert (reads[positional], keyword[:2], reads[keyword[2:]]) == ("a", "z=", "b")
    assert not insts(blocks, "global"), "annotations are not evaluated"
    assert made.detail == "inner captures [0]"
    assert made.cells == insts(blocks, "call")[0].cells == blocks[0].parameters[:1]


def test_positions_are_those_of_cpython():
    source = "def f(a):\n" + "\n" * 300 + " return (" + " " * 200 + "a.first,\n  a.second)"
    namespace = {}
    exec(source, namespace)
    blocks = parse(_core.format_ssa(namespace["f"].__code__))
    assert [inst.position for inst in insts(blocks, "get_attribute")] == [
        (302, 209, 216),
        (303, 2, 10),
    ]


REFUSED = {
    "try:\n  a()\n except E:\n  pass": "`try`",
    "with a:\n  pass": "`with`",
    "return [x for x in a]": "comprehensions",
    "return sum(x for x in a)": "comprehensions",
    "return any(x for x in a)": "comprehensions",
    "return [a, 1]": "lists",
    "return [a] if a else [2]": "lists",
    "return {a: 1}": "dicts",
    "return a(**a)": "dicts",
    "return {a}": "sets",
    "global g; g = 1": "global",
    "del a[0]": "`del`",
    "raise": "`raise`",
    "class C: pass": "class",
    "match a:\n  case {'k': 1}: pass": "mapping",
}


def test_unsupported_constructs_are_named(python, tmp_path):
    path = tmp_path / "refused.py"
    path.write_text("".join(f"def f{i}(a):\n {body}\n" for i, body in enumerate(REFUSED)))
    translate = translate_file(python, str(path))
    for i, word in enumerate(REFUSED.values()):
        assert word in insts(translate(f"f{i}"), "unsupported")[0].detail


def test_a_generator_is_refused_outright():
    def generator():
        yield

    with pytest.raises(TypingError, match="generators"):
        _core.format_ssa(generator.__code__)


def check_library(dialect, functions):
    for code in functions:
        try:
            text = _core.format_ssa(code, dialect)
        except TypingError as error:
            assert "generator" in error.reason, (code.co_filename, code.co_name)
            continue
        has_unknown_opcode = "unsupported() this construct" in text
        is_from_source = code.co_name.isidentifier() and code.co_name != "__annotate__"
        assert not (has_unknown_opcode and is_from_source), (code.co_filename, code.co_name)
        verify(parse(text))
    return len(functions)


def test_modules_of_the_standard_library(python):
    paths = [sys.modules[name].__file__ for name in ("ast", "subprocess", "pickle", "shutil")]
    if sys.executable != python:
        script = "import ast, pickle; print(ast.__file__, pickle.__file__, sep='\\n')"
        paths = subprocess.check_output([python, "-c", script], text=True).splitlines()
    assert check_library(*load(python, *paths)) > 100


@pytest.mark.skipif("CUJIT_TEST_LONG" not in os.environ, reason="set CUJIT_TEST_LONG=1")
def test_the_whole_standard_library(python):
    count = check_library(*load.__wrapped__(python))
    print(count, "functions")
    assert count > 10_000


def test_a_long_function_needs_no_deep_stack():
    branches = "".join(f" if a > {i}:\n  b = b + {i}\n" for i in range(20_000))
    namespace = {}
    exec(f"def f(a, b):\n{branches} return b", namespace)
    assert _core.format_ssa(namespace["f"].__code__).count("branch") == 20_000

"""Mangled input is compiled or refused with a clear error. Run this file for a longer campaign."""

import collections
import random
import re
import sys

import instruction_cases
import numpy as np
import pytest
import test_load_module

from cujit import _core, cuda
from cujit.errors import CudaSupportError, LinkerError, TypingError

CASES = [case for cases in instruction_cases.FAMILIES.values() for case in cases]
PIECE = re.compile(r"%?\w+|\s+|.", re.DOTALL)
ODDITIES = [
    *"{}[]()|!@,;:.<>-~$%_\"\\\0é",
    *"L: bra L %9 %4294967296 0x 1e+ 0f3F8 1/0 99999999999999999999 /* // .v4 .pred .b8".split(),
    "(" * 100, "{" * 100, "-" * 5000, ".reg .b32 r<99999999>;", "@!d bra T;", "T:", "{a,b}", "a|d",
]  # fmt: skip


def mutated(text, other, generator):
    pieces, others = PIECE.findall(text), PIECE.findall(other)
    for _ in range(generator.randint(1, 3)):
        # The end of a template is its instruction; the start only fetches operands.
        at = int(len(pieces) * generator.random() ** 0.5)
        new = generator.choice([[], [generator.choice(ODDITIES)], [generator.choice(others)]])
        pieces[at : at + generator.randint(0, 1)] = new
    return "".join(pieces)


def spliced(generator):
    """Return one instruction with the name, a modifier or the operands of another."""
    one, other = (instruction_cases.template(generator.choice(CASES)) for _ in range(2))
    names = [re.findall(r"[a-z]\w*(?:\.\w+)+", text.splitlines()[-2]) for text in (one, other)]
    words = generator.choice(names[0]).split(".")
    name = ".".join(words)
    words[generator.randrange(len(words))] = generator.choice(generator.choice(names[1]).split("."))
    return one.replace(name, generator.choice([".".join(words), generator.choice(names[1])]))


def fuzz_templates(count):
    generator = random.Random(1)
    outcomes = collections.Counter()
    for number in range(count):
        one, other = (instruction_cases.template(generator.choice(CASES)) for _ in range(2))
        text = mutated(one, other, generator) if number % 2 else spliced(generator)

        def kernel(out, x):
            out[0] = cuda.inline_ptx(
                text, "=l", np.uint64, "l", x, "l", x, "l", x, "n", 3, "l", out
            )

        try:
            compiled = cuda.jit(kernel).compile_device((cuda.uint64[:], cuda.uint64))
            compiled.inspect_llvm()
            _core.emit(compiled.program, "llvm", 0)
            outcomes["compiled"] += 1
        except TypingError as error:
            assert error.frames[0].function.endswith("kernel"), text
            outcomes["refused"] += 1
    return outcomes


def fuzz_files(count):
    generator = random.Random(1)
    sources = list(test_load_module.SOURCES.values())
    outcomes = collections.Counter()
    for _ in range(count):
        text = mutated(generator.choice(sources), generator.choice(sources), generator)
        if generator.random() < 0.2:
            text = text[: generator.randrange(len(text))]
        try:
            cuda.load_module(text.encode())
            outcomes["loaded"] += 1
        except (LinkerError, CudaSupportError):
            outcomes["refused"] += 1
    return outcomes


@pytest.mark.no_cubin
def test_templates():
    assert set(fuzz_templates(400)) == {"compiled", "refused"}


def test_files():
    assert set(fuzz_files(100)) == {"loaded", "refused"}


@pytest.mark.timeout(20)
@pytest.mark.parametrize("piece", ['"', '"\\', "/*", 'R"(', "{1,", "'", '"a"', "\\\n", ".entry a("])
def test_long_repetitions_are_refused_quickly(piece):
    with pytest.raises(LinkerError):
        cuda.load_module(piece.encode() * 100_000)


if __name__ == "__main__":
    print(fuzz_templates(int(sys.argv[1])), fuzz_files(int(sys.argv[1]) // 10))

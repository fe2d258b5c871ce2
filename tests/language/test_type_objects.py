import collections
import enum
import os
import pickle
import random

import numpy as np
import pytest

from cujit import boolean, cuda, float32, float64, int8, int32, typeof, types, uint64, void

Point = collections.namedtuple("Point", "x y")
Colour = enum.IntEnum("Colour", "RED GREEN", module=__name__)
RECORD = np.dtype([("a", "i1"), ("b", "f8", (2, 3))], align=True)

SAMPLES = {
    "bool": boolean,
    "none": void,
    "bfloat16": types.bfloat16,
    "array(float32, 1d, A)": float32[:],
    "array(float32, 2d, C)": float32[:, ::1],
    "array(int8, 3d, F)": int8[::1, :, :],
    "readonly array(int8, 0d, C)": types.Array(int8, 0, "C", readonly=True),
    "UniTuple(int32 x 2)": types.Tuple([int32, int32]),
    "Tuple(int32, float64)": types.Tuple([int32, float64]),
    "Point(int8, int8)": types.NamedUniTuple(int8, 2, Point),
    "OptionalType(int32)": types.optional(int32),
    "float32*": types.CPointer(float32),
    "datetime64[ms]": types.NPDatetime("ms"),
    "[char x 3]": types.CharSeq(3),
    "nestedarray(float64, (2, 3))": types.from_dtype(RECORD).typeof("b"),
    "float32x4": cuda.float4,
    "IntEnum<int64>(Colour)": typeof(Colour.RED),
    "Literal[int64](-3)": types.literal(-3),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_type_has_numbas_name_and_survives_pickling(name):
    assert str(SAMPLES[name]) == name
    assert pickle.loads(pickle.dumps(SAMPLES[name])) is SAMPLES[name]


def test_fields():
    record = types.from_dtype(RECORD)
    assert (record.size, record.offset("b"), types.as_dtype(record)) == (56, 8, RECORD)
    assert (int8.minval, int8.maxval, uint64.maxval) == (-128, 127, 2**64 - 1)
    assert float32[:].copy(ndim=2, layout="C") is float32[:, ::1]
    assert list(typeof((1, 2.0))) == [types.int64, float64]
    assert types.literal(2.5).literal_value == 2.5


def test_calling_a_type_makes_a_signature_or_a_value():
    assert void(float32[:], int32).args == (float32[:], int32)
    assert float32(int32) == types.Signature(float32, [int32])
    assert type(float32(2)) is np.float32


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        ("void(f4[:, ::1], int32)", ((float32[:, ::1], int32), void)),
        (" float32[:], types.int8\n", ((float32[:], int8), None)),
        ("()", ((), None)),
        ("UniTuple(i4, 2)(CPointer(f4))", ((types.CPointer(float32),), types.UniTuple(int32, 2))),
        ("(Array(i1, 0, 'C', readonly=True),)", ((SAMPLES["readonly array(int8, 0d, C)"],), None)),
        ((np.float32, "int8", np.dtype("i4")), ((float32, int8, int32), None)),
    ],
)
def test_signatures(signature, expected):
    assert types.normalize_signature(signature) == expected


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("void(flaot32)", "no type named 'flaot32'"),
        ("void(float32[3])", r"float32\[:, ::1\]"),
        ("void(none[:])", "cannot hold"),
        ("void(int32", "never closed"),
        ("float32", "invalid signature"),
        ("print('hello')", "no type named 'print'"),
        ("int32.__class__", "only type names"),
        ("UniTuple(UniTuple(int8, 60000), 60000)", "values in all"),
        ("optional(" * 500 + "int8" + ")" * 500, "nested"),
        ("int8," * 100_000, "longer than"),
        (42, "invalid signature"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_signatures_say_why(signature, message):
    with pytest.raises(TypeError, match=message):
        types.normalize_signature(signature)


def random_expression(rng, depth):
    atoms = "void f4 int8 c16 bfloat16 string 0 1 3 70 -1 10**9 99999999999 'C' 's' '\\q' () None"
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(atoms.split())
    inner = [random_expression(rng, depth - 1) for _ in range(rng.randrange(4))]
    callees = "Array CharSeq CPointer NestedArray NPDatetime Tuple UniTuple optional void f4"
    forms = [f"{rng.choice(callees.split())}({{}})"] * 4 + ["({},)", "f4[{}]", "{}[:, ::1]"]
    return rng.choice(forms).format(", ".join(inner))


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_any_text_gives_a_signature_or_a_type_error():
    rng = random.Random(0)
    accepted = 0
    for _ in range(int(os.environ.get("CUJIT_TEST_SIGNATURES", 4000))):
        text = f"void({random_expression(rng, 3)})"
        if rng.random() < 0.3:
            cut = rng.randrange(len(text))
            text = text[:cut] + rng.choice("()[]:,'*=.\0\n\ud800é") + text[cut + rng.randrange(2) :]
        try:
            arguments, _ = types.normalize_signature(text)
        except TypeError:
            continue
        assert all(isinstance(each, types.Type) for each in arguments), text
        accepted += 1
    assert accepted > 100


def test_numbas_types_are_accepted_and_compare_equal():
    numba = pytest.importorskip("numba")
    from cujit.types.numba_types import to_numba

    assert types.normalize_signature(numba.void(numba.float32[:, ::1], numba.int32)) == (
        (float32[:, ::1], int32),
        void,
    )
    for name, own in SAMPLES.items():
        if name not in ("bfloat16", "float32x4", "Literal[int64](-3)"):
            assert types.as_type(to_numba(own)) is own
    assert {numba.float32[:]: 1}[float32[:]] == 1
    assert isinstance(int8, numba.types.Integer)
    assert not isinstance(float32, numba.types.Integer)
    with pytest.raises(TypeError, match="cannot use"):
        types.as_type(numba.types.List(numba.int8))


def test_cujit_does_not_import_numba(run_python):
    script = """
        import sys, numpy, cujit.extending
        cujit.cuda.jit("void(f4[:])")(lambda a: a.fill(numpy.sqrt(a.sum())))
        print("numba" in sys.modules)
    """
    assert run_python(script).stdout == "False\n"


def test_device_names_are_documented_and_refuse_the_host():
    for stub in (cuda.grid, cuda.atomic.add, cuda.shared.array, cuda.fp16.hadd, cuda.threadIdx):
        assert stub.__doc__
    with pytest.raises(NotImplementedError, match="cuda.syncthreads can only be used inside"):
        cuda.syncthreads()

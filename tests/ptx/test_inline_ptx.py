"""`cuda.inline_ptx`: operands, results, and mistakes."""

import numpy as np
import pytest

from cujit import cuda, types
from cujit.errors import TypingError

WORDS = np.random.default_rng(1).integers(0, 2**32, (3, 256), dtype=np.uint32)


@cuda.jit(device=True)
def ptx_add(x, y):
    return cuda.inline_ptx("add.u32 %0, %0, %1;", "+r", x, "r", y)


@cuda.jit(device=True)
def ptx_lop3(x, y, z, table):
    return cuda.inline_ptx("lop3.b32 %0, %0, %1, %2, %3;", "+r", x, "r", y, "r", z, "n", table)


@pytest.mark.parametrize("options", [{}, {"opt": False}, {"debug": True}], ids=str)
def test_add(options):
    @cuda.jit(**options)
    def kernel(a, b, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = ptx_add(a[i], b[i])

    out = np.zeros(250, np.uint32)
    kernel[2, 128](WORDS[0], WORDS[1], out)
    np.testing.assert_array_equal(out, (WORDS[0] + WORDS[1])[:250])


def truth_table(table, a, b, c):
    result = np.zeros_like(a)
    for row in range(8):
        if table >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


@pytest.mark.no_cubin
def test_lop3_for_every_truth_table(on_gpu):
    @cuda.jit
    def kernel(words, out, table: cuda.Constant):
        i = cuda.grid(1)
        out[i] = ptx_lop3(words[0, i], words[1, i], words[2, i], table)

    out = np.zeros(256, np.uint32)
    for table in range(0, 256, 17 if on_gpu else 1):
        kernel[1, 256](WORDS, out, table)
        np.testing.assert_array_equal(out, truth_table(table, *WORDS), f"table {table}")


SHIFT = 3


def test_immediates_from_globals_closures_and_expressions():
    captured = -5

    @cuda.jit
    def kernel(out):
        out[0] = cuda.inline_ptx("mov.s32 %0, %1;", "=r", types.int32, "n", SHIFT)
        out[1] = cuda.inline_ptx("mov.s32 %0, %1;", "=r", types.int32, "n", captured)
        out[2] = cuda.inline_ptx("mov.s32 %0, 2*%1;", "=r", types.int32, "n", (1 << SHIFT) - 1)

    out = np.zeros(3, np.int64)
    kernel[1, 1](out)
    assert list(out) == [3, -5, 14]


def test_outputs_come_in_order_and_keep_their_types():
    @cuda.jit(device=True)
    def function(small, wide, real):
        return cuda.inline_ptx(
            "neg.s16 %1, %1; add.f64 %4, %4, 0.5; cvt.rn.f32.u64 %2, %0; not.b32 %3, %5;",
            "l", wide, "+h", small, "=f", np.float32, "=r", types.uint32, "+d", real, "r", 0,
        )  # fmt: skip

    @cuda.jit
    def kernel(out, small):
        out[0], out[1], out[2], out[3] = function(small[0], 7, 1.0)

    result = function.compile("(int8, uint64, float64)").signature.return_type
    assert result == types.Tuple([types.int8, types.float32, types.uint32, types.float64])
    out = np.zeros(4)
    kernel[1, 1](out, np.int8([100]))
    assert list(out) == [-100, 7, 2**32 - 1, 1.5]


def test_an_output_never_shares_the_register_of_an_input():
    @cuda.jit
    def kernel(out):
        x = y = out[0]
        for _ in range(out[1]):
            x = cuda.inline_ptx("mov.u32 %0, 1; add.u32 %0, %0, %1;", "=r", np.uint32, "r", x)
            y = cuda.inline_ptx("add.u32 %0, %0, 1; add.u32 %0, %0, %1;", "+r", y, "r", y)
        out[0], out[1] = x, y

    out = np.uint32([10, 3])
    kernel[1, 1](out)
    assert list(out) == [13, 87]


def test_halves_and_booleans_as_inputs():
    @cuda.jit
    def kernel(out, x):
        out[0] = cuda.inline_ptx("add.f16 %0, %0, %0;", "+h", x[0])
        out[1] = cuda.inline_ptx("add.u32 %0, %1, 4;", "=r", np.uint32, "r", x[0] > 0)

    out = np.zeros(2)
    kernel[1, 1](out, np.float16([1.25]))
    assert list(out) == [2.5, 5]


def test_arrays_are_addresses_and_stores_are_seen():
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        before = out[i, 0]
        cuda.inline_ptx(
            """.reg .f32 v<2>;  // déclaré ici, 100% local
            ld.global.nc.v2.f32 {v0, v1}, [%0];
            st.global.f32 [%1], v1; /* swapped */ st.f32 [%1 + %2], v0;""",
            "l", x[i], "l", out[i], "n", 4,
        )  # fmt: skip
        out[i, 0] += before

    x = np.arange(64, dtype=np.float32).reshape(32, 2)
    out = np.full_like(x, 100)
    kernel[1, 32](x, out)
    np.testing.assert_array_equal(out, x[:, ::-1] + [100, 0])


def test_shared_addresses_fit_in_32_bits():
    @cuda.jit
    def kernel(out):
        tile = cuda.shared.array(64, np.int32)
        i = cuda.threadIdx.x
        base = cuda.inline_ptx(
            ".reg .u64 a; cvta.to.shared.u64 a, %1; cvt.u32.u64 %0, a;", "=r", np.uint32, "l", tile
        )
        cuda.inline_ptx("st.shared.s32 [%0], %1; bar.sync 0;", "r", np.uint32(base + 4 * i), "r", i)
        out[cuda.grid(1)] = tile[63 - i]

    out = np.zeros(128, np.int32)
    kernel[2, 64](out)
    np.testing.assert_array_equal(out, np.tile(np.arange(64)[::-1], 2))


@pytest.mark.parametrize("debug", [False, True])
def test_a_carry_passes_between_calls(debug):
    @cuda.jit(device=True)
    def add_with_carry(x, y):
        return cuda.inline_ptx("addc.cc.u64 %0, %0, %1;", "+l", x, "l", y)

    @cuda.jit(debug=debug)
    def kernel(total, a, b):
        a0, a1, a2 = a[0], a[1], a[2]
        b0, b1, b2 = b[0], b[1], b[2]
        low = cuda.inline_ptx("add.cc.u64 %0, %0, %1;", "+l", a0, "l", b0)
        total[0], total[1], total[2] = low, add_with_carry(a1, b1), add_with_carry(a2, b2)

    a, b = 2**128 - 1 + (5 << 128), 1
    limbs = [np.frombuffer(n.to_bytes(24, "little"), np.uint64).copy() for n in (0, a, b)]
    kernel[1, 1](*limbs)
    assert int.from_bytes(limbs[0].tobytes(), "little") == a + b


def test_copies_keep_their_labels_and_registers_apart():
    @cuda.jit(device=True)
    def gcd(a, b):
        return cuda.inline_ptx(
            """.reg .pred done; .reg .u32 $rest;
            $again: setp.eq.u32 done, %1, 0; @done bra end;
            rem.u32 $rest, %0, %1; mov.u32 %0, %1; mov.u32 %1, $rest; bra $again;
            end:""",
            "+r", a, "+r", b,
        )[0]  # fmt: skip

    @cuda.jit
    def kernel(out, x):
        i = cuda.grid(1)
        out[i] = gcd(gcd(x[0, i], x[1, i]), x[2, i])

    x = WORDS % 1000 * np.uint32(12)
    out = np.zeros(256, np.uint32)
    kernel[1, 256](out, x)
    np.testing.assert_array_equal(out, np.gcd.reduce(x))


def test_block_indices_stay_true_in_a_large_launch():
    @cuda.jit
    def kernel(out):
        out[cuda.grid(1)] = cuda.inline_ptx("mov.u32 %0, %ctaid.x;", "=r", np.uint32)

    out = cuda.device_array(1 << 22, np.uint32)
    kernel[1 << 15, 128](out)
    np.testing.assert_array_equal(out.copy_to_host(), np.arange(1 << 22) // 128)


@pytest.mark.no_debug
def test_only_pure_instructions_are_dropped_when_unused():
    def kernel(x):
        cuda.inline_ptx("brev.b32 %0, %0;", "+r", x)
        cuda.inline_ptx("mov.u32 %0, %clock;", "=r", np.uint32)

    ptx, _ = cuda.compile_ptx(kernel, "void(uint32)", cc=(8, 0))
    assert "%clock" in ptx
    assert "brev" not in ptx


def kernel_calling(arguments):
    namespace = {"cuda": cuda, "np": np}
    source = f"def kernel(a, x, wide, real):\n    a[0] = 0\n    cuda.inline_ptx({arguments})\n"
    exec(compile(source, "<mistake>", "exec"), namespace)
    return cuda.jit(namespace["kernel"])


ARGUMENTS = (np.zeros(4, np.uint32), np.uint32(1), np.int64(1), np.float32(1))


def assert_blames_the_call(caught):
    assert [(frame.file, frame.line) for frame in caught.value.frames[:1]] == [("<mistake>", 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('"add.u32 %0, %0, 1", "+r", x', "lacks a `;`"),
        ('"{ add.u32 %0, %0, 1;", "+r", x', "has no `}`"),
        ('"ld.u32 %0, [%1;", "+r", x, "l", a', "lacks a `]`"),
        ('"add.u32 %0, %0, %1;", "+r", x', "uses %1, but 1 operand is given"),
        ('"add.u32 %0, %0, 1;", "r", x', "writes %0, which is an input"),
        ('"bar.sync 0;", "=r", np.uint32', "%0 is never written"),
        ('"add.u32 %0, %0, é;", "+r", x', "allowed only in a comment"),
        ('"/* add", "+r", x', "never closed"),
        ('"add.u32 %0, %0, 1;", "+r", wide', 'operand %0 is int64, but "r" takes a 32-bit integer'),
        ('"mov.b32 %0, %1;", "+r", x, "r", real', "operand %1 is float32"),
        ('"mov.b32 %0, %1;", "+r", x, "r", 2**32', "operand %1 is int64"),
        ('"mov.b32 %0, 0;", "=f", np.float64', '"f" takes float32'),
        ('"mov.b32 %0, 0;", "=r", x', "takes a type"),
        ('"mov.b64 %0, 0;", "+l", a', "as an input, an array"),
        ('"mov.b32 %0, %1;", "+r", x, "n", wide', "must be known while compiling"),
        ('"mov.b32 %0, 0;", "+q", x', "is not a constraint"),
        ('"mov.b32 %0, 0;", "+r"', "pairs of a constraint and an operand"),
        ("x", "the template must be a string"),
    ],
)
def test_mistakes_found_while_typing(arguments, message):
    with pytest.raises(TypingError) as caught:
        kernel_calling(arguments)[1, 1](*ARGUMENTS)
    assert message in caught.value.reason
    assert_blames_the_call(caught)


@pytest.mark.no_cubin
@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ('"addd.u32 %0, %0, 1;", "+r", x', "addd"),
        ('"add.u32 %0, %0;", "+r", x', "add.u32"),
        ('"add.u64 %0, %0, 1;", "+r", x', "add.u64"),
        ('"add.b32 %0, %0, 1;", "+r", x', "add.b32"),
        ('".reg .pred p; setp.lt.b32 p, %0, 1; @p membar.cta;", "+r", x', "setp.lt.b32"),
        ('"add.u32 %0, %0, missing;", "+r", x', "missing"),
        ('"add.u32 %0, %0,, 1;", "+r", x', "add.u32"),
        ('"lop3.b32 %0, %0, %0, %0, %1;", "+r", x, "r", x', "lop3"),
        ('"mov.u32 %0, 1; bra nowhere;", "+r", x', "nowhere"),
    ],
)
def test_mistakes_in_instructions(arguments, named):
    kernel = kernel_calling(
        arguments.replace('"add', '"membar.cta; add').replace('"lop', '"membar.cta; lop')
    )
    signature = tuple(map(types.typeof, ARGUMENTS))
    for attempt in (lambda: kernel[1, 1](*ARGUMENTS), lambda: cuda.compile_ptx(kernel, signature)):
        with pytest.raises(TypingError) as caught:
            attempt()
        assert named in caught.value.reason
        assert_blames_the_call(caught)


@pytest.mark.cpu
@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ('"redux.sync.add.u32 %0, %0, -1;", "+r", x', "`redux.sync.add.u32`"),
        ('"mov.u32 %0, %clock;", "+r", x', "`%clock`"),
        ('"bar.sync 1, 32;"', "`bar.sync`"),
        ('".local .u32 word;"', "`.local .u32 word;`"),
    ],
)
def test_the_cpu_names_what_it_cannot_run(arguments, named):
    with pytest.raises(TypingError, match="the CPU cannot") as caught:
        kernel_calling(arguments)[1, 1](*ARGUMENTS)
    assert named in caught.value.reason
    assert_blames_the_call(caught)

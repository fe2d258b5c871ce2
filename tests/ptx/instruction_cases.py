"""Every instruction that the CPU target translates, with random and edge inputs.

Run this file on a GPU to record gpu_results.txt, a digest of each instruction's output there.
"""

import hashlib
import itertools
import re
from pathlib import Path

import numpy as np

from cujit import cuda

RECORD = Path(__file__).with_name("gpu_results.txt")
COUNT = 4096
INTEGERS = "u16 u32 u64 s16 s32 s64"
NARROW = "f16 bf16 f16x2 bf16x2"
MODES = "rn rz rm rp"
# Exponent and fraction bits.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def width(kind):
    """Return the bits of a register that holds this type."""
    if kind.endswith("x2") or kind == "count":
        return 32
    return 1 if kind == "pred" else max(16, int(re.search(r"\d+", kind)[0]))


def random_bits(seed):
    """Unlike NumPy's generators, this is certain never to change."""
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(8 * COUNT), "<u8").copy()


def float_inputs(kind, bits):
    exponent, fraction = FLOATS[kind]
    sign, unit = 1 << exponent + fraction, 1 << fraction
    infinity, one = sign - unit, (1 << exponent - 1) * unit - unit
    sizes = [0, 1, unit - 1, unit, one - unit, one - 1, one, one + 1, one + unit + unit // 4]
    sizes += [infinity - 1, infinity, infinity + unit // 2]
    sizes += [one + n * unit - below for n in (7, 15, 31, 32, 63, 64) for below in (0, 1)]
    edges = [size | s for size in sizes if size <= infinity + unit // 2 for s in (0, sign)]
    # Most have exponents near 0, so that sums cancel and conversions stay in range. Short
    # fractions make ties.
    near = (bits & (sign | unit - 1)) | (one - 4 * unit + (bits >> 56) % 16 * unit)
    short = near & ~np.uint64((unit >> fraction // 2) - 1)
    return edges, np.choose(np.arange(COUNT) % 4, [bits & (2 * sign - 1), near, near, short])


def integer_inputs(kind, bits):
    if kind == "count":
        edges = [0, 1, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 2**31, 2**32 - 1]
        return edges, bits % 70
    powers = [1 << n for n in (7, 8, 15, 16, 23, 24, 31, 32, 53, 63) if n < width(kind)]
    edges = [0, 1, 2, -1, -2, *(power + step for power in powers for step in (-1, 0, 1))]
    shortened = bits >> (bits >> 58)
    mixed = np.choose(np.arange(COUNT) % 4, [bits, bits, shortened, ~shortened])
    return [edge % 2**64 for edge in edges], mixed


def inputs(kind, position):
    """Return operand number `position`. Each pair of edge values meets in operands 0 and 1."""
    if kind.endswith("x2"):
        return inputs(kind[:-2], position) | inputs(kind[:-2], position)[::-1] << 16
    bits = random_bits(f"{kind} {position}")
    if kind == "pred":
        return bits & 1
    edges, values = (float_inputs if kind in FLOATS else integer_inputs)(kind, bits)
    rows = np.arange(len(edges) ** 2)
    picks = [rows, rows // len(edges), bits[rows], bits[rows] >> 32][position] % len(edges)
    values[rows] = np.array(edges, np.uint64)[picks]
    return values


def each(pattern, *choices):
    """Fill in a pattern with each combination of words, where `-` is no word."""
    for words in itertools.product(*(choice.split() for choice in choices)):
        yield re.sub(r"\.-", "", pattern.format(*words))


def carry_cases():
    for first, second in itertools.product(["add", "sub"], ["addc", "subc"]):
        chain = f"{first}.cc.{{0}} d, a, b; {second}.cc.{{0}} a, c, b; addc.{{0}} d, d, a"
        yield from each(chain + " : {0} {0} {0} {0}", "u32 s32 u64 s64")
    chain = "mad.{1}.cc.{0} d, a, b, c; madc.{2}.cc.{0} c, a, b, c; madc.hi.{0} d, c, a, d"
    yield from each(chain + " : {0} {0} {0} {0}", "u32 s32 u64 s64", "lo hi", "lo hi")


def integer_cases():
    yield from each("{0}.{1} : {1} {1} {1}", "add sub min max div rem mul.lo mul.hi", INTEGERS)
    yield from each("{0}.s32 : s32 s32 s32", "add.sat sub.sat min.relu max.relu")
    yield from each("{0}.{1} : {1} {1} {1} {1}", "mad.lo mad.hi sad", INTEGERS)
    yield from each("{0}.s32 : s32 s32 s32 s32", "mad.hi.sat mad24.hi.sat")
    for narrow, wide in [("16", "32"), ("32", "64")]:
        yield from each(f"mul.wide.{{0}}{narrow} : u{wide} u{narrow} u{narrow}", "u s")
        yield from each(f"mad.wide.{{0}}{narrow} : u{wide} u{narrow} u{narrow} u{wide}", "u s")
    yield from each("mul24.{0}.{1} : {1} {1} {1}", "lo hi", "u32 s32")
    yield from each("mad24.{0}.{1} : {1} {1} {1} {1}", "lo hi", "u32 s32")
    yield from each("{0}.{1} : {1} {1}", "abs neg", "s16 s32 s64")
    yield from each("{0}.{1}.{2} : u32 u32 u32 u32", "dp4a dp2a.lo dp2a.hi", "u32 s32", "u32 s32")
    yield from carry_cases()


def bit_cases():
    yield from each("{0}.{1} : {1} {1} {1}", "and or xor", "pred b16 b32 b64")
    yield from each("not.{0} : {0} {0}", "pred b16 b32 b64")
    yield from each("cnot.{0} : {0} {0}", "b16 b32 b64")
    tables = "0 1 0x80 0x96 0xE8 0xCA 255 (0xF0&0xCC)^(~0xAA&255)"
    yield from each("lop3.b32 d, a, b, c, {0} : b32 b32 b32 b32", tables)
    yield from each("shl.{0} : {0} {0} count", "b16 b32 b64")
    yield from each("shr.{0} : {0} {0} count", f"b16 b32 b64 {INTEGERS}")
    yield from each("shf.{0}.{1}.b32 : b32 b32 b32 count", "l r", "wrap clamp")
    yield from each("{0}.{1} : u32 {1}", "popc clz", "b32 b64")
    yield from each("brev.{0} : {0} {0}", "b32 b64")
    yield from each("bfind.{0}.{1} : u32 {1}", "- shiftamt", "u32 u64 s32 s64")
    yield from each("bfe.{0} : {0} {0} count count", "u32 u64 s32 s64")
    yield from each("bfi.{0} : {0} {0} {0} count count", "b32 b64")
    yield from each("szext.{0}.{1} : {1} {1} count", "wrap clamp", "u32 s32")
    yield from each("bmsk.{0}.b32 : b32 count count", "wrap clamp")
    yield from each("prmt.b32.{0} : b32 b32 b32 b32", "- f4e b4e rc8 ecl ecr rc16")


def comparison_cases():
    ordered, unordered = "eq ne lt le gt ge", "equ neu ltu leu gtu geu num nan"
    yield from each("setp.{0}.{1} : pred {1} {1}", ordered, INTEGERS)
    yield from each("setp.{0}.u32 : pred u32 u32", "lo ls hi hs")
    yield from each("setp.{0}.{1} : pred {1} {1}", f"{ordered} {unordered}", "f16 bf16 f32 f64")
    yield from each("setp.{0}.ftz.f32 : pred f32 f32", "eq lt geu")
    yield from each("setp.lt.{0}.s32 d, a, b, {1} : pred s32 s32 pred", "and or xor", "c !c")
    yield from each("setp.lt.{0}.f32 c|d, a, b, c : pred f32 f32 pred", "and or xor")
    yield from each("set.le.{0}.{1} : {0} {1} {1}", "u32 s32 f32", "u16 s32 u64 f32 f64")
    yield "set.gt.or.u32.f32 : u32 f32 f32 pred"
    yield from each("selp.{0} : {0} {0} {0} pred", "b16 u32 s64 f32 f64")
    yield from each("slct.{0}.{1} : {0} {0} {0} {1}", "b16 u32 f64", "s32 f32")
    yield "slct.ftz.u32.f32 : u32 u32 u32 f32"
    classes = "finite infinite number notanumber normal subnormal"
    yield from each("testp.{0}.{1} : pred {1}", classes, "f32 f64")
    yield from each("mov.u32 d, a; @{0} add.u32 d, d, b : u32 u32 u32 pred", "c !c")


def float_cases():
    for operations, count in [("add sub mul div", 2), ("fma mad", 3), ("rcp sqrt", 1)]:
        kinds = " {2}" * (count + 1)
        yield from each("{0}.{1}.{2} :" + kinds, operations, MODES, "f32 f64")
        yield from each("{0}.{1}.ftz.{2} :" + kinds, operations, MODES, "f32")
    yield from each("{0}.{1}.f32 : f32 f32 f32", "add sub mul", "- sat rz.ftz.sat")
    yield "fma.rn.sat.f32 : f32 f32 f32 f32"
    yield from each("{0}.{1} : {1} {1} {1}", "add sub mul", NARROW)
    yield from each("{0}.{1}.{2} : {2} {2} {2}", "add mul", "ftz sat", "f16 f16x2")
    yield from each("fma.rn.{0}.{1} : {1} {1} {1} {1}", "- relu", NARROW)
    yield from each("{0}.{1} : {1} {1}", "abs neg", f"f32 f64 {NARROW}")
    yield from each("{0}.ftz.f32 : f32 f32", "abs neg")
    yield from each("{0}.{1} : {1} {1} {1}", "min max", f"f32 f64 {NARROW}")
    yield from each("{0}.{1}.{2} : {2} {2} {2}", "min max", "ftz NaN", "f16 f32")
    yield from each("copysign.{0} : {0} {0} {0}", "f32 f64")


def conversion_cases():
    integers, whole = f"u8 s8 {INTEGERS}", "rni rzi rmi rpi"
    yield from each("cvt.{0}.{1} : {0} {1}", integers, integers)
    for to, source in itertools.product(integers.split(), repeat=2):
        wanted, given = (
            np.iinfo(f"{k[0].replace('s', 'i')}{int(k[1:]) // 8}") for k in (to, source)
        )
        if wanted.min > given.min or wanted.max < given.max:
            yield f"cvt.sat.{to}.{source} : {to} {source}"
    yield from each("cvt.{0}.{1}.{2} : {1} {2}", whole, integers, "f16 f32 f64")
    yield from each("cvt.{0}.ftz.s32.f32 : s32 f32", whole)
    yield from each("cvt.{0}.{1}.{2} : {1} {2}", MODES, "f16 f32 f64", "s8 u16 s32 u32 s64 u64")
    yield from each("cvt.{0}.{1}.{1} : {1} {1}", whole, "f16 f32 f64")
    yield from each("cvt.{0}.{1}.{2} : {1} {2}", MODES, "f16 bf16", "f32 f64")
    yield from each("cvt.{0}.{1}.f32.f64 : f32 f64", MODES, "- ftz sat")
    yield from each("cvt.{0}.{1} : {0} {1}", "f32 f64", "f16 bf16")
    yield from each("cvt.{0}.{1}.f32 : {1} f32", "- ftz sat", "f32 f64")
    yield from each("cvt.{0}.{1}.{2}.f32 : {2} f32 f32", "rn rz", "- relu", "f16x2 bf16x2")
    yield from each("cvt.rn.relu.{0}.f32 : {0} f32", "f16 bf16")


def move_cases():
    yield from each("mov.{0} : {0} {0}", "pred b16 u32 s64 f32 f64")
    yield from each("mov.u32 d, {0} : u32", "-7 0x1F 017 0b101 4U 1<<4|3 -7/2 -8>>1 !0 WARP_SZ")
    yield from each("mov.f32 d, {0} : f32", "0f3FC00000 0.1 -1.5e-3 0d3FB999999999999A")
    yield from each("mov.f64 d, {0} : f64", "0d3FB999999999999A -0.1 1e300")
    yield "mov.b64 d, {a, b} : b64 b32 b32"
    yield "mov.b32 d, {a, b} : b32 b16 b16"
    yield "mov.b64 d, {a, b, c, e} : b64 b16 b16 b16 b16"
    yield "mov.b64 {_, d}, a : b32 b64"
    yield "mov.b64 {_, _, d, _}, a : b16 b64"
    loop = "mov.u32 d, 0; and.b32 a, a, 15; bra T; L: mad.lo.u32 d, d, 3, a; sub.u32 a, a, 1; "
    yield loop + "T: setp.ne.u32 b, a, 0; @b bra L : u32 u32 pred"


def memory_cases():
    """`m` is the address of 32 bytes that the thread has to itself."""
    fill = "st.v2.b64 [m], {{a, b}}; "
    for kind in f"u8 s8 b16 f32 f64 {INTEGERS}".split():
        register = "b64" if kind[0] != "f" else kind
        yield from each(fill + f"ld.{kind} d, [m+8] : {register} b64 b64")
        yield from each(fill + f"st.{kind} [m], c; ld.b64 d, [m] : b64 b64 b64 {register}")
    orders = "global global.cg volatile relaxed.gpu acquire.sys"
    yield from each(fill + "ld.{0}.u32 d, [m+4] : u32 b64 b64", orders)
    yield from each(fill + "ld.v4.u32 {{c, d, e, c}}, [m] : u32 b64 b64 u32 u32")
    for operation in [
        *each("{0}.{1}", "add", "u32 s32 u64 f64"),
        *each("{0}.{1}", "min max", "u32 s32 u64 s64"),
        *each("{0}.u32", "inc dec"),
        *each("{0}.{1}", "and or xor exch cas", "b32 b64"),
    ]:
        kind, operands = operation[-3:], "c, b" if "cas" in operation else "b"
        text = f"st.{kind} [m], a; atom.{operation} a, [m], {operands}; ld.{kind} d, [m]"
        yield f"{text} : {kind} {kind} {kind} {kind}"
    yield "st.u32 [m], a; red.global.add.u32 [m], b; membar.gl; ld.u32 d, [m] : u32 u32 u32"


def thread_cases():
    registers = "tid.x tid.y ctaid.x ntid.x ntid.z nctaid.x laneid dynamic_smem_size"
    yield from each("mov.u32 d, %%{0} : u32", registers)
    yield from each("mov.u32 d, %%lanemask_{0} : u32", "eq lt le gt ge")
    modes, limits = "up down bfly idx", "0 31 0x181f 0x1800 0x100f 7 c"
    yield from each("shfl.sync.{0}.b32 d, a, b, {1}, -1 : b32 b32 count b32", modes, limits)
    yield from each("shfl.sync.{0}.b32 a|d, a, b, 0x1807, -1 : pred b32 count", modes)
    rarely = "setp.lt.u32 b, a, 68; bar.warp.sync -1; vote.sync."
    yield from each(rarely + "{0}.pred d, {1}, -1 : pred count pred", "all any uni", "b !b")
    yield "vote.sync.ballot.b32 d, a, -1 : b32 pred"
    yield from each("match.{0}.sync.{1} d, a, -1 : b32 {1}", "any all", "b32 b64")
    yield "bar.sync 0; activemask.b32 d : b32"


FAMILIES = {
    cases.__name__.removesuffix("_cases"): list(cases())
    for cases in [
        integer_cases, bit_cases, comparison_cases, float_cases, conversion_cases, move_cases,
        memory_cases, thread_cases,
    ]
}  # fmt: skip


def template(case):
    """A case is an instruction, a colon, and the types of its result d and operands a, b, c, e."""
    text, _, kinds = case.rpartition(" : ")
    result, *operands = kinds.split()
    names = "dabce"[: 1 + len(operands)]
    lines = [".reg .b64 m; mov.b64 m, %5;"]
    for number, (name, kind) in enumerate(zip(names, [result, *operands])):
        bits = width(kind)
        lines.append(f".reg .{'pred' if bits == 1 else f'b{bits}'} {name};")
        if number:
            read = f"setp.ne.u64 {name}, %{number}, 0;"
            lines.append(read if bits == 1 else f"cvt.u{bits}.u64 {name}, %{number};")
    lines.append(f"{text};" if " " in text else f"{text} {', '.join(names)};")
    bits = width(result)
    lines.append("selp.u64 %0, 1, 0, d;" if bits == 1 else f"cvt.u64.u{bits} %0, d;")
    return "\n".join(lines)


def operands_of(case):
    kinds = case.rpartition(" : ")[2].split()[1:]
    return [inputs(kind, position) for position, kind in enumerate((kinds + ["pred"] * 4)[:4])]


def run_batch(cases):
    lines = ["def kernel(out, x, scratch):", "    i = cuda.grid(1)", "    m = scratch[i]"]
    for row, case in enumerate(cases):
        operands = ", ".join(f"'l', x[{row}, {position}, i]" for position in range(4))
        call = f"cuda.inline_ptx({template(case)!r}, '=l', np.uint64, {operands}, 'l', m)"
        lines.append(f"    out[{row}, i] = {call}")
    namespace = {"cuda": cuda, "np": np}
    exec("\n".join(lines), namespace)
    out = np.zeros((len(cases), COUNT), np.uint64)
    x = np.array([operands_of(case) for case in cases])
    cuda.jit(namespace["kernel"])[COUNT // 64, 64](out, x, np.zeros((COUNT, 4), np.uint64))
    return out


def run(cases):
    """Return each case's output bits, on the device that the tests use."""
    batches = [run_batch(cases[start : start + 32]) for start in range(0, len(cases), 32)]
    return dict(zip(cases, np.concatenate(batches)))


def comparable(case, output):
    """A float64 NaN carries a payload, which no two processors need agree on."""
    if case.rpartition(" : ")[2].startswith("f64"):
        return np.where(np.isnan(output.view(np.float64)), np.uint64(2**63 - 1), output)
    return output


def digest(case, output):
    return hashlib.sha256(comparable(case, output).astype("<u8").tobytes()).hexdigest()[:12]


def recorded():
    rows = (line.split(" ", 1) for line in RECORD.read_text().splitlines() if line[0] != "#")
    return {case: value for value, case in rows}


if __name__ == "__main__":
    device = cuda.get_current_device()
    assert device.compute_capability >= (9, 0), "some of the instructions need such a GPU"
    outputs = run([case for cases in FAMILIES.values() for case in cases])
    rows = [f"{digest(case, output)} {case}\n" for case, output in outputs.items()]
    RECORD.write_text(f"# Recorded by instruction_cases.py on an {device.name}.\n" + "".join(rows))

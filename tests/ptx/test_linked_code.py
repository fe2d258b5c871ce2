"""`declare_device` and `link=`. Without a GPU, binaries are linked but not run."""

import ctypes
import gc
import io
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from nvcc_tools import architecture, needs_nvcc, nvcc

from cujit import cuda, types
from cujit.errors import KernelRuntimeError, LinkerError, NvrtcError, TypingError

pytestmark = pytest.mark.no_cubin

TRIPLE = 'extern "C" __device__ int triple(int* result, int x) { *result = 3 * x; return 0; }'
TRIPLE_PTX = """
.version 7.0
.target sm_70
.address_size 64
// Écrit à la main.
.visible .func (.param .b32 result) triple(.param .b32 x) {
  .reg .b32 r;
  ld.param.b32 r, [x];
  mul.lo.s32 r, r, 3;
  st.param.b32 [result], r;
  ret;
}
"""


@pytest.fixture
def check(on_gpu):
    """Check what a kernel leaves in its first argument."""

    def check(kernel, expected, *others, is_source=True):
        out = np.zeros_like(expected)
        compiled = kernel.compile(tuple(map(types.typeof, (out, *others))))
        assert f".text.{compiled.entry_name}\0".encode() in compiled.cubin()
        if on_gpu or is_source:
            kernel[1, len(out)](out, *others)
            np.testing.assert_array_equal(out, expected)

    return check


def tripling(triple, **options):
    @cuda.jit(**options)
    def kernel(out):
        i = cuda.grid(1)
        out[i] = triple(i)

    return kernel


TRIPLED = 3 * np.arange(32, dtype=np.int32)


@pytest.mark.parametrize("options", [{}, {"lto": False}, {"debug": True}], ids=str)
def test_cuda_source(check, options):
    triple = cuda.declare_device("triple", "int32(int32)")
    check(tripling(triple, link=[cuda.CUSource(TRIPLE)], **options), TRIPLED)


@pytest.mark.no_debug
def test_link_time_optimisation_inlines_the_function():
    triple = cuda.declare_device("triple", "int32(int32)", link=cuda.CUSource(TRIPLE))
    cubins = [tripling(triple, lto=lto).compile("(int32[::1],)").cubin() for lto in (False, True)]
    assert [b".text.triple" in cubin for cubin in cubins] == [True, False]
    ptx = tripling(triple).inspect_lto_ptx("(int32[::1],)")
    assert "st.global" in ptx
    assert "call" not in ptx


@pytest.mark.parametrize("lto", [False, True])
@pytest.mark.parametrize("option", ["lineinfo", "debug"])
def test_linked_source_joins_a_kernel_with_line_tables(check, option, lto):
    triple = cuda.declare_device("triple", "int32(int32)", link=cuda.CUSource(TRIPLE))
    check(tripling(triple, lto=lto, **{option: True}), TRIPLED)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("debug", [False, True])
def test_source_with_other_line_endings(check, tmp_path, newline, debug):
    path = tmp_path / 'déjà "vu"\n.cu'
    path.write_text("// Déjà.\n" + TRIPLE, encoding="utf-8-sig", newline=newline)
    triple = cuda.declare_device("triple", "int32(int32)", link=path)
    check(tripling(triple, debug=debug, opt=not debug), TRIPLED)


def test_ptx_as_windows_saves_it(check, tmp_path):
    path = tmp_path / "déjà vu.ptx"
    path.write_text(TRIPLE_PTX + "\0", encoding="utf-8-sig", newline="\r\n")
    check(tripling(cuda.declare_device("triple", "int32(int32)", link=path, abi="c")), TRIPLED)


@needs_nvcc
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("triple.cubin", "-rdc=true -cubin"),
        ("triple.fatbin", "-rdc=true -fatbin"),
        ("triple.o", "-dc"),
        ("triple.a", "-rdc=true -lib"),
    ],
)
def test_binaries(check, tmp_path, name, flags):
    path = nvcc(TRIPLE, tmp_path / name, *flags.split())
    kernel = tripling(cuda.declare_device("triple", "int32(int32)"), link=[str(path)])
    check(kernel, TRIPLED, is_source=False)


@pytest.mark.parametrize("abi", ["c", "numba"])
@pytest.mark.parametrize(("output", "wrap"), [("ptx", cuda.PTXSource), ("ltoir", cuda.LTOIR)])
def test_what_compile_gives_can_be_linked(check, abi, output, wrap):
    def weigh(row, scale, negate):
        return -scale * row[1] if negate else scale * row[1], row.size

    arguments = (types.float64[:], types.float32, types.boolean)
    code, result = cuda.compile(
        weigh, arguments, debug=False, abi=abi, output=output, abi_info={"abi_name": "w"}
    )
    weighed = cuda.declare_device("w", result(*arguments), link=wrap(code), abi=abi)

    @cuda.jit
    def kernel(out, table):
        i = cuda.grid(1)
        value, size = weighed(table[:, i], 2, i == 1)
        out[i] = value + size

    check(kernel, np.array([9.0, -5, 13]), np.arange(9.0).reshape(3, 3), is_source=output == "ptx")


def test_arrays_cross_in_numbas_layout(check):
    source = """extern "C" __device__ long describe(
        void*, void*, long size, long itemsize, short* data, long extent, long stride) {
      return 1000 * size + 100 * itemsize + 10 * stride + data[0];
    }"""
    describe = cuda.declare_device("describe", "int64(int16[:])", cuda.CUSource(source), abi="c")

    @cuda.jit
    def kernel(out, x):
        out[0] = describe(x[1::2])

    check(kernel, np.array([3241]), np.arange(6, dtype=np.int16))


def test_cffi_pointers(check):
    ffi = pytest.importorskip("cffi").FFI()
    source = cuda.CUSource('extern "C" __device__ void mark(int* p) { *p = 7; }')
    mark = cuda.declare_device("mark", types.void(types.CPointer(types.int32)), source, abi="c")

    @cuda.jit
    def kernel(out):
        mark(ffi.from_buffer(out[cuda.grid(1) :]))

    check(kernel, np.full(4, 7, np.int32))
    with pytest.raises(TypingError, match="needs a contiguous array"):
        kernel.compile("(int32[:],)")


def test_a_device_function_brings_its_link_option_once(check):
    triple = cuda.declare_device("triple", "int32(int32)")

    @cuda.jit(device=True, link=[cuda.CUSource(io.StringIO(TRIPLE))])
    def wrapper(x):
        return triple(x)

    check(tripling(wrapper), TRIPLED)
    check(tripling(wrapper, link=[cuda.CUSource(TRIPLE)]), TRIPLED)


def test_a_changed_header_is_not_hidden_by_the_cache(check, tmp_path):
    source = tmp_path / "scaled.cu"
    source.write_text('#include "factor.h"\n' + TRIPLE.replace("3 *", "FACTOR *"))
    cubins = set()
    for factor in (3, 6):
        (tmp_path / "factor.h").write_text(f"#define FACTOR {factor}\n")
        kernel = tripling(cuda.declare_device("triple", "int32(int32)", link=source))
        check(kernel, TRIPLED // 3 * factor)
        cubins.add(kernel.compile("(int32[::1],)").cubin())
    assert len(cubins) == 2


def test_compile_all_lists_the_linked_code():
    other = cuda.PTXSource(TRIPLE_PTX.replace("triple", "other"))
    triple = cuda.declare_device("triple", "int32(int32)", link=[cuda.CUSource(TRIPLE), other])
    codes, result = cuda.compile_all(lambda x: triple(x), "(int32,)", output="ptx", abi="numba")
    assert result == types.int32
    assert ".extern .func" in codes[0]
    assert f".target sm_{architecture()}" in codes[1].code.decode()
    assert codes[2:] == [other]
    if core := sys.modules.get("cuda.core"):
        assert isinstance(codes[1], core.ObjectCode)


def link_error(link, error=LinkerError):
    triple = cuda.declare_device("triple", "int32(int32)")
    with pytest.raises(error) as caught:
        tripling(triple, link=link).compile("(int32[::1],)").cubin()
    return str(caught.value)


def test_errors_name_their_cause():
    assert "triple" in link_error([])
    mangled = link_error([cuda.CUSource(TRIPLE.replace('extern "C"', ""))])
    assert 'extern "C"' in mangled and "upgrade" not in mangled
    assert "missing.a not found" in link_error(["missing.a"])
    assert "extension .cuh" in link_error(["header.cuh"])
    assert "Expected path" in link_error([TRIPLE.encode()], TypeError)
    assert "bad.cu(2)" in link_error([cuda.CUSource("\nnonsense;", "bad.cu")], NvrtcError)
    assert "line 9" in link_error([cuda.PTXSource(TRIPLE_PTX.replace("mul.lo", "mull"))])
    cubin = cuda.jit(lambda: None).compile(()).cubin()
    assert "half is truncated" in link_error([cuda.Cubin(cubin[: len(cubin) // 2], "half")])


def test_compiler_warnings_are_passed_on():
    link = [cuda.CUSource(TRIPLE.replace("return", "int idle; return"))]
    with pytest.warns(UserWarning, match="never referenced"):
        tripling(cuda.declare_device("triple", "int32(int32)"), link=link).compile(
            "(i4[:],)"
        ).cubin()


def test_declarations_are_checked():
    with pytest.raises(TypeError, match="Return type"):
        cuda.declare_device("f", "(int32,)")
    with pytest.raises(ValueError, match="cannot name a function"):
        cuda.declare_device('f"(', "void()")
    one, other = (cuda.declare_device("f", sig) for sig in ("void(int32)", "void(float32)"))
    with pytest.raises(TypeError, match="declared both"):
        cuda.compile_ptx(lambda: one(1) or other(1), ())


def test_an_eager_signature_reports_mistakes_in_cuda_source(tmp_path):
    (path := tmp_path / "bad.cu").write_text("nonsense;")
    with pytest.raises(NvrtcError, match=rf"{path}\(1\)"):
        cuda.jit("void()", link=[path])(lambda: None)


def test_calls_tables_loops_and_local_arrays(check):
    helper = 'extern "C" __device__ void count(int* bins, signed char i) { ++bins[-i % 3]; }'
    source = """extern "C" __device__ void count(int*, signed char);
    __constant__ float weights[4] = {1, 2.5f, -4};
    __device__ double offset = 0.5;
    __device__ double* pointer = &offset;
    __device__ __noinline__ double2 pair(double a, bool b) { return {a, b ? a : *pointer}; }
    extern "C" __device__ double score(signed char last) {
      int bins[3] = {};
      for (int i = 0; i > last; --i)
        count(bins, i);
      return bins[-last % 3] * weights[-last % 4] + pair(last, last & 1).y;
    }"""
    link = [cuda.CUSource(source), cuda.CUSource(helper)]
    score = cuda.declare_device("score", "float64(int8)", link, abi="c")

    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        out[i] = score(-i)

    check(kernel, np.array([i // 3 * [1, 2.5, -4, 0][i % 4] + [0.5, -i][i % 2] for i in range(40)]))


@pytest.mark.cpu
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('printf("%d", x); return x;', "no linked CUDA C.. or PTX defines vprintf"),
        ("__shared__ volatile int s; s = x; return s;", "shared variable"),
        ("return x < 2 ? x : triple(x - 1) + triple(x - 2);", "triple is recursive"),
        ("return clock();", r"(?s)%clock.*triple\(i\)"),
    ],
)
def test_the_cpu_says_what_it_cannot_run(body, reason):
    source = cuda.CUSource(f'extern "C" __device__ int triple(int x) {{ {body} }}')
    with pytest.raises(TypingError, match=reason):
        tripling(cuda.declare_device("triple", "int32(int32)", source, abi="c"))[1, 1](np.zeros(1))


@pytest.mark.cpu
def test_the_cpu_checks_the_declaration_and_runs_no_callbacks():
    wide = cuda.declare_device("triple", "int32(int64)", cuda.PTXSource(TRIPLE_PTX), abi="c")
    hooked = cuda.declare_device("triple", "int32(int32)", cuda.CUSource(TRIPLE, None, print))
    for triple, reason in ((wide, "does not match"), (hooked, "setup callback")):
        with pytest.raises(TypingError, match=reason):
            tripling(triple)[1, 1](np.zeros(1))


def test_a_failing_status_is_raised():
    source = cuda.CUSource(TRIPLE.replace("return 0", "return 5"))
    with pytest.raises(KernelRuntimeError, match=r"triple\(\) returned the status 5"):
        tripling(cuda.declare_device("triple", "int32(int32)", source))[1, 1](np.zeros(1))


def test_linked_state_lasts_across_launch_shapes():
    source = '__device__ int count; extern "C" __device__ int next() { return ++count; }'
    following = cuda.declare_device("next", "int32()", cuda.CUSource(source), abi="c")

    @cuda.jit
    def kernel(out):
        out[out.size - 1] = following()

    for size in range(1, 5):
        out = np.zeros(size)
        kernel[1, 1](out)
        assert out[-1] == size


@pytest.mark.gpu
def test_callbacks_surround_the_life_of_the_module():
    events = []
    source = cuda.CUSource(TRIPLE, None, events.append, events.append)
    kernel = tripling(cuda.declare_device("triple", "int32(int32)", source))
    for size in (1, 2):
        kernel[1, 1](np.zeros(size))
    assert len(events) == 1
    assert events[0].handle != 0
    cuda.current_context().reset()
    assert events == [events[0]] * 2
    kernel[1, 1](np.zeros(1))
    del kernel
    gc.collect()
    cuda.synchronize()
    assert events[2:] == [events[2]] * 2


@pytest.mark.gpu
def test_a_setup_callback_sets_globals_once_for_all_threads():
    driver = ctypes.CDLL("libcuda.so.1")
    handles = []

    def set_answer(module):
        handles.append(module.handle)
        address = ctypes.c_uint64()
        library = ctypes.c_void_p(module.handle)
        assert driver.cuLibraryGetGlobal(ctypes.byref(address), None, library, b"answer") == 0
        assert driver.cuMemsetD32_v2(address, 42, ctypes.c_size_t(1)) == 0

    text = '__device__ int answer; extern "C" __device__ int get(int) { return answer; }'
    source = cuda.CUSource(text, setup_callback=set_answer)
    kernel = tripling(cuda.declare_device("get", "int32(int32)", source, abi="c"))
    outputs = np.zeros((4, 1))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(kernel[1, 1], outputs))
    assert len(handles) == 1
    np.testing.assert_array_equal(outputs, 42)


@pytest.mark.gpu
def test_linked_code_can_synchronise_the_grid():
    source = """#include <cooperative_groups.h>
    extern "C" __device__ void meet() { cooperative_groups::this_grid().sync(); }"""
    meet = cuda.declare_device("meet", "void()", cuda.CUSource(source), True, "c")

    @cuda.jit
    def kernel(out, x):
        i = cuda.grid(1)
        x[i] = i
        meet()
        out[i] = x[x.size - 1 - i]

    out = np.zeros(256)
    kernel[8, 32](out, np.zeros(256))
    np.testing.assert_array_equal(out, np.arange(256)[::-1])

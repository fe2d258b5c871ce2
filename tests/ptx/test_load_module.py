"""`cuda.load_module`. Reading and checking need no GPU; launching does."""

import numpy as np
import pytest
from nvcc_tools import needs_nvcc, nvcc

from cujit import cuda
from cujit.cuda.foreign.modules import pack
from cujit.cuda.foreign.ptx_text import Parameter
from cujit.errors import CudaSupportError, LinkerError

PTX = """\
// Two kernels that share a "global". Not an entry: .entry ghost() {
.version 7.0
.target sm_70
.address_size 64
.global .f32 remembered;

.visible .entry remember(.param .f32 value) {
  .reg .f32 v;
  ld.param.f32 v, [value];
  st.global.f32 [remembered], v;
  ret;
}

.visible .entry scale(
  .param .u64 .ptr .global .align 4 data, /* in place, */
  .param .u32 count
) .maxntid 256, 1, 1 {
  .reg .b32 i, n;
  .reg .b64 p;
  .reg .f32 x, y;
  .reg .pred past;
  mov.u32 i, %tid.x;
  ld.param.u32 n, [count];
  setp.ge.u32 past, i, n;
  @past ret;
  ld.param.u64 p, [data];
  mad.wide.u32 p, i, 4, p;
  ld.global.f32 x, [p];
  ld.global.f32 y, [remembered];
  mul.f32 x, x, y;
  st.global.f32 [p], x;
  ret;
}
"""
QUOTED = ['"' + line.replace('"', '\\"') + '\\n"' for line in PTX.splitlines()]
HEADER = (
    '#include "other.h"\n/* Don\'t edit. */\nstatic const char* code =\n'
    + "\n".join(QUOTED)
    + ";\n"
)
SOURCES = {
    "ptx": PTX,
    "strings": HEADER,
    "macro": "#define CODE " + " \\\n".join(QUOTED) + "\n",
    "one string": "char c = '\"'; const char code[] = \"" + "".join(q[1:-1] for q in QUOTED) + '";',
    "raw string": f'auto code = R"ptx({PTX})ptx";',
    "bytes": f"unsigned char code[] = {{\n{', '.join(map(hex, PTX.encode()))}, 0\n}};",
}
SAVED_AS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "nul": lambda text: text.encode() + b"\0",
    "accents": lambda text: ("// Généré\n" + text.replace("in place", "sur place é")).encode(),
    "latin-1": lambda text: text.replace("in place", "à sa place").encode("latin-1"),
}


def assert_works(module, on_gpu):
    assert sorted(module) == ["remember", "scale"]
    assert [[size for size, _ in module[name].parameters] for name in sorted(module)] == [
        [4],
        [8, 4],
    ]
    if on_gpu:
        x = np.arange(8, dtype=np.float32)
        module.remember[1, 1](2.5)
        module.scale[1, 32](x, 7)
        np.testing.assert_array_equal(x, [*(2.5 * np.arange(7)), 7])


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("form", SOURCES)
def test_files(form, saved_as, tmp_path, on_gpu):
    path = tmp_path / "mes noyaux é.h"
    path.write_bytes(SAVED_AS[saved_as](SOURCES[form]))
    assert_works(cuda.load_module(path), on_gpu)


def test_text_bytes_and_path_names(tmp_path, on_gpu):
    path = tmp_path / "code.ptx"
    path.write_text(PTX)
    for source in (PTX, "\ufeff" + HEADER, PTX.encode(), str(path)):
        assert_works(cuda.load_module(source), on_gpu)


@pytest.mark.parametrize(("form", "line"), [("ptx", 27), ("strings", 30), ("raw string", 27)])
def test_a_truncated_file_gives_the_assemblers_message_and_line(form, line, tmp_path):
    path = tmp_path / "cut"
    path.write_text(SOURCES[form].partition("4, p;")[0])
    with pytest.raises(LinkerError, match=rf"cut, line (?:{line}|{line + 1});.*syntax error"):
        cuda.load_module(path)


OLD_PTX = """.version 1.4
.target sm_10, map_f64_to_f32
.entry number(.param .u64 out) {
  .reg .u32 %r<2>; .reg .u64 %rd<2>;
  cvt.u32.u16 %r0, %tid.x;
  ld.param.u64 %rd0, [out];
  mul.wide.u32 %rd1, %r0, 4;
  add.u64 %rd0, %rd0, %rd1;
  st.global.u32 [%rd0+0], %r0;
  exit;
}
"""


def test_ptx_from_the_first_gpus(on_gpu):
    module = cuda.load_module(OLD_PTX)
    for broken in (OLD_PTX.replace("add.u64", "add.u32"), OLD_PTX.partition(" %rd1;")[0]):
        with pytest.raises(LinkerError, match=r"line [89];"):
            cuda.load_module(broken)
    if on_gpu:
        out = np.zeros(4, np.uint32)
        module.number[1, 4](out)
        assert list(out) == [0, 1, 2, 3]


@pytest.mark.parametrize("form", ["strings", "macro"])
def test_a_header_cut_between_kernels_is_not_taken_for_whole(form):
    before, second, after = SOURCES[form].partition('".visible .entry scale')
    for text in (before, before + '"// a comm', f"{before} MORE {second}{after}"):
        with pytest.raises(LinkerError, match="breaks off after line 1"):
            cuda.load_module(text)


def test_an_error_names_the_line_of_the_header():
    with pytest.raises(LinkerError, match=r"<text>, line 33; error.*mull"):
        cuda.load_module(HEADER.replace("mul.f32", "mull.f32"))


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (b"", LinkerError, "starts with .version"),
        (b"int x;", LinkerError, "a C header that embeds"),
        (PTX.replace("ret;", "ret;\0", 1), LinkerError, "line 11"),
        (PTX.encode("utf-16"), LinkerError, "ASCII or UTF-8"),
        (PTX.partition(".visible")[0], LinkerError, "no kernels"),
        (HEADER + HEADER, LinkerError, "more than once"),
        (b"\x7fELF\2\1", LinkerError, "truncated"),
        ("missing.ptx", FileNotFoundError, "missing.ptx"),
        (3, TypeError, "text, bytes or a path"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_other_inputs_are_refused(source, error, message):
    with pytest.raises(error, match=message):
        cuda.load_module(source)


def test_arguments_are_checked_against_the_entry():
    module = cuda.load_module(PTX)
    x = np.zeros(4, np.float32)
    for arguments, error, message in [
        ((x,), TypeError, r"takes 2 arguments \(.u64, .u32\), but got 1"),
        ((x, np.int64(4)), TypeError, "parameter 2 of scale is .u32, and this int64"),
        ((x, np.float32(4)), TypeError, "this float32"),
        ((x, 4.0), TypeError, "this float"),
        ((x, x), TypeError, "this ndarray"),
        ((x, 2**32), OverflowError, "cannot hold 4294967296"),
    ]:
        with pytest.raises(error, match=message):
            module.scale[1, 1](*arguments)
    with pytest.raises(AttributeError, match="no entry 'ghost'; it has remember, scale"):
        module.ghost


def test_python_numbers_take_the_parameters_type():
    assert pack(3, Parameter(4, "f")) == np.float32(3).tobytes()
    assert pack(-1, Parameter(2, "u")) == b"\xff\xff"
    assert pack(True, Parameter(1, "u")) == b"\1"
    assert pack(0.5, Parameter(8)) == np.float64(0.5).tobytes()
    assert pack(None, Parameter(8, "u")) == bytes(8)


@pytest.mark.cpu
def test_the_cpu_says_that_it_cannot_launch():
    with pytest.raises(CudaSupportError, match="needs a GPU"):
        cuda.load_module(PTX).remember[1, 1](1)


@pytest.mark.gpu
def test_device_arrays_and_streams():
    module = cuda.load_module(PTX)
    stream = cuda.stream()
    x = cuda.to_device(np.ones(8, np.float32), stream)
    module.remember[1, 1, stream](np.float32(3))
    module.scale[1, 4, stream, 0](x[4:], 4)
    stream.synchronize()
    np.testing.assert_array_equal(x.copy_to_host(), [1, 1, 1, 1, 3, 3, 3, 3])
    for wrong, message in [(x[::2], "not contiguous"), ([1.0], "list"), ("x", "str")]:
        with pytest.raises(TypeError, match=message):
            module.scale[1, 4](wrong, 4)


@pytest.mark.gpu
@needs_nvcc
@pytest.mark.parametrize("kind", ["cubin", "fatbin", "ptx"])
def test_what_nvcc_writes(kind, tmp_path):
    source = """
    struct Line { double slope; short offset; };
    extern "C" __global__ void draw(double* out, Line line, char step) {
      out[threadIdx.x] = line.slope * threadIdx.x * step + line.offset;
    }
    __global__ void idle() {}
    """
    module = cuda.load_module(nvcc(source, tmp_path / f"code.{kind}", f"-{kind}"))
    line = np.array((0.5, -3), np.dtype("f8, i2", align=True))[()]
    out = np.zeros(4)
    module.draw[1, 4](out, line, 2)
    module["_Z4idlev"][1, 1]()
    np.testing.assert_array_equal(out, [-3, -2, -1, 0])
    with pytest.raises(TypeError, match="parameter 2 of draw is 16 bytes"):
        module.draw[1, 4](out, 0.5, 2)

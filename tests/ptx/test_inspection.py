"""`inspect`, `inspect_stats` and `inspect_sass`."""

import html.parser
import runpy

import numpy as np
import pytest

from cujit import cuda

pytestmark = pytest.mark.no_debug

SIGNATURE = "(float32[::1], float32[::1])"


@cuda.jit(device=True)
def halve(x):
    return x * 0.5


def make_kernel():
    @cuda.jit
    def kernel(out, x):
        tile = cuda.shared.array(32, np.float32)
        i = cuda.threadIdx.x
        tile[i] = x[i] - x[0]
        cuda.syncthreads()
        print(tile[0]) if i > 99 else None
        out[i] = halve(tile[31 - i])

    return kernel


def lines_of(inspection):
    (listing,) = inspection.listings
    return {line.source.strip(): line for each in listing.functions for line in each.lines}


def test_each_line_has_its_types_and_instructions():
    lines = lines_of(make_kernel().inspect(SIGNATURE, cc=(8, 0)))
    assert lines["i = cuda.threadIdx.x"].types == ["i: int32"]
    assert lines["def halve(x):"].types == ["x: float32"]
    for source, opcode in [
        ("tile[i] = x[i] - x[0]", "sub.rn.f32"),
        ("cuda.syncthreads()", "bar"),
        ("print(tile[0]) if i > 99 else None", "call.uni (retval0), vprintf"),
        ("out[i] = halve(tile[31 - i])", "st.global"),
    ]:
        assert [text for text in lines if any(p.startswith(opcode) for p in lines[text].ptx)] == [
            source
        ]


def test_only_real_promotions_are_marked():
    lines = lines_of(make_kernel().inspect(SIGNATURE)).values()
    assert [line.source[a:b] for line in lines for a, b in line.promotions] == ["x * 0.5"]


def test_text():
    kernel = make_kernel()
    with pytest.raises(ValueError, match="launch it or give a signature"):
        kernel.inspect()
    kernel[1, 32](np.zeros(32, np.float32), np.zeros(32, np.float32))
    text = str(kernel.inspect(cc=(8, 0)))
    assert "sm_80" in text
    assert "128 B shared" in text
    assert "return x * 0.5\n                 ^^^^^^^ float32 promoted to float64" in text


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_source_and_paths_stay_text_in_html(tmp_path):
    path = tmp_path / 'é <img> "a" & b.py'
    line = 'größe[0] = größe[1] * 0.1  # </div><script>alert("é")</script>'
    path.write_text(f"def kernel(größe):\n    {line}\n", encoding="utf-8-sig", newline="\r\n")
    inspection = cuda.jit(runpy.run_path(str(path))["kernel"]).inspect("(float32[:],)")
    source = inspection._repr_html_()
    page = Page(source)
    assert not {"script", "img"} & set(page.tags)
    assert line in page.text
    assert str(path) in page.text
    assert "<mark>größe[1] * 0.1</mark>" in source
    assert any(text.startswith("st.") for text in lines_of(inspection)[line].ptx)


def test_a_function_without_source():
    namespace = {}
    exec("def kernel(out):\n    out[0] = 1", namespace)
    assert "st.global" in str(cuda.jit(namespace["kernel"]).inspect("(int32[:],)"))


def test_stats():
    kernel = make_kernel()
    kernel[1, 32](np.zeros(32, np.float32), np.zeros(32, np.float32))
    stats = kernel.inspect_stats(SIGNATURE, cc=(8, 0))
    assert stats.iterations >= 1
    assert stats["converged"] is True
    assert 0 < stats.operations_after < stats.operations_before
    assert {"inline", "nvvm", "assemble"} <= set(stats.seconds)
    assert (stats.cc, stats.spills, stats.shared_memory) == ((8, 0), 0, 128)
    assert 4 <= stats.registers <= 64
    assert [each.reason for each in stats.variants] == [each.reason for each in kernel.variants]


def test_stats_count_spills():
    @cuda.jit(max_registers=24)
    def kernel(x):
        held = cuda.local.array(48, np.float64)
        for i in cuda.unroll(range(48)):
            held[i] = x[i]
        cuda.syncthreads()
        for i in cuda.unroll(range(48)):
            x[47 - i] = held[i]

    stats = kernel.inspect_stats("(float64[::1],)")
    assert stats.registers <= 24
    assert stats.spills > 0


def test_sass():
    try:
        sass = make_kernel().inspect_sass(SIGNATURE, cc=(9, 0))
    except RuntimeError as error:
        if "nvdisasm was not found" not in str(error):
            raise
        pytest.skip("needs nvdisasm")
    assert "BAR.SYNC" in sass
    assert "EXIT" in sass

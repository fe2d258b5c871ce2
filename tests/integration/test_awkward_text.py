"""Sources as other editors save them, and names that hold any character, work in every output."""

import os
import runpy
import types

import numpy as np
import pytest

from cujit import cuda, from_dtype
from cujit.commands import export
from cujit.errors import TypingError

SOURCE = """\
from cujit import cuda

@cuda.jit
def scale(größe):
    é, è = größe[0], größe[1]  # déjà
    größe[0] = é * 0.1 + è

@cuda.jit
def mistaken(größe):
    größe[0] = len("crème") + größe.length
"""
SAVED_AS = {
    "crlf and bom": SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": ("# coding: latin-1\n" + SOURCE).encode("latin-1"),
    "tabs and form feeds": SOURCE.replace("    ", "\t").replace("\n\n", "\n\f\n").encode(),
}
FOLDERS = ["my Données (2)", "50% <a> & 'b'", os.fsdecode(b"not utf-8 \xe9")]
SIGNATURE = "(float32[::1],)"


@pytest.mark.parametrize(("form", "folder"), list(zip(SAVED_AS, FOLDERS)), ids=SAVED_AS)
def test_sources(tmp_path, form, folder):
    path = tmp_path / folder / "kérnels.py"
    path.parent.mkdir()
    path.write_bytes(SAVED_AS[form])
    module = runpy.run_path(str(path), run_name=folder)

    with pytest.raises(TypingError) as caught:
        module["mistaken"].compile(SIGNATURE)
    text, carets = str(caught.value).splitlines()[-2:]
    assert text[carets.index("^") : len(carets)] == "größe.length"

    inspection = module["scale"].inspect(SIGNATURE)
    *_, unpacking, store = inspection.listings[0].functions[0].lines
    assert unpacking.types == ["é: float32", "è: float32"]
    assert any(row.startswith("st.") for row in store.ptx)
    assert "<mark>é * 0.1 + è</mark>".encode() in inspection._repr_html_().encode()

    debugged = cuda.jit(module["scale"].py_func, debug=True)
    assert debugged.inspect(SIGNATURE).listings[0].functions[0].lines[-1].ptx
    assert "k_rnels.py" in debugged.inspect_asm(SIGNATURE) and debugged.compile(SIGNATURE).cubin()

    header = path.with_suffix(".h")
    assert export.main([f"{path}:scale", "--signature", SIGNATURE, "-o", str(header)]) == 0
    assert list(cuda.load_module(header)) == ["scale"]


@pytest.mark.parametrize("text", ["a\"b'c\\", "%s%n{}", "<b>&amp;", "a\nb */", "漢😀", "a\0b"])
def test_names_of_functions_modules_and_fields(text):
    def fill(records):
        records[0][text] = 1

    code = fill.__code__.replace(co_name=text, co_qualname=text)
    renamed = types.FunctionType(code, {"__name__": text}, closure=fill.__closure__)
    records = np.zeros(1, [(text, "f4")])
    kernel = cuda.jit(renamed, debug=True)
    kernel[1, 1](records)
    assert records[text] == 1
    assert kernel.compile((from_dtype(records.dtype)[::1],)).cubin()
    assert "<b>&amp;" not in kernel.inspect()._repr_html_()

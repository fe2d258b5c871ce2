"""The notebooks run from top to bottom, and show what they say they do."""

import sys
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

FOLDER = Path(__file__).parents[2] / "notebooks"
EXPECTED = {
    "inspect_ptx": ["Function name used in PTX: _ZN8__main__3foo", "<mark>x + 0.25 * difference"],
    "tour": ["image/png", "The area of the set is about 1.5", "atom"],
    "inline_ptx": ["lop3.b32", 'operand %1 is int64, but "r" takes a 32-bit integer'],
    "debugging": ["x[i / 2]", "out of bounds", "threadIdx (7, 0, 0)", "the arrays differ in size"],
}


def shown(output):
    return output.get("text", "") + "".join(map("".join, output.get("data", {}).items()))


def test_each_notebook_is_tested():
    assert {path.stem for path in FOLDER.glob("*.ipynb")} == set(EXPECTED)


@pytest.mark.no_debug
@pytest.mark.parametrize("name", EXPECTED)
def test_notebook(name, tmp_path, monkeypatch):
    # The kernel's command is `python`, which has to be this one.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    text = "".join(shown(output) for cell in notebook.cells for output in cell.get("outputs", ()))
    assert [expected for expected in EXPECTED[name] if expected not in text] == []

"""The programs in examples/ and the Python blocks of the manual run.

The blocks of a page run in order, in one process. A comment on the line above a block exempts it:
`<!-- not-run -->` always, and `<!-- needs-gpu -->` where there is none.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(?:<!-- ([\w-]+) -->\n+)?```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"(?<![\w\]])\[[^]\[\n]+\]\((?!\w+:)([\w./-]+)[^) ]*\)")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {page: page.read_text(encoding="utf-8") for page in PAGES}


def name_of(path):
    return path.name


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(PAGES[p])], ids=name_of)
def test_code_blocks(page, on_gpu, run_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exempt = {"not-run"} if on_gpu else {"not-run", "needs-gpu"}
    blocks = BLOCK.findall(PAGES[page])
    for _, code in blocks:
        compile(code, page.name, "exec")
    run_python("\n".join(code for mark, code in blocks if mark not in exempt))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", PAGES[page], flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=name_of)
def test_examples(script, tmp_path):
    """Each example checks its own result."""
    if "import dask" in script.read_text(encoding="utf-8"):
        pytest.importorskip("distributed")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

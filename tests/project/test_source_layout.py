"""The source keeps the shape that docs/architecture.md describes."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text("utf-8"))


def test_the_table_lists_every_folder():
    assert sorted(FOLDERS) == sorted(path.name for path in ROOT.glob("cpp/*/"))


def test_no_include_points_backward():
    backward = [
        f"{path.relative_to(ROOT)} includes {included}/"
        for position, folder in enumerate(FOLDERS)
        for path in (ROOT / "cpp" / folder).rglob("*.*")
        for included in re.findall(r'#include "([^/"]+)/', path.read_text("utf-8"))
        if included not in FOLDERS[: position + 1]
    ]
    assert backward == []

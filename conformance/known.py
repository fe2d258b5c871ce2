"""The list of upstream tests that do not pass, and why."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

PATH = Path(__file__).with_name("not_passing.toml")
KINDS = {
    "internals": "use Numba's internals",
    "deliberate": "meet a deliberate difference",
    "environment": "need what this machine lacks, or are skipped by the suite itself",
    "needs-gpu": "need a GPU",
    "gap": "meet a gap in cujit",
}


@dataclass
class Reason:
    kind: str
    why: str


def load(device):
    """Map files, classes and tests to the reasons that hold on this device."""
    return {
        name: Reason(kind, entry["why"])
        for kind, entries in tomllib.loads(PATH.read_text(encoding="utf-8")).items()
        for entry in entries
        if entry.get("device", "cpu" if kind == "needs-gpu" else device) == device
        for name in entry["tests"]
    }


def reason_for(test, reasons):
    while test and test not in reasons:
        test = test.rpartition("::")[0]
    return reasons.get(test)

"""What the optimiser and the assembler report about one signature."""

from typing import Any

from cujit import _core
from cujit.cuda.compiled import Capability, Compiled, architecture_of, capability_of


class Stats(dict[str, Any]):
    """A dictionary whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the statistics have no {name!r}; they have {', '.join(self)}")
        return self[name]


def general(compiled: Compiled, cc: Capability | None) -> Stats:
    """Compile the general variant again, and report on it."""
    architecture = architecture_of(cc)
    with compiled.linked(architecture):
        return Stats(_core.stats(compiled.program, architecture), cc=capability_of(architecture))


def with_variants(compiled: Compiled, cc: Capability | None) -> Stats:
    """Report on the general variant, and under "variants" on each that launches have used."""
    stats = general(compiled, cc)
    stats["variants"] = [
        Stats(each.stats(architecture_of(cc)), reason=each.reason, assumptions=each.assumptions)
        for each in compiled.variants
    ]
    return stats

"""What the optimiser made of a kernel, and switches for finding out why."""

import contextlib
from collections.abc import Iterator
from typing import Any

from cujit import _core, types
from cujit.cuda.compiled import Capability, architecture_of

PASSES = _core.PASS_NAMES


class Variant:
    """Code that was compiled for some of a kernel's launches."""

    def __init__(self, signature: tuple[types.Type, ...], handle: _core.Variant) -> None:
        self.signature = signature
        self._handle = handle

    def __repr__(self) -> str:
        assumed = "".join(f"\n  {assumption}" for assumption in self.assumptions)
        return f"<variant for ({', '.join(map(str, self.signature))}): {self.reason}{assumed}>"

    @property
    def reason(self) -> str:
        """Why it was compiled."""
        return self._handle.reason

    @property
    def assumptions(self) -> list[str]:
        """What is true of every launch that it serves."""
        return self._handle.assumptions

    @property
    def is_draft(self) -> bool:
        """Whether its code is a quick draft, which a later launch will swap for the best."""
        return self._handle.is_draft

    @property
    def from_disk(self) -> bool:
        """Whether it came from the disk cache."""
        return self._handle.is_from_disk

    @property
    def cpu_form(self) -> str | None:
        """How its code runs on the CPU so far, such as "loops, 16 lanes along x"."""
        return self._handle.cpu_form

    def ptx(self, cc: Capability | None = None) -> str:
        """Return its PTX. For a variant that ran on the CPU, that is what a GPU would get."""
        return self._handle.emit("ptx", self._target(cc) or architecture_of(None)).decode()

    def stats(self, cc: Capability | None = None) -> dict[str, Any]:
        """Return what each pass did, the time of each stage, and the registers and memory used."""
        return self._handle.stats(self._target(cc))

    def steps(self, cc: Capability | None = None) -> list[tuple[str, str]]:
        """Return the name of each step of the optimiser, with the IR that it left."""
        return self._handle.steps(self._target(cc))

    def _target(self, cc: Capability | None) -> int:
        return architecture_of(cc) if cc else self._handle.target


@contextlib.contextmanager
def disabled(*names: str, eager: bool = False) -> Iterator[None]:
    """Leave the named passes out of each signature that is first launched inside the block.

    With `eager`, the others treat every launch, on the CPU too, as a large one on a GPU. That is
    for testing them: indices then go unchecked on the CPU, as they do on a GPU.
    """
    previous = _core.set_passes(list(names), eager)
    try:
        yield
    finally:
        _core.set_passes(*previous)


def wait() -> None:
    """Return once the variants that are being compiled in the background are ready."""
    _core.wait_for_compiles()

"""Cooperative groups. A kernel that uses one is launched with all its blocks resident."""

from collections.abc import Callable
from typing import Protocol

from cujit.cuda.stubs import declare

__all__ = ["GridGroup", "this_grid"]


class GridGroup(Protocol):
    """Every thread of the launch."""

    def sync(self) -> None:
        """Wait for every thread of the grid, and see what they wrote."""


this_grid: Callable[[], GridGroup] = declare(
    "cuda.cg.this_grid", "Return the group of all threads."
)

"""Writes the kernel that applies a ufunc's function over broadcast arguments."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cujit import cuda


class Access(NamedTuple):
    """How a thread reaches its part of one argument."""

    follows: tuple[bool, ...] | None
    """For each outer axis, whether it follows the loop or is broadcast. None for a scalar."""
    as_one_item: bool
    """The function takes this scalar as an array of one item."""


def _item(name: str, access: Access, rank: int) -> str:
    if access.follows is None:
        return name
    first = rank - len(access.follows)
    indices = [f"i{axis}" if follows else "0" for axis, follows in enumerate(access.follows, first)]
    if access.as_one_item:
        indices[-1] += f":{indices[-1]} + 1"
    return f"{name}[{', '.join(indices)}]" if indices else name


def make_kernel(core: Any, accesses: Sequence[Access], rank: int, returns: bool) -> Any:
    """Build `kernel(count, *arguments)`, with one thread for each point of a loop of this rank.

    If the function `returns` its result, that is stored in the last argument.
    """
    names = [f"a{position}" for position in range(len(accesses))]
    lines = [f"def apply(count, {', '.join(names)}):", "i = cuda.grid(1)", "if i >= count: return"]
    for axis in reversed(range(1, rank)):
        # An axis that no argument follows has one point.
        extents = (
            f"{name}.shape[{axis - rank + len(follows)}]"
            for name, (follows, _) in zip(names, accesses)
            if follows and len(follows) >= rank - axis and follows[axis - rank]
        )
        if extent := next(extents, None):
            lines.append(f"i, i{axis} = i // {extent}, i % {extent}")
    lines.append("i0 = i")

    items = [_item(name, access, rank) for name, access in zip(names, accesses)]
    store = f"{items.pop()} = " if returns else ""
    lines.append(f"{store}core({', '.join(items)})")
    namespace = {"cuda": cuda, "core": core, "__name__": __name__}
    exec(compile("\n    ".join(lines), "<ufunc>", "exec"), namespace)
    return cuda.jit(namespace["apply"])

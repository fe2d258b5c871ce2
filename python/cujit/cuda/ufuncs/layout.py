"""Layouts such as "(m,n),(n)->(m)", and the shapes that they give a call."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

Shape = tuple[int, ...]

_GROUP = r"\((?:\w+(?:,\w+)*,?)?\)"
_GROUPS = f"{_GROUP}(?:,{_GROUP})*"


class Layout(NamedTuple):
    """The names of the core dimensions of each input and output."""

    inputs: tuple[tuple[str, ...], ...]
    outputs: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a layout in NumPy's notation."""
        match = re.fullmatch(f"({_GROUPS})(?:->({_GROUPS})?)?", "".join(text.split()))
        if not match:
            raise ValueError(f"{text!r} is not a layout such as '(m,n),(n)->(m)'")
        inputs, outputs = (
            tuple(tuple(re.findall(r"\w+", group)) for group in re.findall(_GROUP, side))
            for side in match.groups("")
        )
        if undefined := set().union(*outputs).difference(*inputs):
            raise NameError(f"undefined output symbols: {','.join(sorted(undefined))}")
        return cls(inputs, outputs)

    def resolve(self, shapes: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
        """From the inputs' shapes, give the shape to loop over and each output's core shape."""
        extents: dict[str, int] = {}
        outer_shapes = []
        for number, (shape, names) in enumerate(zip(shapes, self.inputs), 1):
            split = len(shape) - len(names)
            if split < 0:
                raise ValueError(
                    f"argument {number} has shape {shape}, too few dimensions for "
                    f"({','.join(names)})"
                )
            outer_shapes.append(shape[:split])
            for name, extent in zip(names, shape[split:]):
                if extents.setdefault(name, extent) != extent:
                    raise ValueError(
                        f"argument {number} has {name} = {extent}, where {name} was {extents[name]}"
                    )
        loop_shape = np.broadcast_shapes(*outer_shapes)
        if any(self.inputs) and set(loop_shape) == {1}:
            # As in Numba: an array of one item for a "()" argument adds no dimension.
            loop_shape = outer_shapes[0]
        return loop_shape, [tuple(extents[name] for name in names) for names in self.outputs]

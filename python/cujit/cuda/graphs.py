"""Launches and copies that are recorded once, and replayed with one call."""

from typing import Self

from cujit import _core
from cujit.cuda.streams import StreamLike


class Graph:
    """Records this thread's launches and copies inside a `with` block, instead of running them.

    They replay in the order of the calls, whatever streams they named, with the same arrays and
    scalar values. The graph keeps those arrays and kernels alive.
    """

    def __init__(self) -> None:
        self._graph = _core.Graph(_core.current_device())

    def __enter__(self) -> Self:
        self._graph.begin()
        return self

    def __exit__(self, error_class: type[BaseException] | None, *_: object) -> None:
        if error_class is None:
            self._graph.end()
        else:
            self._graph.abandon()

    def launch(self, stream: StreamLike = 0) -> None:
        """Queue all that was recorded."""
        self._graph.launch(stream)


def graph() -> Graph:
    """Create a graph. Record it in a `with` block, and then call its `launch`."""
    return Graph()

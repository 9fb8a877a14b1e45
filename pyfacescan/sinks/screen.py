"""What the window and the web page have in common."""

from __future__ import annotations

from dataclasses import replace

from ..faces import Faces
from ..pipeline.events import Event
from ..pipeline.results import Result
from ..render import Renderer
from . import Output


class Screen(Output):
    """Holds each source's newest result, for another thread to show when it has time."""

    takes = (Result, Event)
    depth = 0

    def __init__(self, name: str, renderer: Renderer) -> None:
        super().__init__(name)
        self.renderer = renderer
        self.newest: dict[str, tuple[int, Result]] = {}
        """By source, with a number that changes whenever the picture does."""

    def write(self, item: Result | Event) -> None:
        number, last = self.newest.get(item.source, (0, None))
        if isinstance(item, Result):
            self.newest[item.source] = number + 1, item
        elif last and item.kind in ("offline", "closed"):
            # The last picture stays, but must not say that someone is there.
            empty = last if self.renderer.hides_faces else replace(last, faces=Faces.empty())
            self.newest[item.source] = number + 1, empty

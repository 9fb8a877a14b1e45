"""Stills as the renderer shows them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..pipeline.results import Result
from ..render import Renderer
from ..render.pictures import encode
from ..storage.paths import Guard
from . import Output


class Stills(Output):
    """Saves each still at the path given for its source."""

    takes = (Result,)
    depth = 2

    def __init__(self, paths: Mapping[str, Path], guard: Guard, renderer: Renderer) -> None:
        super().__init__("output")
        self._paths, self._guard, self._renderer = paths, guard, renderer

    def write(self, result: Result) -> None:
        path = self._paths[result.source]
        self._guard.save(path, encode(self._renderer.bgr(result), path.suffix))

"""Aligned crops: of every face that is not tracked, and the best one of each visit."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from ..faces import Faces
from ..media.frame import Frame
from ..media.stills import Still
from ..pipeline.events import Best, Event
from ..pipeline.results import Result
from ..pipeline.visits import Visits
from ..render.pictures import encode
from .findings import Failure, Finding, Picture

_QUALITY = 95
# File systems allow 255 bytes, and our ending needs some.
_LONGEST_NAME_BYTES = 200


def with_crops(findings: Iterable[Finding], folder: str, visits: Visits) -> Iterator[Finding]:
    """A visit's crop comes when it starts, so that an interrupted run has one, and again at its end if it is better."""
    cropped: dict[int | None, Best] = {}

    def of_visits(events: list[Event]) -> Iterator[Picture]:
        for event in events:
            best = event.best
            if event.kind != "update" and best and best.picture and cropped.get(event.id) is not best:
                cropped[event.id] = best
                (jpeg,) = _jpegs(best.face, best.picture)
                yield Picture(_path(folder, event.source, f"id{event.id}"), jpeg, event.id)
            if event.kind == "end":
                cropped.pop(event.id, None)

    for finding in findings:
        if isinstance(finding, Failure):
            yield from of_visits(visits.end())
        elif isinstance(finding, Result) and finding.faces.ids is not None:
            yield from of_visits(visits.update(finding))
        elif isinstance(finding, Result) and len(finding.faces):
            yield from map(Picture, untracked_paths(folder, finding), _jpegs(finding.faces, finding.decoded))
        yield finding
    yield from of_visits(visits.end())


def untracked_paths(folder: str, result: Result) -> list[str]:
    frame = f"frame{result.frame}-" if result.frame else ""
    return [_path(folder, result.source, f"{frame}{row + 1}") for row in range(len(result.faces))]


def _path(folder: str, source: str, ending: str) -> str:
    """The source's own path below `folder`, so that a name depends on no other input."""
    path = PurePath(source)
    *parents, name = ("__" if part == ".." else part for part in path.parts[bool(path.anchor) :])
    if len(whole := name.encode()) > _LONGEST_NAME_BYTES:
        name = whole[: _LONGEST_NAME_BYTES - 16].decode(errors="ignore") + hashlib.sha256(whole).hexdigest()[:16]
    return os.path.join(folder, *parents, f"{name}-{ending}.jpg")  # noqa: PTH118


def _jpegs(faces: Faces, frame: Frame) -> list[bytes]:
    crops = faces.crops(frame.pixels() if isinstance(frame, Still) else frame.bgr(), align=True)
    return [encode(_in_colour(crop), quality=_QUALITY) for crop in crops]


def _in_colour(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return crop if crop.ndim == 3 else np.dstack([crop] * 3)

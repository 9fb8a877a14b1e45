"""What is to be hidden in a file, and when."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from .heads import NO_OVALS, Rows
from .painting import Cover

TIME_DIGITS = 4
_ROUNDING = 10.0**-TIME_DIGITS


@dataclass(frozen=True, eq=False)
class Track:
    """An oval that follows one head. In a photograph its path is one point."""

    number: int
    path: Rows
    """(N, 6): seconds, then the oval. It moves evenly from each row to the next."""
    score: float
    best: float = 0.0
    """When it had that score."""
    hide: bool = True
    """False for a doubtful candidate, and for a face that is spared."""
    page: int | None = None
    """From 1, in a file of several pictures."""

    @property
    def start(self) -> float:
        return float(self.path[0, 0])

    @property
    def end(self) -> float:
        return float(self.path[-1, 0])

    def oval_at(self, time: float) -> Rows:
        after = int(self.path[:, 0].searchsorted(time))
        if after in (0, len(self.path)):
            return np.asarray(self.path[min(after, len(self.path) - 1), 1:])
        first, second = self.path[after - 1], self.path[after]
        return np.asarray((first + (second - first) * ((time - first[0]) / (second[0] - first[0])))[1:])


@dataclass(frozen=True)
class Region:
    """A box that a person added."""

    box: tuple[float, float, float, float]
    start: float = 0.0
    end: float = math.inf
    page: int | None = None
    origin: str = field(default="", compare=False)
    """Its file and line, for messages."""


@dataclass
class Plan:
    """All the masks of one file."""

    frames: int
    """How many were searched."""
    tracks: list[Track] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)


class Schedule:
    """Gives each picture's cover, in rising order of time."""

    def __init__(self, tracks: Iterable[Track], regions: Iterable[Region] = ()) -> None:
        self._coming = sorted((track for track in tracks if track.hide), key=lambda track: -track.start)
        self._current: list[Track] = []
        self._regions = list(regions)
        self.unused = dict.fromkeys(self._regions)
        """The regions that have not touched any picture."""

    def cover(self, size: tuple[int, int], time: float = 0, until: float = math.inf, page: int | None = None) -> Cover:
        """A picture that is on show from `time` to `until` gets the regions of any moment in between."""
        while self._coming and self._coming[-1].start <= time + _ROUNDING:
            self._current.append(self._coming.pop())
        self._current = [track for track in self._current if track.end >= time - _ROUNDING]
        ovals = [track.oval_at(time) for track in self._current if track.page in (None, page)]
        boxes = []
        for region in self._regions:
            left, top, right, bottom = region.box
            is_due = region.start < until - _ROUNDING and time - _ROUNDING <= region.end and region.page in (None, page)
            if is_due and left < size[0] and top < size[1] and right > 0 and bottom > 0:
                boxes.append(region.box)
                self.unused.pop(region, None)
        return Cover(np.array(ovals) if ovals else NO_OVALS, boxes)

"""Masks for a video whose future is not known."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..detector import Detector
from ..luma import pixels_of
from .following import Follower, Trail
from .heads import NO_OVALS, Rows, Size, ovals_of
from .holding import hold
from .painting import Cover
from .searcher import Searcher

if TYPE_CHECKING:
    from ..media.frame import Frame

# Longer than in a file, where a gap is bridged once the face is back.
_HOLD_SECONDS = 1.0


class Masker:
    """Gives the cover of each frame of one source. A camera's cut may be its lamp coming on, so masks outlast cuts."""

    def __init__(self, detector: Detector) -> None:
        self._searcher, self._follower = Searcher(detector, looks_back=False), Follower(detector, looks_back=False)
        self._over: list[Trail] = []
        self._time: float | None = None

    def __call__(self, frame: Frame) -> Cover:
        pixels, size, time = pixels_of(frame.picture, frame.pixel_aspect), frame.size, frame.time
        self._over += self._follower.step(pixels, size, time, *self._searcher.search(pixels, size, time))
        frame_seconds, self._time = 0.0 if self._time is None else time - self._time, time
        ovals = {
            trail: oval
            for trail in (*self._follower.trails, *self._over)
            if trail.is_face and (oval := _oval_of(trail, size, time, frame_seconds)) is not None
        }
        self._over = [trail for trail in self._over if trail in ovals]
        for trail in self._follower.trails:
            trail.forget_the_past()
        return Cover(np.array(list(ovals.values())) if ovals else NO_OVALS)


def _oval_of(trail: Trail, size: Size, time: float, frame_seconds: float) -> Rows | None:
    recent = ovals_of(trail.rows[:, 1:])
    oval = recent[-1]
    oval[2:4] = recent[:, 2:4].max(axis=0)
    if trail.time == time:
        return np.asarray(oval)
    least = max(_HOLD_SECONDS * trail.is_sure, 1.5 * frame_seconds)
    seconds, held = hold(trail.last, trail.velocity, size, trail.is_sure, least)
    if not 0 <= (share := (time - trail.time) / seconds) <= 1:
        return None
    # It grows quickly at first, as a face is most often lost because it moves fast.
    return np.asarray(oval + np.sqrt(share) * (held - oval))

"""Faces in video."""

from __future__ import annotations

import math
import threading
from dataclasses import replace
from typing import NamedTuple, SupportsFloat

import numpy as np

from . import _core
from .detector import Detector
from .faces import Faces
from .luma import Picture, pixels_of

MEMORY_SECONDS = _core.MEMORY_SECONDS
"""How long a hidden face keeps its id. On a slow source it also keeps it through any one frame."""


class Tracked(NamedTuple):
    """All that a tracker knows after a frame."""

    faces: Faces
    """Those seen in it, oldest first."""
    hidden: Faces
    """Those that still have an id but were not seen, as they were last seen."""
    unconfirmed: Faces
    """Doubtful newcomers, without ids. One that is seen in the next frame too gets one."""
    ended: tuple[int, ...]
    """The ids that ended with this frame. Each does so once, and never returns."""
    cut: bool
    """Whether this frame began a new scene, which ends every earlier id."""


class Tracker:
    """Follows the faces of one video, at a cost that goes with how much of the picture changed."""

    def __init__(self, detector: Detector | None = None) -> None:
        if not isinstance(detector, Detector | None):
            raise TypeError(f"the detector is a {type(detector).__name__}; a pyfacescan.Detector is wanted")
        self.detector = detector or Detector()
        self._settings = self.detector._settings
        self._engine = _core.Tracker(self.detector.model.engine)
        landmarks = np.empty((0, 5, 2), np.float32) if self.detector.model.engine.gives_landmarks else None
        self._none_unconfirmed = replace(Faces.empty(), landmarks=landmarks)
        self._none_hidden = replace(self._none_unconfirmed, ids=np.empty(0, np.int64))
        self._lock = threading.Lock()

    def update(
        self,
        image: Picture,
        timestamp: SupportsFloat | None = None,
        pixel_aspect: SupportsFloat | None = 1,
        *,
        profile: _core.Profile | None = None,
    ) -> Faces:
        """The faces in the next frame, with their ids, oldest first.

        `timestamp` is in seconds. Without it the frame's own time is used, and failing that 30 fps is assumed.
        """
        return Faces(*self._advance(image, timestamp, pixel_aspect, profile)[0])

    def step(
        self,
        image: Picture,
        timestamp: SupportsFloat | None = None,
        pixel_aspect: SupportsFloat | None = 1,
        *,
        profile: _core.Profile | None = None,
    ) -> Tracked:
        """As `update`, and with the tracks that are hidden, not yet confirmed, or at their end."""
        seen, hidden, unconfirmed, ended, cut = self._advance(image, timestamp, pixel_aspect, profile)
        return Tracked(
            Faces(*seen),
            Faces(*hidden) if hidden else self._none_hidden,
            Faces(*unconfirmed) if unconfirmed else self._none_unconfirmed,
            tuple(ended),
            cut,
        )

    def end(self) -> tuple[int, ...]:
        """End every id that is still alive, as when the video ends, and return them. The next frame is a cut."""
        with self._lock:
            return tuple(self._engine.end())

    def _advance(
        self,
        image: Picture,
        timestamp: SupportsFloat | None,
        pixel_aspect: SupportsFloat | None,
        profile: _core.Profile | None,
    ) -> _core._Report:
        pixels = pixels_of(image, pixel_aspect)
        if timestamp is None:
            timestamp = getattr(image, "time", None)
        time = None if timestamp is None else float(timestamp)
        if time is not None and not math.isfinite(time):
            raise ValueError(f"the timestamp is {timestamp!r}; a number of seconds is wanted")
        with self._lock:
            return self._engine.update(pixels, self._settings, time, profile)

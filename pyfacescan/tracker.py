"""Faces in video."""

from __future__ import annotations

import math
import threading
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from . import _core
from .detector import Detector
from .faces import Faces
from .luma import pixels_of

if TYPE_CHECKING:
    from av import VideoFrame

ASSUMED_FPS = 30


class Tracker:
    """Follows the faces of one video, at a cost that goes with how much of the picture changed."""

    def __init__(self, detector: Detector | None = None) -> None:
        if not isinstance(detector, Detector | None):
            raise TypeError(f"the detector is a {type(detector).__name__}; a pyfacescan.Detector is wanted")
        self.detector = detector or Detector()
        self._settings = self.detector._settings
        self._engine = _core.Tracker(self.detector.model.engine)
        self._time = 0.0
        self._lock = threading.Lock()

    def update(
        self,
        image: NDArray[np.uint8] | VideoFrame,
        timestamp: SupportsFloat | None = None,
        pixel_aspect: SupportsFloat | None = 1,
        *,
        profile: _core.Profile | None = None,
    ) -> Faces:
        """The faces in the next frame, with their ids, oldest first.

        `timestamp` is in seconds. Without it the frame's own time is used, and failing that 30 fps is assumed.
        """
        pixels = pixels_of(image, pixel_aspect)
        if timestamp is None:
            timestamp = getattr(image, "time", None)
        time = self._time + 1 / ASSUMED_FPS if timestamp is None else float(timestamp)
        if not math.isfinite(time):
            raise ValueError(f"the timestamp is {timestamp!r}; a number of seconds is wanted")
        with self._lock:
            self._time = time
            return Faces(*self._engine.update(pixels, self._settings, time, profile))

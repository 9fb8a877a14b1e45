"""One frame's faces, and the step that finds them."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from .._core import Profile
from ..detector import Detector
from ..faces import Faces
from ..media.frame import Frame
from ..tracker import Tracker


@dataclass(eq=False)
class Result:
    source: str
    """The source's name. It never holds a password."""
    frame: int
    """Counted from 0, dropped frames included."""
    time: float
    """Seconds from the start of a file, or from when watching a camera began."""
    width: int
    height: int
    faces: Faces
    detect_seconds: float = field(repr=False)
    unix_time: float = field(repr=False)
    """When the frame was decoded."""
    decoded: Frame = field(repr=False)

    @property
    def utc(self) -> datetime:
        return datetime.fromtimestamp(self.unix_time, UTC)

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """The upright picture in BGR, converted on first use. It is yours to draw on."""
        return self.decoded.bgr()


class Finder:
    """Turns the frames of one source into results."""

    def __init__(
        self,
        source: str,
        detector: Detector,
        track: bool,
        ignore: Sequence[tuple[float, float, float, float]] = (),
        profile: Profile | None = None,
    ) -> None:
        self._source, self._detector, self._profile = source, detector, profile
        self._tracker = Tracker(detector) if track else None
        self._ignore = np.array(ignore, np.float32).reshape(-1, 4)

    def __call__(self, frame: Frame) -> Result:
        began = perf_counter()
        if self._tracker is None:
            faces = self._detector.detect(frame.picture, frame.pixel_aspect, profile=self._profile)
        else:
            faces = self._tracker.update(frame.picture, frame.time, frame.pixel_aspect, profile=self._profile)
        if len(self._ignore) and len(faces):
            centres = (faces.xyxy[:, None, :2] + faces.xyxy[:, None, 2:]) / 2
            inside = (self._ignore[:, :2] <= centres) & (centres <= self._ignore[:, 2:])
            faces = faces[~np.any(inside.all(axis=2), axis=1)]
        now = perf_counter()
        unix_time = time.time() - (now - frame.decoded_at)
        return Result(self._source, frame.number, frame.time, *frame.size, faces, now - began, unix_time, frame)

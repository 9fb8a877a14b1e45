"""The step from a frame to its result, live and in batches alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING

from .._core import Profile
from ..detector import Detector
from ..faces import Faces
from ..media.frame import Frame
from ..tracker import Tracker
from .regions import Box, Polygon, Regions
from .results import Result, unix_time_of

if TYPE_CHECKING:
    from ..masking.painting import Cover


class Finder:
    """Turns the frames of one source into results."""

    def __init__(
        self,
        source: str,
        detector: Detector,
        track: bool,
        ignore: Sequence[Box] = (),
        profile: Profile | None = None,
        zones: Sequence[Polygon] = (),
    ) -> None:
        self.source, self.detector, self._profile = source, detector, profile
        self._tracker = Tracker(detector) if track else None
        self._regions = Regions(zones, ignore)
        self.masker: Callable[[Frame], Cover] | None = None
        """It has a search of its own, to which zones and ignored regions do not apply."""

    @property
    def tracks(self) -> bool:
        return self._tracker is not None

    def __call__(self, frame: Frame) -> Result:
        began, tracked = perf_counter(), None
        if frame.is_empty:
            faces = Faces.empty()
        elif self._tracker is None:
            faces = self.detector.detect(frame.picture, frame.pixel_aspect, profile=self._profile)
        else:
            tracked = self._tracker.step(frame.picture, frame.time, frame.pixel_aspect, profile=self._profile)
            faces = tracked.faces
        faces = self._regions.select(faces)
        cover = self.masker(frame) if self.masker else None
        seconds, when = perf_counter() - began, unix_time_of(frame)
        return Result(self.source, frame.number, frame.time, *frame.size, faces, seconds, when, frame, tracked, cover)

    def shows_face(self, frame: Frame) -> bool:
        """A search that leaves the tracker alone. Any thread may call it."""
        return len(self._regions.select(self.detector.detect(frame.picture, frame.pixel_aspect))) > 0

    def reset(self) -> None:
        """End every id, since the frames have stopped."""
        if self._tracker:
            self._tracker.end()

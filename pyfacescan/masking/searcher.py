"""The search of each frame of a video."""

from __future__ import annotations

import math

from ..detector import Detector
from ..luma import Pixels
from .cuts import Cuts
from .following import GAP_SECONDS
from .heads import SCORE, Rows, Size, is_turned, sightings_of
from .levels import Levels

_SMALL_FACE = 24
_SMALL_FACES_SECONDS, _TURNED_FACES_SECONDS = 0.15, 0.5
_LARGE_PICTURE_PIXELS = 1280 * 720


class Searcher:
    """Searches every frame all over, so that a face in a single frame is found too, and tells the cuts.

    Turned faces are rare and cost four searches. They are sought now and then, and in every frame once one is there.
    The smallest faces of a large picture cost more than all the rest. Where they can be followed back, they too are
    sought only now and then.
    """

    def __init__(self, detector: Detector, looks_back: bool) -> None:
        self._levels, self._cuts, self._looks_back = Levels(detector), Cuts(detector), looks_back
        self._any_way = detector.replace(threshold=self._levels.lowest_in_video)
        self._upright = self._any_way.replace(any_orientation=False)
        not_small = min(max(detector.min_face, _SMALL_FACE), detector.max_face or math.inf)
        self._not_small = self._upright.replace(min_face=not_small)
        self._scout = detector.replace(min_face=not_small, threshold=self._levels.sure)
        self._turned_at = self._scouted_at = self._small_at = -math.inf

    def search(self, pixels: Pixels, size: Size, time: float) -> tuple[Rows, bool]:
        if cut := self._cuts.is_cut(pixels, time):
            self._scouted_at = self._small_at = -math.inf
        detector = self._detector_for(pixels, size, time)
        found = self._levels.candidates(detector.detect(pixels), size)
        if detector.any_orientation and self._has_turned_face(found):
            self._turned_at = time
        return found, cut

    def _detector_for(self, pixels: Pixels, size: Size, time: float) -> Detector:
        if time - self._turned_at <= GAP_SECONDS:
            return self._any_way
        if self._scout.any_orientation and time - self._scouted_at >= _TURNED_FACES_SECONDS:
            self._scouted_at = time
            if self._has_turned_face(sightings_of(self._scout.detect(pixels), size)):
                return self._any_way
        may_wait = self._looks_back and size[0] * size[1] >= _LARGE_PICTURE_PIXELS
        if may_wait and time - self._small_at < _SMALL_FACES_SECONDS:
            return self._not_small
        self._small_at = time
        return self._upright

    def _has_turned_face(self, found: Rows) -> bool:
        return bool((is_turned(found) & (found[:, SCORE] >= self._levels.sure)).any())

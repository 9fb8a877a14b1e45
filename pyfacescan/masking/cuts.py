"""Where a video's scenes begin. A mask stops there, so a false cut can bare a face."""

from __future__ import annotations

import numpy as np

from ..detector import Detector
from ..luma import MAX_SIDE, Pixels
from ..tracker import Tracker

_SAMPLES_PER_SIDE = 32
_NOISE_LEVELS = 3
_SAME_BACKDROP = 0.8  # of the samples


class Cuts:
    def __init__(self, detector: Detector) -> None:
        self._tracker = Tracker(detector.replace(min_face=MAX_SIDE, max_face=None))  # too large a face for it to seek
        self._layout: tuple[object, ...] = ()
        self._samples = np.empty(0, np.int16)

    def is_cut(self, pixels: Pixels, time: float) -> bool:
        """The tracker goes by the picture's outline, and before a plain wall one face is all of that."""
        array, is_cut = pixels.array, self._tracker.step(pixels, time).cut
        down, across = (max(side // _SAMPLES_PER_SIDE, 1) for side in array.shape[:2])
        samples, layout = array[down // 2 :: down, across // 2 :: across].astype(np.int16), (array.shape, *pixels[2:4])
        if is_cut and layout == self._layout:
            is_cut = bool(np.mean(np.abs(samples - self._samples) <= _NOISE_LEVELS) < _SAME_BACKDROP)
        self._samples, self._layout = samples, layout
        return is_cut

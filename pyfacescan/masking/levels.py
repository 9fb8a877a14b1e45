"""The defaults that lean to hiding. `python -m benchmarks.accuracy.blur` shows what other values would give."""

from __future__ import annotations

import math
import os

import numpy as np

from ..detector import Detector, log_odds
from ..faces import Faces
from ..model import Model, bundled_models
from .heads import SCORE, SIZE, TILT, Rows, Size, sightings_of

MODEL = "thorough" if "thorough" in bundled_models() else "default"
MIN_FACE = 12
THRESHOLD = 0.3
"""A photograph's candidate that reaches it is hidden, however large."""
# A small face seldom scores well, and a small mask costs little if it is wrong. So below this share of the picture's
# side (the root of its area), the odds asked of a candidate fall with its area.
_LARGE_FACE = 0.09
# In log-odds:
_MOST_LENIENCY = 2.0
MANY_LOOKS = 1.0  # more is asked of a newcomer in a video, which gives a false alarm a try in every frame
_DOUBTFUL = 1.0  # from this far below its bar, a candidate continues a trail or is shown for review
_SURE = 1.5  # from this far above the threshold, a face is followed and held at length
_FOLLOWED = 1.0  # down to this far below the threshold
_OUT_OF_LINE = 2.0  # taken from a candidate that lies otherwise than all the sure faces of its picture
_CERTAIN = 25.0
_SAME_WAY_UP_DEGREES = 60


def wary_detector(
    model: str | os.PathLike[str] | Model | None = None,
    min_face: float | None = None,
    threshold: float | None = None,
    threads: int | None = None,
) -> Detector:
    """A `Detector` with the defaults for hiding faces in place of its own."""
    min_face, threshold = MIN_FACE if min_face is None else min_face, THRESHOLD if threshold is None else threshold
    return Detector(model or MODEL, min_face, None, threshold, threads, any_orientation=True)


class Levels:
    """What a detector's threshold asks of a score."""

    def __init__(self, detector: Detector) -> None:
        self._odds = max(-_CERTAIN, min(log_odds(detector.threshold), _CERTAIN))
        self.lowest, self.follow, self.sure = (
            1 / (1 + math.exp(-self._odds - step)) for step in (-_MOST_LENIENCY - _DOUBTFUL, -_FOLLOWED, _SURE)
        )

    def margins(self, sightings: Rows, picture: Size) -> Rows:
        """By how many log-odds each is over the bar for its size."""
        scores = sightings[:, SCORE].clip(1e-9, 1 - 1e-9)
        leniency = 2 * np.log(_LARGE_FACE * math.sqrt(picture[0] * picture[1]) / sightings[:, SIZE])
        return np.asarray(np.log(scores / (1 - scores)) - self._odds + leniency.clip(0, _MOST_LENIENCY))

    def candidates(self, faces: Faces, picture: Size) -> Rows:
        """The sightings that are at least doubtful."""
        found = sightings_of(faces, picture)
        if len(sure := found[found[:, SCORE] >= self.sure]):
            apart = np.abs((found[:, TILT, None] - sure[:, TILT] + 180) % 360 - 180).min(axis=1)
            scores = found[apart > _SAME_WAY_UP_DEGREES, SCORE]
            found[apart > _SAME_WAY_UP_DEGREES, SCORE] = scores / (scores + (1 - scores) * math.exp(_OUT_OF_LINE))
        return np.asarray(found[self.margins(found, picture) >= -_DOUBTFUL])

"""The defaults that lean to hiding. `python -m benchmarks.accuracy.blur` shows what other values would give."""

from __future__ import annotations

import math
import os

import numpy as np

from ..detector import Detector, log_odds
from ..faces import Faces
from ..model import Model
from .heads import SCORE, SIZE, TILT, Rows, Size, Y, sightings_of

MODEL = "thorough"
MIN_FACE = 12
THRESHOLD = 0.3
"""What a large candidate in a photograph has to reach. The rest are steps in log-odds from there."""
MANY_LOOKS = 1.0  # more is asked in a video, which gives a false alarm a try in every frame
_SURE = 1.5  # from this far above the threshold, a face is carried over long gaps and out to the picture's edge
_FOLLOWED = 1.0  # a face is followed down to this far below the threshold
_DOUBTFUL = 1.0  # from this far below its bar, a candidate continues a trail or is shown for review

# A small face seldom scores well, and a small mask costs little if it is wrong. So below this share of the picture's
# side (the root of its area), the odds asked of a candidate fall with its area.
_LARGE_FACE = 0.09
_FOR_SMALLNESS = 1.0
# People who are equally far away have faces of one size at one height, so such a candidate is likelier a face.
_FOR_COMPANY, _COMPANY_WEIGHT = 3.0, 5.0
_LIKE_SIZE, _LIKE_HEIGHT = 0.3, 1.2  # the log of a ratio, and face sizes
# One that lies otherwise than the sure faces around it is less so.
_AGAINST_TILT, _OTHER_WAY_DEGREES = 2.0, 70
_CERTAIN = 25.0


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
        steps = -_FOR_SMALLNESS - _FOR_COMPANY - _DOUBTFUL, -_FOLLOWED - _DOUBTFUL, -_FOLLOWED, _SURE
        self.lowest, self.lowest_in_video, self.follow, self.sure = (
            1 / (1 + math.exp(-self._odds - step)) for step in steps
        )

    def margins(self, sightings: Rows, picture: Size) -> Rows:
        """By how many log-odds each of a picture's sightings is over its bar."""
        scores, sizes = sightings[:, SCORE].clip(1e-9, 1 - 1e-9), sightings[:, SIZE]
        smallness = 2 * np.log(_LARGE_FACE * math.sqrt(picture[0] * picture[1]) / sizes)
        margins = np.log(scores / (1 - scores)) - self._odds + smallness.clip(0, _FOR_SMALLNESS)
        is_sure = scores >= self.sure
        if is_sure.any():
            sure, others = sightings[is_sure], sightings[~is_sure, None]
            unlike_size = np.log(others[..., SIZE] / sure[:, SIZE]) / _LIKE_SIZE
            unlike_height = (others[..., Y] - sure[:, Y]) / (_LIKE_HEIGHT * sure[:, SIZE])
            company = np.exp(-(unlike_size**2 + unlike_height**2) / 2).sum(axis=1)
            tilt = np.abs((others[..., TILT] - sure[:, TILT] + 180) % 360 - 180).min(axis=1)
            margins[~is_sure] += np.minimum(np.log1p(_COMPANY_WEIGHT * company), _FOR_COMPANY)
            margins[~is_sure] -= _AGAINST_TILT * np.minimum(tilt / _OTHER_WAY_DEGREES, 1) ** 2
        return np.asarray(margins)

    def candidates(self, faces: Faces, picture: Size) -> Rows:
        """The sightings that are at least doubtful."""
        found = sightings_of(faces, picture)
        return np.asarray(found[self.margins(found, picture) >= -_DOUBTFUL])

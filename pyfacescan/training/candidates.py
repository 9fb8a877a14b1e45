"""What leaves a model's last stage, unclipped and with its raw score."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..evaluation.labels import Floats
from ..luma import pixels_of
from ..model import Model


def candidates_of(model: Model, scene: NDArray[np.uint8], min_face: float) -> Floats:
    """(N, 5): the centre, width, height and log-odds of each."""
    return model.engine.candidates(pixels_of(scene), _core.Settings(min_face)).astype(np.float64)


def boxes_of(candidates: Floats) -> Floats:
    return np.hstack([candidates[:, :2] - candidates[:, 2:4] / 2, candidates[:, :2] + candidates[:, 2:4] / 2])

"""Hiding the faces of a picture in memory."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..detector import Detector
from ..luma import pixels_of
from .levels import wary_detector
from .masks import Schedule
from .painting import Style, check_style, paint
from .planes import plane_of
from .search import search_photograph


def blur(image: NDArray[np.uint8], style: Style = "mosaic", detector: Detector | None = None) -> NDArray[np.uint8]:
    """A copy of a grey, BGR or BGRA array with the faces hidden, whichever way up they are."""
    check_style(style)
    if not isinstance(image, np.ndarray):
        raise TypeError(f"the image is a {type(image).__name__}; a uint8 array is wanted, or use blur_file")
    height, width = pixels_of(image).array.shape[:2]
    tracks = search_photograph(image, (width, height), detector or wary_detector())
    paint([plane_of(copy := image.copy())], (width, height), Schedule(tracks).cover((width, height)), style)
    return copy

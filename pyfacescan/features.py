"""The papers' features as arrays, from the code that detection runs. Each takes what `Detector.detect` takes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _core
from .luma import pixels_of

if TYPE_CHECKING:
    from av import VideoFrame


def integral(image: NDArray[np.uint8] | VideoFrame) -> NDArray[np.int64]:
    """The integral image, (H + 1, W + 1): element [y, x] is the sum of the luma above row y and left of column x."""
    return _core.integral(pixels_of(image))

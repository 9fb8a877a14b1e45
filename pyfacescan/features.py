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


def mct(image: NDArray[np.uint8] | VideoFrame) -> NDArray[np.uint16]:
    """The modified census transform, (H - 2, W - 2).

    Element [y, x] has a bit for each of the 3 by 3 pixels from there on, set where the pixel exceeds their mean.
    The bits run row by row from the highest, 256, to the lowest.
    """
    return _core.mct(pixels_of(image))


def sgi(image: NDArray[np.uint8] | VideoFrame, cell: float = 4, overlapping: bool = False) -> NDArray[np.float32]:
    """Statistics of the gradient images in every whole cell of `cell` pixels, (rows, columns, 5).

    They are the mean and standard deviation of Ix, the same of Iy, and the correlation of the two, which is 0 where
    either is constant. A gradient is the difference of a pixel's two neighbours, and the image's edge repeats.
    Cell edges are rounded to whole pixels. The `overlapping` cells lie half a cell further right and down, and are one
    fewer each way. Together the two arrays of a 24 px image are the paper's 305 features, before standardising.
    """
    return _core.sgi(pixels_of(image), cell, overlapping, False)

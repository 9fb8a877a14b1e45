"""Frames of any size, paved with pictures at their own scale."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pyfacescan.assessment.survey import picture_of, read_set

Picture = NDArray[np.uint8]

SIZES = {
    "64 px": (64, 64),
    "VGA": (640, 480),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "4K": (3840, 2160),
    "8K": (7680, 4320),
}


def photographs(labels: Path) -> Iterator[Picture]:
    """A set's pictures, without end."""
    return map(picture_of, cycle(read_set(labels)))


def mosaic(pictures: Iterator[Picture], size: str) -> Picture:
    width, height = SIZES[size]
    frame, top = np.empty((height, width, 3), np.uint8), 0
    while top < height:
        row = [next(pictures)]
        while sum(picture.shape[1] for picture in row) < width:
            row.append(next(pictures))
        rows = min(height - top, *map(len, row))
        frame[top : top + rows] = np.hstack([picture[:rows] for picture in row])[:, :width]
        top += rows
    return frame

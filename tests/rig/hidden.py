"""Telling whether a face was hidden."""

import numpy as np

from .media import FACE


def middle_of(image, box=FACE):
    left, top, right, bottom = box
    across, down = (right - left) / 4, (bottom - top) / 4
    return np.asarray(image)[
        max(round(top + down), 0) : round(bottom - down), max(round(left + across), 0) : round(right - across)
    ]


def is_blacked_out(image, box=FACE):
    """With room for what compression does to black."""
    return middle_of(image, box)[..., :3].max() < 24

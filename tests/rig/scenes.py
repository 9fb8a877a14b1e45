"""Pictures with faces, from the demo clip."""

from functools import cache

import av
import numpy as np
from PIL import Image

from pyfacescan.apps.demo import CLIP
from pyfacescan.evaluation import square_ious, squares_of

FACE = np.array([82, 53, 148, 133])
"""Roughly where the face is in `portrait()`."""


@cache
def portrait():
    """230 px square, BGR."""
    with av.open(CLIP) as container:
        return np.ascontiguousarray(next(container.decode(video=0)).to_ndarray(format="bgr24")[100:330, 55:285])


def resized(image, zoom_x, zoom_y=None):
    size = round(image.shape[1] * zoom_x), round(image.shape[0] * (zoom_y or zoom_x))
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))


@cache
def crowd():
    """Fifteen faces of three sizes."""
    picture = np.full((700, 1151, 3), 90, np.uint8)
    for row, zoom in enumerate((1, 0.7, 0.45)):
        face = resized(portrait(), zoom)
        for column in range(5):
            picture[230 * row :, 230 * column :][: len(face), : len(face)] = face
    return picture


def best_ious(wanted, found):
    return square_ious(squares_of(wanted), squares_of(found)).max(axis=1, initial=0)

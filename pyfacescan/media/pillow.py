"""A Pillow image as the array that a viewer would show."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from .orientation import UPRIGHT, Orientation

_EXIF_ORIENTATIONS = {
    2: Orientation(False, 1, -1),
    3: Orientation(False, -1, -1),
    4: Orientation(False, -1, 1),
    5: Orientation(True, 1, 1),
    6: Orientation(True, 1, -1),
    7: Orientation(True, -1, -1),
    8: Orientation(True, -1, 1),
}


def shown(image: Image.Image) -> NDArray[np.uint8]:
    """Upright, 8 bits deep, and on white where it is transparent: (H, W, 3) BGR, or (H, W) if it is grey.

    The array may be a read-only view with any strides. `image` keeps its pixels and tags.
    """
    image.load()  # a TIFF turns itself as it loads, and drops its tag
    orientation = exif_orientation(image)
    if image.mode.startswith(("I", "F")):
        return orientation.apply(narrowed(np.asarray(image)))  # Pillow's own conversion clips at 255
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.mode != "LAB" and image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != mode:
        image = image.convert(mode)
    if mode == "L":
        return orientation.apply(np.asarray(image))
    return orientation.apply(np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, -1, 3))


def exif_orientation(image: Image.Image) -> Orientation:
    try:
        return _EXIF_ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), UPRIGHT)
    except (SyntaxError, ValueError):  # viewers show a picture whose tags are broken
        return UPRIGHT


def narrowed(deep: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Deep samples as bytes. Files seldom say how many of their bits are used, so the brightest sample decides."""
    samples = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0).clip(0)
    brightest = float(samples.max())
    if deep.dtype.kind == "f" and brightest < 2:
        white = max(1.0, brightest)
    else:
        white = float((1 << max(8, int(brightest).bit_length())) - 1)
    return np.asarray(samples * (255 / white) + 0.5, np.uint8)

"""Pixels as image files."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PICTURE_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".webp": "WEBP",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}


def encode(bgr: NDArray[np.uint8], suffix: str = ".jpg", quality: int = 92, comment: str = "") -> bytes:
    image = Image.frombuffer("RGB", (bgr.shape[1], bgr.shape[0]), np.ascontiguousarray(bgr), "raw", "BGR", 0, 1)
    encoded = io.BytesIO()
    image.save(encoded, PICTURE_FORMATS[suffix.lower()], quality=quality, comment=comment, compress_level=1)
    return encoded.getvalue()

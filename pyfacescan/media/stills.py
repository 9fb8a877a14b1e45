"""Image files, read by Pillow."""

from __future__ import annotations

import io
import logging
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from ..luma import check_size
from .errors import SourceError
from .frame import Frame

_log = logging.getLogger(__name__)
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")


def read_still(path: Path) -> Frame:
    began = perf_counter()
    data = path.read_bytes()
    try:
        image = _open(data)
        if image.format != "MPO" and getattr(image, "is_animated", False):
            _log.warning("%s: only the first of its pictures is read", path)
        # A JPEG stores brightness apart, and decoding that alone takes half the time.
        image.draft("L", None)
        luma = np.asarray(_as_shown(image, "L"))
    except UnidentifiedImageError:
        raise SourceError("it is not an image in a known format") from None
    except (OSError, SyntaxError, EOFError) as error:
        raise SourceError(f"the image is cut off or damaged: {error}") from None
    except (ValueError, Image.DecompressionBombError) as error:
        raise SourceError(str(error)) from None
    return Frame(luma, decode_seconds=perf_counter() - began, load_bgr=lambda: _bgr(data))


def is_animated(path: Path) -> bool:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            return bool(getattr(image, "is_animated", False))
    except (OSError, Image.DecompressionBombError):
        return False  # reading it will tell what is wrong


def _bgr(data: bytes) -> NDArray[np.uint8]:
    image = _as_shown(_open(data), "RGB")
    return np.frombuffer(bytearray(image.tobytes("raw", "BGR")), np.uint8).reshape(image.height, image.width, 3)


def _open(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=_formats_with_heif() if data[4:8] == b"ftyp" else _FORMATS)
    check_size(*image.size)
    return image


@cache
def _formats_with_heif() -> tuple[str, ...]:
    from pi_heif import register_heif_opener  # type: ignore[import-untyped]

    register_heif_opener()
    return (*_FORMATS, "HEIF")


def _as_shown(image: Image.Image, mode: str) -> Image.Image:
    """Upright, 8 bits deep, and on white where it is transparent."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips deep samples at 255.
        samples = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        white = max(1.0 if image.mode == "F" else 65535.0, float(samples.max()))
        image = Image.fromarray((samples * (255 / white) + 0.5).astype(np.uint8))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)

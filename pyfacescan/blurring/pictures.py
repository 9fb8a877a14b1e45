"""An image file with its masks painted in. Of all that its source holds beside pixels, it gets only their colour."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

from ..masking.painting import Cover, Style, paint
from ..masking.planes import plane_of
from ..media.frame import Frame
from ..media.orientation import UPRIGHT
from ..media.pillow import exif_orientation
from ..media.stills import Still, open_image
from ..render.pictures import PICTURE_FORMATS

FORMATS = PICTURE_FORMATS | {".jfif": "JPEG", ".gif": "GIF", ".avif": "AVIF", ".heic": "HEIF", ".heif": "HEIF"}
_ANIMATED, _PAGED = ("GIF", "PNG", "WEBP", "AVIF"), ("TIFF",)
_WITH_ALPHA = ("PNG", "WEBP", "AVIF", "HEIF", "TIFF")
_QUALITY: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 92},
    "WEBP": {"quality": 92},
    "AVIF": {"quality": 85, "speed": 8},
    "HEIF": {"quality": 70, "enc_params": {"preset": "superfast"}},
    "PNG": {"compress_level": 3},
    "TIFF": {"compression": "tiff_adobe_deflate"},
}
_HEIF_COLOUR = ("color_primaries", "transfer_characteristics")


class PictureWriter:
    """Writes the very pixels that were searched: upright, and 8 bits deep."""

    def __init__(self, path: Path, style: Style, source: Path) -> None:
        self._path, self._style, self._source = path, style, open_image(source.read_bytes())
        self._format = FORMATS[path.suffix.lower()]
        self._images: list[Image.Image] = []
        self._times: list[float] = []

    def add(self, still: Frame, until: float, cover: Cover) -> None:
        assert isinstance(still, Still)
        pixels = still.pixels()
        array = pixels.copy() if pixels.ndim == 2 else still.bgr()
        alpha = self._alpha(array.shape[:2])
        paint([plane_of(array)], still.size, cover, self._style)
        if array.ndim == 2:
            image = Image.fromarray(array)
        else:
            image = Image.frombuffer("RGB", still.size, array, "raw", "BGR", 0, 1)
        if alpha is not None:
            paint([plane_of(alpha)._replace(black=255)], still.size, cover, "solid")
            image = _off_white(np.asarray(image.convert("RGB")), alpha)
        self._images.append(image)
        self._times.append(until - still.time)

    def finish(self) -> None:
        (first, *others), options = self._images, _QUALITY.get(self._format, {}) | self._colour()
        is_animation = bool(others) and self._times[0] > 0
        if others and self._format not in (kinds := _ANIMATED if is_animation else _PAGED):
            suffixes = ", ".join(suffix for suffix, kind in FORMATS.items() if kind in kinds)
            raise ValueError(f"it has {len(self._images)} pictures, so its copy's name has to end in one of {suffixes}")
        if others:
            options |= {"save_all": True, "append_images": others}
        if is_animation:
            options["duration"] = np.diff(np.cumsum([0, *self._times]).round(3) * 1000).round().astype(int).tolist()
            options |= {"loop": self._source.info["loop"]} if "loop" in self._source.info else {}
        if self._format == "HEIF":
            from pillow_heif import register_heif_opener

            register_heif_opener()
        first.save(self._path, self._format, **{key: value for key, value in options.items() if value is not None})

    def abandon(self) -> None:
        self._images.clear()

    def _colour(self) -> dict[str, Any]:
        source, options = self._source, {}
        profile = source.info.get("icc_profile") or b""
        if profile[16:20] == (b"GRAY" if self._images[0].mode == "L" else b"RGB "):  # not that of the inks
            options["icc_profile"] = profile
        elif self._format == "HEIF" and (tags := source.info.get("nclx_profile")):
            options |= {key: tags[key] for key in _HEIF_COLOUR}
        is_jpeg = isinstance(source, JpegImagePlugin.JpegImageFile) and source.mode == self._images[0].mode
        if is_jpeg and self._format == "JPEG" and exif_orientation(source) == UPRIGHT:
            # Under its own tables, the rest of the picture loses next to nothing.
            sampling = JpegImagePlugin.get_sampling(source)
            options |= {"qtables": source.quantization, "subsampling": sampling, "quality": None}  # type: ignore[attr-defined]
        return options

    def _alpha(self, shape: tuple[int, ...]) -> NDArray[np.uint8] | None:
        """The next picture's, unless it is opaque."""
        source = self._source
        if self._format not in _WITH_ALPHA or source.mode == "LAB" or not source.has_transparency_data:
            return None
        if source.format in _PAGED and getattr(source, "n_frames", 1) > 1:
            return None
        if self._images:
            source.seek(len(self._images))
        source.load()
        alpha = exif_orientation(source).apply(np.asarray(source.convert("RGBA").getchannel("A"))).copy()
        return alpha if alpha.shape == shape else None


def _off_white(on_white: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> Image.Image:
    """The colours that give `on_white`. The source's own could hold a transparent face, which no search sees."""
    colours = 255 - (255 - on_white).astype(np.uint16) * 255 // np.maximum(alpha, 1)[..., None].astype(np.int32)
    return Image.fromarray(np.dstack([colours.clip(0).astype(np.uint8), alpha]))

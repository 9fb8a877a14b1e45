"""Boxes, ids, scores and landmarks drawn on a copy of the picture.

Video is drawn on in YUV, which spares two conversions of every frame on its way to the encoder.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ..media.frame import YUV_BLACK, planes_of
from ..pipeline.results import Result
from .sizes import inner_size, within

Colour = tuple[int, int, int]
"""Blue, green, red."""
_PALETTE: list[Colour] = [
    (110, 225, 70),
    (255, 200, 70),
    (60, 200, 255),
    (220, 140, 255),
    (90, 150, 255),
    (220, 235, 90),
    (90, 240, 220),
    (255, 160, 170),
]
_INK: Colour = (20, 20, 20)
_WHITE: Colour = (255, 255, 255)
_BGR_TO_YUV = np.array([[0.098, 0.504, 0.257], [0.439, -0.291, -0.148], [-0.071, -0.368, 0.439]])


class _Plane(NamedTuple):
    samples: NDArray[np.uint8]
    subsampling_shift: int
    value_of: Callable[[Colour], Colour | int]


class Overlay:
    """The usual `Renderer`."""

    hides_faces = False

    def bgr(self, result: Result, longest_side: int | None = None, mirror: bool = False) -> NDArray[np.uint8]:
        image = result.decoded.bgr(within((result.width, result.height), longest_side), mirror)
        _draw([_Plane(image, 0, lambda colour: colour)], result, mirror)
        return image

    def yuv(self, result: Result, size: tuple[int, int]) -> av.VideoFrame:
        inner = inner_size((result.width, result.height), size)
        frame = result.decoded.yuv(inner, size)
        if len(result.faces):
            planes = [
                _Plane(samples, min(index, 1), lambda colour, index=index: _yuv(colour)[index])  # type: ignore[misc]
                for index, samples in enumerate(planes_of(frame, inner))
            ]
            _draw(planes, result, False)
        return frame


def caption(image: NDArray[np.uint8], text: str) -> None:
    """Write in the bottom left corner of a BGR picture."""
    label = _label(text, max(12, min(image.shape[:2]) // 40), _INK, _WHITE)[: image.shape[0], : image.shape[1]]
    image[-label.shape[0] :, : label.shape[1]] = label


def _draw(planes: list[_Plane], result: Result, mirror: bool) -> None:
    height, width = planes[0].samples.shape[:2]
    scale = np.array([width / result.width, height / result.height])
    line, font_size = max(2, min(width, height) // 360), max(12, min(width, height) // 50)

    def place(points: NDArray[np.float32]) -> list[list[int]]:
        scaled = points.reshape(-1, 2) * scale
        if mirror:
            scaled[:, 0] = width - scaled[:, 0]
        placed: list[list[int]] = scaled.round().astype(int).tolist()
        return placed

    def fill(left: int, top: int, right: int, bottom: int, colour: Colour) -> None:
        if right > 0 and bottom > 0:
            for samples, shift, value_of in planes:
                rows = slice(max(top, 0) >> shift, (bottom + shift) >> shift)
                samples[rows, max(left, 0) >> shift : (right + shift) >> shift] = value_of(colour)

    for face in result.faces:
        colour = _PALETTE[(face.id or 0) % len(_PALETTE)]
        (x1, top), (x2, bottom) = place(face.xyxy)
        left, right = sorted((x1, x2))
        fill(left, top, right, top + line, colour)
        fill(left, bottom - line, right, bottom, colour)
        fill(left, top, left + line, bottom, colour)
        fill(right - line, top, right, bottom, colour)
        if face.landmarks is not None:
            radius = min(line, max(1, (right - left) // 40))
            for x, y in place(face.landmarks):
                fill(x - radius, y - radius, x + radius, y + radius, colour)
        text = f"{face.score:.2f}" if face.id is None else f"#{face.id}  {face.score:.2f}"
        label = _label(text, font_size, planes[0].value_of(colour), planes[0].value_of(_INK))[:height, :width]
        rows, columns = label.shape[:2]
        x, y = max(0, min(left, width - columns)), max(0, top - rows)
        fill(x, y, x + columns, y + rows, colour)
        planes[0].samples[y : y + rows, x : x + columns] = label


@lru_cache(maxsize=1024)
def _label(text: str, font_size: int, paper: Colour | int, ink: Colour | int) -> NDArray[np.uint8]:
    font = _font(font_size)
    size = round(font.getlength(text) + font_size / 2), round(font_size * 1.3)
    label = Image.new("L" if isinstance(paper, int) else "RGB", size, paper)
    ImageDraw.Draw(label).text((size[0] / 2, size[1] / 2), text, ink, font, anchor="mm")
    return np.asarray(label)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _yuv(colour: Colour) -> list[int]:
    return [round(value) for value in _BGR_TO_YUV @ colour + YUV_BLACK]

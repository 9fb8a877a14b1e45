"""The picture with its faces hidden, and nothing drawn on it."""

from __future__ import annotations

import av
import numpy as np
from numpy.typing import NDArray

from ..masking.painting import Cover, Plane, Style, paint
from ..media.frame import YUV_BLACK, planes_of
from ..pipeline.results import Result
from .sizes import inner_size, within


class Hiding:
    """The `Renderer` of `watch --blur`. A frame that was not searched for it is black."""

    hides_faces = True

    def __init__(self, style: Style) -> None:
        self._style = style

    def bgr(self, result: Result, longest_side: int | None = None, mirror: bool = False) -> NDArray[np.uint8]:
        image = result.decoded.bgr(within((result.width, result.height), longest_side), mirror)
        self._paint([Plane(image[:, ::-1] if mirror else image)], result)
        return image

    def yuv(self, result: Result, size: tuple[int, int]) -> av.VideoFrame:
        inner = inner_size((result.width, result.height), size)
        frame = result.decoded.yuv(inner, size)
        self._paint(list(map(Plane, planes_of(frame, inner), YUV_BLACK)), result)
        return frame

    def _paint(self, planes: list[Plane], result: Result) -> None:
        size = result.width, result.height
        if result.cover is None:
            paint(planes, size, Cover(boxes=[(0, 0, *size)]), "solid")
        else:
            paint(planes, size, result.cover, self._style)

"""The samples of arrays and of video frames, as planes to paint in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..media.orientation import UPRIGHT, Orientation
from .painting import Plane

if TYPE_CHECKING:
    from av import VideoFrame

_FULL_RANGE, _LIMITED_RANGE = 2, 1  # FFmpeg's AVColorRange


def plane_of(array: NDArray[np.uint8]) -> Plane:
    """Grey or colour, with or without alpha. A solid mask is opaque."""
    has_alpha = array.ndim == 3 and array.shape[2] in (2, 4)
    return Plane(array, (0,) * (array.shape[2] - 1) + (255,) if has_alpha else 0)


def planes_of(frame: VideoFrame, orientation: Orientation = UPRIGHT) -> list[Plane]:
    """Of planar YUV or grey, of any depth."""
    name, extra_bits = frame.format.name, frame.format.components[0].bits - 8
    is_full = frame.color_range != _LIMITED_RANGE if name.startswith("gray") else frame.color_range == _FULL_RANGE
    blacks = 0 if is_full or name.startswith("yuvj") else 16, 128, 128
    planes = []
    for plane, black in zip(frame.planes, blacks, strict=False):
        samples: Any = np.frombuffer(plane, "<u2" if extra_bits else np.uint8)  # type: ignore[call-overload]
        upright = orientation.apply(samples.reshape(plane.height, -1)[:, : plane.width])
        planes.append(Plane(upright, black << extra_bits))
    return planes

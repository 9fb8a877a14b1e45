"""A decoded picture on its way to the detector, and its upright colour forms."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from time import perf_counter
from typing import SupportsFloat

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from .hdr import is_hdr, tone_mapped
from .matrices import bgr_of_ycgco, is_ycgco, stand_in_for
from .orientation import UPRIGHT, Orientation, display_scale, orientation_of

USUAL_FPS = 30.0
YUV_BLACK = (16, 128, 128)
COLOUR_TAGS = ("colorspace", "color_range", "color_trc", "color_primaries")


@dataclass(slots=True, eq=False)
class Frame:
    picture: av.VideoFrame | NDArray[np.uint8]
    """What the detector reads: a frame of video as it was stored, or an upright still."""
    time: float = 0.0
    pixel_aspect: float = 1.0
    fps: float = USUAL_FPS
    """The rate that the source declares."""
    decode_seconds: float = 0.0
    decoded_at: float = field(default_factory=perf_counter)
    number: int = 0
    """Its place among the frames of its source, from 0."""
    is_empty: bool = False
    """A dozing camera's keyframe, which has been searched already and shows no face."""
    was_held: bool = False
    """Decoded late, as its camera woke. `decoded_at` is when it came."""
    # PyAV changes a frame's colour tags while it converts it, so two threads must take turns.
    _converting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height that a player shows."""
        picture = self.picture
        if isinstance(picture, np.ndarray):
            return picture.shape[1], picture.shape[0]
        width, height = picture.width, picture.height
        if self.pixel_aspect != 1:
            width = round(width * display_scale(width, self.pixel_aspect, False)[0])
        return (height, width) if orientation_of(picture).swapped else (width, height)

    @property
    def is_keyframe(self) -> bool:
        return getattr(self.picture, "key_frame", True)

    @property
    def _orientation(self) -> Orientation:
        return orientation_of(self.picture) if isinstance(self.picture, av.VideoFrame) else UPRIGHT

    def bgr(self, size: tuple[int, int] | None = None, mirror: bool = False) -> NDArray[np.uint8]:
        """A new upright array, of the displayed size unless `size` is given."""
        converted, is_new = self._convert("bgr24", size or self.size)
        array = self._orientation.apply(np.asarray(converted.to_ndarray(), np.uint8))
        if mirror:
            array = array[:, ::-1]
        if is_new and array.flags.c_contiguous:
            return array
        if array.strides[1] == 3:
            return array.copy()
        # NumPy copies turned or mirrored pixels several times faster a channel at a time.
        copy = np.empty(array.shape, np.uint8)
        for channel in range(3):
            copy[..., channel] = array[..., channel]
        return copy

    def yuv(self, size: tuple[int, int], canvas: tuple[int, int]) -> av.VideoFrame:
        """A new 4:2:0 frame of size `canvas`, with the upright picture in its middle. Both sizes are even."""
        converted, _ = self._convert("yuv420p", size)
        orientation = self._orientation
        upright = av.VideoFrame(*canvas, "yuv420p")
        for tag in COLOUR_TAGS:
            setattr(upright, tag, getattr(converted, tag))
        if size != canvas:
            for plane, black in zip(planes_of(upright), YUV_BLACK, strict=True):
                plane[:] = black
        for target, source in zip(planes_of(upright, size), planes_of(converted), strict=True):
            target[:] = orientation.apply(source)
        return upright

    def _convert(self, pixel_format: str, size: tuple[int, int]) -> tuple[av.VideoFrame, bool]:
        """The picture in another format and size, not yet turned, and whether its pixels are a copy."""
        picture = self.picture
        if isinstance(picture, np.ndarray):
            picture = av.VideoFrame.from_ndarray(picture, format="gray" if picture.ndim == 2 else "bgr24")
        stored = picture
        width, height = size[::-1] if self._orientation.swapped else size
        to_yuv = pixel_format == "yuv420p"
        with self._converting:
            if is_ycgco(picture):
                picture = bgr_of_ycgco(picture)
            if is_hdr(stored):
                picture = tone_mapped(picture, (width, height), stored)
            needs_matrix, matrix = picture.format.is_rgb or picture.format.has_palette, stand_in_for(picture)
            converted = picture.reformat(
                width,
                height,
                pixel_format,
                src_colorspace=matrix,
                dst_colorspace=Colorspace.ITU601 if to_yuv and needs_matrix else matrix,
                src_color_range=picture.color_range,
                dst_color_range=ColorRange.MPEG if to_yuv else ColorRange.JPEG,
                threads=1,
            )
        return converted, converted is not stored


def upright(frame: av.VideoFrame, pixel_aspect: SupportsFloat | None = 1) -> NDArray[np.uint8]:
    """A decoded frame as a player shows it, in a new BGR array: the picture that boxes and landmarks refer to."""
    if not isinstance(frame, av.VideoFrame):
        raise TypeError(f"the frame is a {type(frame).__name__}; an av.VideoFrame is wanted")
    return Frame(frame, pixel_aspect=display_scale(frame.width, pixel_aspect, False)[0]).bgr()


def planes_of(frame: av.VideoFrame, size: tuple[int, int] | None = None) -> list[NDArray[np.uint8]]:
    """Views of the planes of a 4:2:0 frame, or of the part of that `size` in their middle."""
    width, height = size or (frame.width, frame.height)
    left, top = (frame.width - width) // 4 * 2, (frame.height - height) // 4 * 2
    views = []
    for plane, shift in zip(frame.planes, (0, 1, 1), strict=True):
        rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
        views.append(rows[top >> shift : (top + height) >> shift, left >> shift : (left + width) >> shift])
    return views

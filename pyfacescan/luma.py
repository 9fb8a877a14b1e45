"""The pixels that the detector reads: an upright 8-bit view of an array or a decoded frame."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsFloat, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from .media.orientation import UPRIGHT, display_scale, orientation_of

if TYPE_CHECKING:
    from av import VideoFrame
    from PIL.Image import Image

MAX_SIDE = 65_535
MAX_PIXELS = 150_000_000

_WANTED = (
    "a uint8 array of shape (H, W), (H, W, 3) in BGR or (H, W, 4) in BGRA, an av.VideoFrame or a PIL image is wanted"
)
_UINT8 = np.dtype(np.uint8)
_UNTAGGED, _LIMITED = 0, 1  # FFmpeg's AVColorRange

# Formats whose samples lie among others. For luma, Cb and Cr: the plane, the bytes from one sample to the next, and the
# offset of the first one's most significant byte.
_INTERLEAVED = {
    "yuyv422": ((0, 2, 0), (0, 4, 1), (0, 4, 3)),
    "yvyu422": ((0, 2, 0), (0, 4, 3), (0, 4, 1)),
    "uyvy422": ((0, 2, 1), (0, 4, 0), (0, 4, 2)),
    "ya8": ((0, 2, 0),),
    "p010le": ((0, 2, 1), (1, 4, 1), (1, 4, 3)),
    **dict.fromkeys(("nv12", "nv16", "nv24"), ((0, 1, 0), (1, 2, 0), (1, 2, 1))),
    **dict.fromkeys(("nv21", "nv42"), ((0, 1, 0), (1, 2, 1), (1, 2, 0))),
}
_PACKED_COLOUR = {"bgr24", "rgb24", "bgra", "rgba", "argb", "abgr", "bgr0", "rgb0", "0rgb", "0bgr"}


class Pixels(NamedTuple):
    """Displayed coordinates are the array's, multiplied by the scales."""

    array: NDArray[np.uint8]
    """(H, W) luma, (H, W, 3) BGR or (H, W, 4) BGRA, with any strides."""
    limited_range: bool
    """Whether black is 16 and white is 235."""
    scale_x: float
    scale_y: float
    chroma: Sequence[NDArray[np.uint8]] = ()
    """Cb and Cr, of any one size, where `array` is the luma of a colour picture."""


Picture: TypeAlias = "NDArray[np.uint8] | VideoFrame | Image | Pixels"


def pixels_of(image: Picture, pixel_aspect: SupportsFloat | None = 1) -> Pixels:
    """View `image` upright. Only frames of more than 8 bits, and of unusual formats, are copied."""
    chroma: Sequence[NDArray[np.uint8]] = ()
    if isinstance(image, np.ndarray):
        array, limited_range, orientation = _checked_array(image), False, UPRIGHT
        width = array.shape[1]
    elif _is_frame(image):
        width, height = image.width, image.height
        check_size(width, height)
        read, limited_under = _layout(image.format.name)
        planes, orientation = read(image), orientation_of(image)
        array, *chroma = planes if orientation is UPRIGHT else map(orientation.apply, planes)
        limited_range = image.color_range in limited_under
    elif isinstance(image, Pixels):
        return image
    elif _is_pillows(image):
        from .media.pillow import shown

        check_size(*image.size)
        return pixels_of(shown(image), pixel_aspect)
    else:
        raise TypeError(f"the image is {'None' if image is None else f'a {type(image).__name__}'}; {_WANTED}")
    if pixel_aspect == 1:
        return tuple.__new__(Pixels, (array, limited_range, 1.0, 1.0, chroma))  # half the cost of Pixels(...)
    return Pixels(array, limited_range, *display_scale(width, pixel_aspect, orientation.swapped), chroma)


def _is_frame(image: object) -> TypeGuard[VideoFrame]:
    """Whoever holds one has imported av already."""
    return isinstance(image, getattr(sys.modules.get("av"), "VideoFrame", ()))


def _is_pillows(image: object) -> TypeGuard[Image]:
    return isinstance(image, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def check_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_PIXELS):
        raise ValueError(
            f"the image is {width}x{height} px; 1 to {MAX_SIDE:,} px a side "
            f"and at most {MAX_PIXELS // 1_000_000} megapixels are wanted"
        )


def _checked_array(array: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if array.dtype != _UINT8:
        raise TypeError(f"the image is an array of {array.dtype}; {_WANTED}")
    shape = array.shape
    if shape[2:] == (1,):
        array = array[:, :, 0]
    elif len(shape) < 2 or shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"the image has shape {shape}; {_WANTED}")
    check_size(shape[1], shape[0])
    return array


_Reader = Callable[["VideoFrame"], list[NDArray[np.uint8]]]


@cache
def _layout(name: str) -> tuple[_Reader, tuple[int, ...]]:
    """How to read a pixel format's planes, and the values of `color_range` under which they are of limited range."""
    from av import VideoFormat
    from av.video.plane import VideoPlane

    def view(plane: VideoPlane, shape: tuple[int, ...], steps: tuple[int, ...], offset: int, dtype: np.dtype) -> Any:
        bytes_per_row = plane.line_size
        if bytes_per_row < 0:
            offset -= (shape[0] - 1) * bytes_per_row
        return np.ndarray(shape, dtype, plane, offset, (bytes_per_row, *steps))  # type: ignore[arg-type]

    def samples(frame: VideoFrame, index: int, step: int, offset: int, dtype: np.dtype = _UINT8) -> Any:
        plane = VideoPlane(frame, index)  # `frame.planes` would build every plane
        width = (plane.width + 1) // 2 if (index, step) == (0, 4) else plane.width
        return view(plane, (plane.height, width), (step,), offset, dtype)

    def in_place(frame: VideoFrame) -> list[NDArray[np.uint8]]:
        return [samples(frame, *place) for place in places]

    def planar(frame: VideoFrame) -> list[NDArray[np.uint8]]:
        """The usual case, in few calls: with a cold cache they take as long as tracking a small frame does."""
        planes = frame.planes[: len(places)]
        if planes[0].line_size < 0:
            return in_place(frame)
        return [np.ndarray((each.height, each.width), _UINT8, each, 0, (each.line_size, 1)) for each in planes]  # type: ignore[arg-type]

    def narrowed(frame: VideoFrame) -> list[NDArray[np.uint8]]:
        deep = [samples(frame, index, 2, 0, np.dtype(">u2" if name.endswith("be") else "<u2")) for index, *_ in places]
        return [
            np.right_shift(plane, bits - 8, out=np.empty(plane.shape, np.uint8), casting="unsafe") for plane in deep
        ]

    def colour(frame: VideoFrame) -> list[NDArray[np.uint8]]:
        steps = (3 if name.endswith("24") else 4, name.index("g") - name.index("b"))
        return [view(VideoPlane(frame, 0), (frame.height, frame.width, 3), steps, name.index("b"), _UINT8)]

    def converted(frame: VideoFrame) -> list[NDArray[np.uint8]]:
        return [np.asarray(frame.to_ndarray(format="bgr24", threads=1), np.uint8)]

    # An untagged picture is of limited range if it is YUV, and of full range if it is grey.
    limited_under = (
        () if name.startswith("yuvj") else (_LIMITED,) if name.startswith(("gray", "ya")) else (_UNTAGGED, _LIMITED)
    )
    places = _INTERLEAVED.get(name) or [(index, 1, 0) for index in range(1 if name.startswith("gray") else 3)]
    if name in _PACKED_COLOUR:
        return colour, ()
    if name in _INTERLEAVED:
        return in_place, limited_under
    if name.startswith(("yuv", "gray")) and "msb" not in name and not name.startswith("grayf"):
        bits = VideoFormat(name).components[0].bits
        if bits <= 16:
            return (planar if bits == 8 else narrowed), limited_under
    return converted, ()

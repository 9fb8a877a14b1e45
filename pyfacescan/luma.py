"""The pixels that the detector reads: an upright 8-bit view of an array or a decoded frame."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, SupportsFloat, TypeAlias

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

# Formats whose luma lies among other samples: bytes per pixel, and the offset of its most significant byte.
_PACKED_LUMA = {"yuyv422": (2, 0), "yvyu422": (2, 0), "uyvy422": (2, 1), "ya8": (2, 0), "p010le": (2, 1)}
_PACKED_COLOUR = {"bgr24", "rgb24", "bgra", "rgba", "argb", "abgr", "bgr0", "rgb0", "0rgb", "0bgr"}


class Pixels(NamedTuple):
    """Displayed coordinates are the array's, multiplied by the scales."""

    array: NDArray[np.uint8]
    """(H, W) luma, (H, W, 3) BGR or (H, W, 4) BGRA, with any strides."""
    limited_range: bool
    """Whether black is 16 and white is 235."""
    scale_x: float
    scale_y: float


Picture: TypeAlias = "NDArray[np.uint8] | VideoFrame | Image | Pixels"


def pixels_of(image: Picture, pixel_aspect: SupportsFloat | None = 1) -> Pixels:
    """View `image` upright. Only frames of more than 8 bits, and of unusual formats, are copied."""
    if isinstance(image, np.ndarray):
        array, limited_range, orientation = _checked_array(image), False, UPRIGHT
        width = array.shape[1]
    # Whoever holds a frame has imported av already.
    elif isinstance(image, getattr(sys.modules.get("av"), "VideoFrame", ())):
        width, height = image.width, image.height
        check_size(width, height)
        read, limited_under = _layout(image.format.name)
        array, orientation = read(image, height, width), orientation_of(image)
        if orientation is not UPRIGHT:
            array = orientation.apply(array)
        limited_range = image.color_range in limited_under
    elif isinstance(image, Pixels):
        return image
    elif isinstance(image, getattr(sys.modules.get("PIL.Image"), "Image", ())):
        from .media.pillow import shown

        check_size(*image.size)
        return pixels_of(shown(image), pixel_aspect)
    else:
        raise TypeError(f"the image is {'None' if image is None else f'a {type(image).__name__}'}; {_WANTED}")
    if pixel_aspect == 1:
        return tuple.__new__(Pixels, (array, limited_range, 1.0, 1.0))  # half the cost of Pixels(...)
    return Pixels(array, limited_range, *display_scale(width, pixel_aspect, orientation.swapped))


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


_Reader = Callable[["VideoFrame", int, int], NDArray[np.uint8]]


@cache
def _layout(name: str) -> tuple[_Reader, tuple[int, ...]]:
    """How to read a pixel format, and the values of `color_range` under which the result is of limited range."""
    from av import VideoFormat
    from av.video.plane import VideoPlane

    def view(
        frame: VideoFrame, shape: tuple[int, ...], steps: tuple[int, ...], offset: int, dtype: np.dtype
    ) -> NDArray[np.uint8]:
        plane = VideoPlane(frame, 0)  # `frame.planes` would build the chroma planes too
        bytes_per_row = plane.line_size
        if bytes_per_row < 0:
            offset -= (shape[0] - 1) * bytes_per_row
        return np.ndarray(shape, dtype, plane, offset, (bytes_per_row, *steps))  # type: ignore[arg-type]

    def luma(step: int, offset: int) -> _Reader:
        return lambda frame, height, width: view(frame, (height, width), (step,), offset, _UINT8)

    def colour(frame: VideoFrame, height: int, width: int) -> NDArray[np.uint8]:
        steps = (3 if name.endswith("24") else 4, name.index("g") - name.index("b"))
        return view(frame, (height, width, 3), steps, name.index("b"), _UINT8)

    def deep_luma(frame: VideoFrame, height: int, width: int) -> NDArray[np.uint8]:
        samples = view(frame, (height, width), (2,), 0, np.dtype(">u2" if name.endswith("be") else "<u2"))
        narrowed = np.empty((height, width), np.uint8)
        np.right_shift(samples, bits - 8, out=narrowed, casting="unsafe")
        return narrowed

    def converted(frame: VideoFrame, height: int, width: int) -> NDArray[np.uint8]:
        return np.asarray(frame.to_ndarray(format="bgr24", threads=1), np.uint8)

    # An untagged picture is of limited range if it is YUV, and of full range if it is grey.
    limited_under = (
        () if name.startswith("yuvj") else (_LIMITED,) if name.startswith(("gray", "ya")) else (_UNTAGGED, _LIMITED)
    )
    if name in _PACKED_COLOUR:
        return colour, ()
    if name in _PACKED_LUMA:
        return luma(*_PACKED_LUMA[name]), limited_under
    if name.startswith(("yuv", "gray", "nv")) and "msb" not in name and not name.startswith(("grayf", "nv20")):
        bits = VideoFormat(name).components[0].bits
        if bits <= 16:
            return (luma(1, 0) if bits == 8 else deep_luma), limited_under
    return converted, ()

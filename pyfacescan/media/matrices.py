"""The colour matrices that FFmpeg's scaler refuses, by their numbers in ITU-T H.273."""

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

_ACCEPTED = {0, 1, 2, 4, 5, 6, 7, 9}
_YCGCO = {8, 16, 17}
_WIDE_GAMUT = {10, 11, 14, 15}


def stand_in_for(picture: av.VideoFrame) -> Colorspace | None:
    """The nearest matrix that the scaler accepts, or None if that is the picture's own."""
    if picture.colorspace in _ACCEPTED:
        return None
    return Colorspace.BT2020 if picture.colorspace in _WIDE_GAMUT else Colorspace.ITU709


def is_ycgco(picture: av.VideoFrame) -> bool:
    return picture.colorspace in _YCGCO and picture.format.name.startswith("yuv")


def bgr_of_ycgco(picture: av.VideoFrame) -> av.VideoFrame:
    """No other matrix is near this one, whose chroma is green and orange."""
    planes = picture.reformat(
        format="yuv444p",
        src_colorspace=Colorspace.ITU709,
        dst_colorspace=Colorspace.ITU709,
        src_color_range=ColorRange.JPEG,  # so that the samples stay as they are
        dst_color_range=ColorRange.JPEG,
        threads=1,
    )
    luma, green, orange = planes.to_ndarray().astype(np.float32) - np.array([[[0]], [[128]], [[128]]], np.float32)
    bgr = np.stack([luma - green - orange, luma + green, luma - green + orange], axis=2)
    if picture.color_range != ColorRange.JPEG:
        bgr = (bgr - 16) * (255 / 219)
    return av.VideoFrame.from_ndarray(bgr.round().clip(0, 255).astype(np.uint8), format="bgr24")

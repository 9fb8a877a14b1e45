"""High dynamic range video as an ordinary screen shows it. Taken as they are, its pictures look grey and flat."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import av
import numpy as np
from numpy.typing import NDArray

from .matrices import stand_in_for

if TYPE_CHECKING:
    from PIL.ImageFilter import Color3DLUT

PQ, HLG = 16, 18
"""FFmpeg's numbers for the two transfer curves of BT.2100."""
_BT2020 = 9
_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
# Light up to this share of white is kept, and the rest is squeezed in above it. FFmpeg's own mappings either clip
# the highlights or darken everything, and take seconds to set up.
_KNEE = 0.6
_TABLE_SIDE = 65


def is_hdr(picture: av.VideoFrame) -> bool:
    return picture.color_trc in (PQ, HLG)


def tone_mapped(picture: av.VideoFrame, size: tuple[int, int], tagged: av.VideoFrame) -> av.VideoFrame:
    """An RGB frame of `size`, in BT.709's light and colours. `tagged` says what `picture` is in."""
    from PIL import Image

    # Planar, since the quick way to packed RGB rounds down, and the curve magnifies that.
    rgb = picture.reformat(
        *size, "gbrp", stand_in_for(picture), src_color_range=picture.color_range, dst_color_range="JPEG", threads=1
    )
    table = _table(int(tagged.color_trc), tagged.color_primaries == _BT2020)
    mapped = av.VideoFrame.from_ndarray(np.asarray(Image.fromarray(rgb.to_ndarray()).filter(table)), "rgb24")
    mapped.color_trc = mapped.color_primaries = 1
    return mapped


@cache
def _table(curve: int, is_wide: bool) -> Color3DLUT:
    from PIL.ImageFilter import Color3DLUT

    levels = np.linspace(0, 1, _TABLE_SIDE)
    signal = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)  # red runs fastest
    light = (_pq_nits(signal) if curve == PQ else _hlg_nits(signal)) / _WHITE_NITS
    light = (light @ _TO_BT709.T if is_wide else light).clip(0)
    # All three channels are scaled alike, which keeps the hue.
    brightest = light.max(axis=-1, keepdims=True).clip(_KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest
    return Color3DLUT(_TABLE_SIDE, (light ** (1 / 2.4)).astype(np.float32))


def _pq_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    power = signal ** (1 / 78.84375)
    return np.asarray(10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125))


def _hlg_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(_HLG_PEAK_NITS * scene * (scene @ _LUMINANCE)[..., None] ** 0.2)

"""How a stored picture maps to the one that a player shows: quarter turns, mirroring and pixel aspect."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from av import VideoFrame

MAX_PIXEL_ASPECT = 16


def upright_view(array: NDArray[np.uint8], frame: VideoFrame) -> tuple[NDArray[np.uint8], bool]:
    """`array` turned and mirrored as `frame` asks, without a copy, and whether its axes were swapped."""
    side_data = frame.side_data
    matrix = side_data.get("DISPLAYMATRIX") if side_data else None
    if matrix is None:
        return array, False
    # The matrix shows the stored point (x, y) at (a*x + c*y, b*x + d*y). `frame.rotation` would hide a mirroring.
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    swapped = abs(b) + abs(c) > abs(a) + abs(d)
    if swapped:
        array, a, d = array.swapaxes(0, 1), c, b
    return array[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], swapped


def display_scale(stored_width: int, pixel_aspect: SupportsFloat | None, swapped: bool) -> tuple[float, float]:
    """The horizontal and vertical stretch that makes pixels square. The stretched size is a whole number."""
    try:
        # FFmpeg reports an unknown aspect as zero or None, and players then assume square pixels.
        aspect = float(pixel_aspect or 1)
    except (TypeError, ValueError):
        raise TypeError(f"pixel_aspect is {pixel_aspect!r}; a number is wanted") from None
    if not 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT:
        raise ValueError(f"pixel_aspect is {aspect:g}; 1/{MAX_PIXEL_ASPECT} to {MAX_PIXEL_ASPECT} is wanted")
    stretch = max(1, round(stored_width * aspect)) / stored_width
    return (1.0, stretch) if swapped else (stretch, 1.0)

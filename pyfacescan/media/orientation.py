"""How a stored picture maps to the one that a player shows: quarter turns, mirroring and pixel aspect."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from av import VideoFrame

MAX_PIXEL_ASPECT = 16


class Orientation(NamedTuple):
    """Swap the axes if `swapped`, then step through rows and columns forwards (1) or backwards (-1)."""

    swapped: bool = False
    row_step: int = 1
    column_step: int = 1

    def apply(self, array: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """An upright view of a stored picture."""
        return (array.swapaxes(0, 1) if self.swapped else array)[:: self.row_step, :: self.column_step]

    def turned(self, degrees: int) -> Orientation:
        """This, and then a clockwise turn by a multiple of 90 degrees."""
        swapped, row_step, column_step = self
        for _ in range(degrees // 90 % 4):
            swapped, row_step, column_step = not swapped, column_step, -row_step
        return Orientation(swapped, row_step, column_step)

    @property
    def matrix(self) -> list[int]:
        """FFmpeg's display matrix."""
        across, down = self.column_step << 16, self.row_step << 16
        a, b, c, d = (0, down, across, 0) if self.swapped else (across, 0, 0, down)
        return [a, b, 0, c, d, 0, 0, 0, 1 << 30]


UPRIGHT = Orientation()


def orientation_of(frame: VideoFrame) -> Orientation:
    side_data = frame.side_data
    matrix = side_data.get("DISPLAYMATRIX") if side_data else None
    if matrix is None:
        return UPRIGHT
    # The matrix shows the stored point (x, y) at (a*x + c*y, b*x + d*y). `frame.rotation` would hide a mirroring.
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    swapped = abs(b) + abs(c) > abs(a) + abs(d)
    across, down = (c, b) if swapped else (a, d)
    return Orientation(swapped, -1 if down < 0 else 1, -1 if across < 0 else 1)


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

"""Turning a result into pixels to show."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import av
    import numpy as np
    from numpy.typing import NDArray

    from ..pipeline.results import Result


class Renderer(Protocol):
    """Every output that shows a whole picture gets it from the run's one renderer, in any thread."""

    hides_faces: bool
    """If so, no frame may be shown but through it, and with the result of that very frame."""

    def bgr(self, result: Result, longest_side: int | None = None, mirror: bool = False) -> NDArray[np.uint8]:
        """A new upright array."""

    def yuv(self, result: Result, size: tuple[int, int]) -> av.VideoFrame:
        """A new 4:2:0 frame of exactly `size`. A picture of another shape gets black bars."""

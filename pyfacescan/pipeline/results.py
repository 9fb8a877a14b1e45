"""One frame's faces."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..faces import Faces

if TYPE_CHECKING:
    from ..masking.painting import Cover
    from ..media.frame import Frame
    from ..tracker import Tracked


@dataclass(eq=False)
class Result:
    """A plain record, with its picture beside it. Pickling leaves the picture behind."""

    source: str
    """The source's name. It never holds a password."""
    frame: int
    """Counted from 0, dropped frames included."""
    time: float
    """Seconds from the start of a file, or from when watching a camera began."""
    width: int
    height: int
    faces: Faces
    detect_seconds: float = field(default=0.0, repr=False)
    unix_time: float = field(default=0.0, repr=False)
    """When the frame was decoded."""
    picture: Frame | None = field(default=None, repr=False)
    tracked: Tracked | None = field(default=None, repr=False)
    """All that the tracker knows, ignored regions included."""
    cover: Cover | None = field(default=None, repr=False)
    """What `--blur` hides."""

    @property
    def utc(self) -> datetime:
        return datetime.fromtimestamp(self.unix_time, UTC)

    @property
    def decoded(self) -> Frame:
        if self.picture is None:
            raise ValueError("this result has no picture: pickling leaves that behind, so send `result.image` with it")
        return self.picture

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """The upright picture in BGR, converted on first use. It is yours to draw on."""
        return self.decoded.bgr()

    def without_picture(self) -> Result:
        return replace(self, picture=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.without_picture())

    def __copy__(self) -> Result:
        return replace(self)


def unix_time_of(frame: Frame) -> float:
    return time.time() - (time.perf_counter() - frame.decoded_at)

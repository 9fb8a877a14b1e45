"""What happened at a source. docs/visits.md defines the record."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..faces import Faces

if TYPE_CHECKING:
    from ..media.frame import Frame

FORMAT_VERSION = 1
PUBLIC_KINDS = ("start", "end", "offline", "online")
Kind = Literal["start", "end", "offline", "online", "update", "closed"]
"""Only outputs hear of "update", a visit's better picture, and "closed", the end of a source."""
_MARGIN = 0.75  # of the face's width and height, on each side


@dataclass(eq=False)
class Best:
    """A visit's best sighting. Pickling leaves the picture behind."""

    time: float
    face: Faces = field(repr=False)
    """One row."""
    quality: float
    picture: Frame | None = field(default=None, repr=False)
    jpeg: bytes | None = field(default=None, repr=False)
    """`image`, for the outputs that want it."""

    @property
    def box(self) -> list[float]:
        return [round(side, 1) for side in self.face.xyxy[0].tolist()]

    @property
    def score(self) -> float:
        return float(self.face.scores[0])

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """The face with its surroundings, upright and in BGR."""
        if self.picture is None:
            raise ValueError("this event has no picture: pickling leaves that behind, so send `best.image` with it")
        box = self.face.xyxy[0]
        margin = (box[2:] - box[:2]) * _MARGIN + 1
        left, top, right, bottom = np.r_[box[:2] - margin, box[2:] + margin].clip(0).astype(int)
        return self.picture.bgr()[top:bottom, left:right].copy()

    def __getstate__(self) -> dict[str, Any]:
        return vars(replace(self, picture=None))


@dataclass(eq=False)
class Event:
    kind: Kind
    source: str
    time: float
    """On the source's clock. A visit starts at its first sighting and ends at its last."""
    unix_time: float = field(repr=False)
    visit: str | None = None
    id: int | None = None
    duration: float | None = None
    """From the first sighting to the latest."""
    best: Best | None = None
    snapshot: str | None = None
    clip: str | None = None
    clip_time: float | None = None
    """Seconds into `clip` at which the visit starts."""
    reason: str | None = None
    """Why the source is offline."""

    @property
    def utc(self) -> datetime:
        return datetime.fromtimestamp(self.unix_time, UTC)

    def record(self, live: bool = True) -> dict[str, Any]:
        """The event as JSON has it. A file that is not played `live` has no time of day."""
        best = self.best and {
            "time": round(self.best.time, 6),
            "box": self.best.box,
            "score": round(self.best.score, 4),
            "quality": round(self.best.quality, 4),
        }
        record = {
            "event": self.kind,
            "source": self.source,
            "visit": self.visit,
            "id": self.id,
            "time": round(self.time, 6),
            "utc": self.utc.isoformat(timespec="milliseconds") if live else None,
            "duration": None if self.duration is None or self.kind == "start" else round(self.duration, 6),
            "best": best,
            "snapshot": self.snapshot,
            "clip": self.clip,
            "clip_time": None if self.clip_time is None else round(self.clip_time, 3),
            "reason": self.reason,
            "version": FORMAT_VERSION,
        }
        return {key: value for key, value in record.items() if value is not None}

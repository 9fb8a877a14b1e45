"""How a source is doing, for readouts. Any thread may read it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median

_RECENT_RESULTS = 60
_RECENT_SECONDS = 2.0


class State(StrEnum):
    CONNECTING = "connecting"
    WAITING = "waiting"
    LIVE = "live"
    DOZING = "dozing"
    STALLED = "stalled"
    RETRYING = "retrying"
    ENDED = "ended"


@dataclass
class Status:
    name: str
    state: State = State.CONNECTING
    reason: str = ""
    error: Exception | None = None
    """What ended the source, if it did not end well."""
    frames: int = 0
    """Frames received, whether searched or not."""
    searched: int = 0
    search_seconds: float = 0.0
    dropped: int = 0
    """Frames that were lost because we were too slow. Those that `max_fps` leaves out do not count."""
    retries: int = 0
    faces: int = 0
    """In the latest frame, and 0 in an outage."""
    rhythm: float = 0.0
    """The usual gap between a camera's frames, in seconds."""
    _recent: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=_RECENT_RESULTS), repr=False)

    @property
    def is_up(self) -> bool:
        """Whether frames are flowing."""
        return self.state is State.LIVE or self.state is State.DOZING

    def count(self, faces: int, finished_at: float, detect_seconds: float) -> None:
        self.searched += 1
        self.search_seconds += detect_seconds
        self.faces = faces if self.is_up else 0
        self._recent.append((finished_at, detect_seconds))

    @property
    def fps(self) -> float:
        """Frames searched a second, lately."""
        times = [finished_at for finished_at, _ in self._recent.copy()]
        if len(times) < 2 or not self.is_up:
            return 0.0
        # What came before an outage must not lower the rate after it.
        times = [time for time in times if time >= min(times[-1] - _RECENT_SECONDS, times[-2])]
        return (len(times) - 1) / (times[-1] - times[0])

    @property
    def detect_seconds(self) -> float:
        """The usual time to search a frame, lately."""
        return median([seconds for _, seconds in self._recent.copy()] or [0.0])

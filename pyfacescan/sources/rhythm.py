"""How long a camera may be silent, going by how often it sends a frame."""

from __future__ import annotations

from collections import deque

STALL_SECONDS = 2.5
SHORTEST_PATIENCE_SECONDS = 5.5
FIRST_PATIENCE_SECONDS = 15.0
_LONGEST_PATIENCE_SECONDS = 120.0
_GAPS = 8


class Rhythm:
    def __init__(self, timeout: float | None = None) -> None:
        """A `timeout` is the user's own limit on silence, and replaces ours."""
        self.least = 0.0
        """For a stream that arrives in segments, the longest that one may be."""
        self._timeout, self._first_patience = timeout, FIRST_PATIENCE_SECONDS
        self._gaps: deque[float] = deque(maxlen=_GAPS)
        self._last: float | None = None

    def add(self, time: float) -> float:
        """Note a frame's time, and give the gap before it."""
        gap, self._last = 0.0 if self._last is None else time - self._last, time
        if gap:
            self._gaps.append(gap)
        return gap

    def reconnect(self) -> None:
        if self._is_known:
            self._first_patience = min(max(FIRST_PATIENCE_SECONDS, 3 * self.seconds), _LONGEST_PATIENCE_SECONDS)
        elif self._last is not None:  # it may be slower than we allowed for
            self._first_patience = min(2 * self._first_patience, _LONGEST_PATIENCE_SECONDS)
        self._last = None
        self._gaps.clear()

    @property
    def seconds(self) -> float:
        """The second longest of the latest gaps between frames. One long gap may be the start of an outage."""
        return sorted([0.0, 0.0, *self._gaps.copy()])[-2]

    @property
    def first_patience(self) -> float:
        """The silence to bear before anything is known."""
        return self._timeout or self._first_patience

    @property
    def patience(self) -> float:
        """The silence after which we connect again."""
        if self._timeout or not self._is_known:
            return self.first_patience
        return max(SHORTEST_PATIENCE_SECONDS, 3 * self.seconds, self.least)

    @property
    def stall_seconds(self) -> float:
        """The silence after which we say that something is wrong."""
        return max(STALL_SECONDS, 2.5 * self.seconds, self.least) if self._is_known else self.first_patience

    @property
    def _is_known(self) -> bool:
        # The first packet often has no timestamp, so the first gap means little.
        return len(self._gaps) > 2

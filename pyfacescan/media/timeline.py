"""Times that always rise, from timestamps that may be missing, repeated or reset."""

import math
from time import perf_counter

_SMALLEST_STEP = 0.001
_LARGEST_REORDERING = 0.5
_LARGEST_DRIFT = 2.0
_LONGEST_LAG_SECONDS = 10.0
_LONGEST_SEGMENT_SECONDS = 15.0


class Timeline:
    """The times of frames, which come in the order that they are shown in."""

    def __init__(self, start: float | None = None) -> None:
        self._offset = None if start is None else -start
        self._last: float | None = None

    def place(self, stamp: float | None, step: float) -> float:
        """The time of the next frame, which would follow the last by `step` if nothing else were known."""
        time = 0.0 if self._last is None else self._last + step
        if stamp is not None:
            if self._offset is None or stamp + self._offset < (self._last or 0.0) - _LARGEST_REORDERING:
                self._offset = time - stamp
            if self._last is None or stamp + self._offset > self._last:
                time = stamp + self._offset
        self._last = time
        return time


class Clock:
    """The times of a file's video packets, in seconds from its start."""

    def __init__(self, start: float | None = None) -> None:
        self.offset = None if start is None else -start
        """From timestamps to times."""
        self._dts = self._decode_time = self.latest = -math.inf
        self._end = 0.0

    def place(self, pts: float | None, dts: float | None, duration: float) -> tuple[float, float]:
        """When the next packet is shown, and when it is decoded."""
        shown = dts if pts is None else pts
        if shown is None:
            time = decode_time = self._expected()
        else:
            went_back = dts is not None and dts < self._dts - _LARGEST_REORDERING
            if self.offset is None or went_back or self._has_drifted((shown if dts is None else dts) + self.offset):
                self.offset = self._expected() - shown
            time = shown + self.offset
            if dts is not None:
                self._dts, decode_time = dts, dts + self.offset
            else:  # early enough for the frames that are shown before this one and decoded after it
                decode_time = time if self._decode_time == -math.inf else time - max(1.0, 8 * duration)
        self._decode_time = max(decode_time, self._decode_time + _SMALLEST_STEP)
        if time > self.latest:
            self.latest, self._end = time, time + duration
        return time, self._decode_time

    def _expected(self) -> float:
        return self._end

    def _has_drifted(self, time: float) -> bool:
        return False


class LiveClock(Clock):
    """A camera's time, in seconds since we began to watch. It keeps the camera's spacing and our clock's pace."""

    def __init__(self) -> None:
        super().__init__()
        self.waited = 0.0
        """How long we waited for the packet that is placed next."""
        self._began = perf_counter()
        self._late_since = math.inf
        self._most_early = self._most_late = _LARGEST_DRIFT

    def now(self) -> float:
        return perf_counter() - self._began

    def reconnect(self, in_segments: bool = False) -> None:
        """A stream that comes `in_segments` is early by design, and is held back until its time."""
        self.offset, self._dts = None, -math.inf
        self._most_early, self._most_late = (_LONGEST_SEGMENT_SECONDS, 0.25) if in_segments else (_LARGEST_DRIFT,) * 2

    def _expected(self) -> float:
        return max(self.now(), self.latest + _SMALLEST_STEP)

    def _has_drifted(self, time: float) -> bool:
        now = self.now()
        if now - time <= self._most_late:
            self._late_since = math.inf
            return time - now > self._most_early
        # Packets that were waiting for us are late through our own fault, and we will catch up with them.
        self._late_since = min(self._late_since, now)
        return self.waited > self._most_late / 2 or now - self._late_since > _LONGEST_LAG_SECONDS

"""Times that always rise, from timestamps that may be missing, repeated or reset."""

from time import perf_counter

_SMALLEST_STEP = 0.001
_LARGEST_REORDERING = 0.5
_LARGEST_DRIFT = 2.0


class Timeline:
    """A file's time, in seconds from its start."""

    def __init__(self, start: float | None = None) -> None:
        self._offset = None if start is None else -start
        self._last: float | None = None

    def place(self, stamp: float | None, step: float) -> float:
        """The time of the next frame, which would follow the last by `step` if nothing else were known."""
        time = self._expected(step)
        if stamp is not None:
            if self._offset is None or self._is_break(stamp + self._offset):
                self._offset = time - stamp
            if self._last is None or stamp + self._offset > self._last:
                time = stamp + self._offset
        self._last = time
        return time

    def _expected(self, step: float) -> float:
        return 0.0 if self._last is None else self._last + step

    def _is_break(self, time: float) -> bool:
        return time < (self._last or 0.0) - _LARGEST_REORDERING


class LiveTimeline(Timeline):
    """A camera's time, in seconds since we began to watch. It keeps the camera's spacing and our clock's pace."""

    def __init__(self) -> None:
        super().__init__()
        self._began = perf_counter()

    def reconnect(self) -> None:
        self._offset = None

    def _expected(self, step: float) -> float:
        return max(perf_counter() - self._began, (self._last or 0.0) + _SMALLEST_STEP)

    def _is_break(self, time: float) -> bool:
        return abs(time - (perf_counter() - self._began)) > _LARGEST_DRIFT

"""The frames that wait between a reader and whoever searches them. The newest wins."""

from __future__ import annotations

import threading
from collections import deque
from time import perf_counter

from ..media.frame import Frame

# Networks deliver frames in bursts. A frame this young is kept although a newer one has come.
_BURST_SECONDS = 0.03
_BURST_FRAMES = 4
# The frames that a dozing camera held are all worth searching, but not at the price of falling far behind.
_HELD_PATIENCE_SECONDS = 2.0


class Newest:
    def __init__(self) -> None:
        self.dropped = 0
        self._frames: deque[Frame] = deque()
        self._lock = threading.Lock()
        self._taken = threading.Condition(self._lock)
        self._patience = _HELD_PATIENCE_SECONDS

    def __len__(self) -> int:
        return len(self._frames)

    def put(self, frame: Frame) -> bool:
        """Whether no other frame was waiting."""
        frames = self._frames
        with self._lock:
            if frames and frames[-1].was_held:
                began = perf_counter()
                self._taken.wait_for(lambda: len(frames) < _BURST_FRAMES, self._patience)
                self._patience -= perf_counter() - began
            elif not frame.was_held:
                self._patience = _HELD_PATIENCE_SECONDS
            frames.append(frame)
            if len(frames) == 1:
                return True
            self._drop_stale()
            return False

    def take(self) -> tuple[Frame | None, bool]:
        """The next frame, and whether another is waiting."""
        frames = self._frames
        with self._lock:
            if len(frames) > 1:
                self._drop_stale()
                self._taken.notify()
            return frames.popleft() if frames else None, bool(frames)

    def _drop_stale(self) -> None:
        frames, too_old = self._frames, perf_counter() - _BURST_SECONDS
        while len(frames) > _BURST_FRAMES or (
            len(frames) > 1 and frames[0].decoded_at < too_old and not frames[0].was_held
        ):
            frames.popleft()
            self.dropped += 1

"""What encoded and copied recordings share: one file after another, and starting afresh after a failure."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from ...pipeline.events import Event
from ...storage.paths import writing
from ...storage.shelf import Shelf
from .. import Output
from .soundtrack import Soundtrack
from .video_file import VideoFile

RETRY_SECONDS = 3.0
# A muxer holds a second before it writes, so less than this proves nothing.
_PROOF_SECONDS = 2.5


class Recorder(Output):
    def __init__(self, name: str, source: str | None, shelf: Shelf, segment_seconds: float | None) -> None:
        super().__init__(name, source)
        self.shelf, self._segment_seconds = shelf, segment_seconds or math.inf
        self._file: VideoFile | None = None
        self._sound: Soundtrack | None = None
        self._retry_at = -math.inf
        self._latest: deque[VideoFile] = deque(maxlen=16)
        self._clips: dict[str | None, tuple[str, float]] = {}

    def has_recovered(self) -> bool:
        return self._file is not None and self._file.end - self._file.origin > _PROOF_SECONDS

    @property
    def _is_resting(self) -> bool:
        return monotonic() < self._retry_at

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """A muxer that has failed once is of no more use."""
        try:
            with writing(self._file.path if self._file else self.shelf.pattern.text):
                yield
        except Exception:
            file, self._file, self._retry_at = self._file, None, monotonic() + RETRY_SECONDS
            if file:
                file.abandon()
            raise

    def _open_file(self, origin: float, unix_time: float, ticks: int = 90_000) -> VideoFile:
        self._sound = None
        self._file = VideoFile(self.shelf, origin, unix_time, ticks)
        self._latest.append(self._file)
        return self._file

    def _close_file(self) -> None:
        if self._file:
            self._check_file()
        if self._file:
            if self._sound:
                self._sound.flush()
            file, self._file = self._file, None
            file.close()

    def _check_file(self) -> None:
        """Drop a file that was removed, with its folder perhaps, so that a new one is begun."""
        if self._file and self._file.was_removed:
            self.status.lose(f"{self._file.path} was removed while it was being written")
            file, self._file = self._latest.pop(), None
            self._clips = {visit: clip for visit, clip in self._clips.items() if clip[0] != str(file.path)}
            file.abandon()

    def _is_segment_over(self, time: float) -> bool:
        return self._file is not None and time - self._file.origin >= self._segment_seconds - 0.001

    def _name_clip(self, event: Event) -> None:
        """Name the file in which a visit starts, or else the first that has some of it."""
        began = event.time - (0 if event.kind == "start" else event.duration or 0)
        if event.visit not in self._clips:
            after = (file for file in self._latest if file is self._file or file.end > began)
            if file := next((file for file in after if file.path.exists()), None):
                self._clips[event.visit] = str(file.path), max(0.0, began - file.origin)
        if event.visit in self._clips:
            event.clip, event.clip_time = self._clips[event.visit]
        if event.kind == "end":
            self._clips.pop(event.visit, None)

"""One watched source: its reader, its finder and its visits."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from time import perf_counter

from msgspec.structs import replace

from ..sources import Camera
from ..sources.files import FileSource
from ..sources.reader import Reader, Source, source_for
from ..sources.status import State
from .events import Event, Kind
from .finder import Finder
from .results import Result
from .visits import Visits


class Station:
    def __init__(
        self,
        camera: Camera,
        source: Source,
        finder: Finder,
        max_fps: float | None,
        stop: threading.Event,
        wake: Callable[[Reader], None],
    ) -> None:
        self.camera, self.finder, self.name = camera, finder, finder.source
        self.path = source.path if isinstance(source, FileSource) else None
        self.reader = Reader(source, self.name, max_fps, stop, wake)
        self.reader.shows_face = finder.shows_face
        self.status = self.reader.status
        self.recording_reader: Reader | None = None
        if camera.record_url:
            main = source_for(replace(camera, url=camera.record_url), bool(camera.sound))
            self.recording_reader = Reader(main, f"{self.name} (record_url)", None, stop, lambda _: None, decode=False)
        self.visits: Visits | None = None
        self._is_online: bool | None = None
        self._retries = 0
        self._unix_origin = time.time()

    @property
    def readers(self) -> list[Reader]:
        """Those that have a use."""
        main = self.recording_reader
        return [self.reader, main] if main and main.packet_outputs else [self.reader]

    def step(self) -> list[Result | Event]:
        """The result of the newest frame, if there is one, and the events around it."""
        frame = self.reader.take()
        if not frame:
            return []
        changes = self.changes()
        result = self.finder(frame)
        self.status.count(len(result.faces), perf_counter(), result.detect_seconds)
        self._unix_origin = result.unix_time - result.time
        if len(result.faces):
            self.reader.keep_awake()
        return [*changes, result, *(self.visits.update(result) if self.visits else ())]

    def changes(self) -> list[Event]:
        """The events of a camera's going and coming since the last call."""
        if self.path:
            return []
        status, events = self.status, []
        is_up, retries = status.is_up, status.retries
        # Between two calls it may have broken off and come back.
        is_down = status.state in (State.STALLED, State.RETRYING) or (self._is_online and retries > self._retries)
        if (is_down or status.error) and self._is_online is not False:
            self._is_online = False
            reason = "the connection broke" if is_up else status.reason
            events += [*self._end_visits(), self._event("offline", reason)]
        if is_up and not self._is_online:
            self._is_online = True
            events.append(self._event("online"))
        self._retries = retries
        return events

    def close(self) -> list[Event]:
        self.status.faces = 0
        return [*self._end_visits(), *self.changes(), self._event("closed")]

    def _end_visits(self) -> list[Event]:
        self.finder.reset()
        return self.visits.end() if self.visits else []

    def _event(self, kind: Kind, reason: str | None = None) -> Event:
        now = time.time()
        return Event(kind, self.name, max(0.0, now - self._unix_origin), now, reason=reason)

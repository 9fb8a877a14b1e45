"""Faces from live sources.

Each source has a thread that decodes and keeps its newest frame. Faces are found in the caller's thread when it asks
for the next result, so a slow caller gets fresh results and pays for no others.
"""

from __future__ import annotations

import logging
import math
import os
import queue
import threading
import weakref
from pathlib import Path
from time import perf_counter
from typing import Self

from .._core import Profile
from ..detector import Detector
from ..sources import Camera
from ..sources.files import FileSource
from ..sources.reader import Reader, source_for
from ..sources.status import Status
from .results import Finder, Result

_TICK_SECONDS = 0.25
_CLOSE_SECONDS = 0.3

_log = logging.getLogger(__name__)


def watch(
    *sources: str | int | os.PathLike[str] | Camera,
    detector: Detector | None = None,
    track: bool = True,
    max_fps: float | None = None,
    duration: float | None = None,
    profile: Profile | None = None,
) -> Watch:
    """Find faces in RTSP cameras, webcams (by number or device) and files, which play at their own speed.

        with pyfacescan.watch("rtsp://...", "rtsp://...") as results:
            for result in results:
                print(result.source, result.time, result.faces)

    No source means the first webcam. Cameras that fail are tried again, and the reason is logged. Results end after
    `duration` seconds, or when every source has ended; if the last to end failed, its error is raised.
    """
    for name, value in (("max_fps", max_fps), ("duration", duration)):
        if value is not None and not value > 0:
            raise ValueError(f"{name} is {value}; a number above 0 is wanted")
    if not sources:
        from ..sources.webcam import first_webcam

        sources = (first_webcam(),)
    cameras = [
        source
        if isinstance(source, Camera)
        else Camera(os.fspath(source) if isinstance(source, os.PathLike) else source)
        for source in sources
    ]
    return Watch(cameras, detector or Detector(), track, max_fps, duration, profile)


class Watch:
    """An iterator of `Result`, made by `watch`."""

    def __init__(
        self,
        cameras: list[Camera],
        detector: Detector,
        track: bool,
        max_fps: float | None,
        duration: float | None,
        profile: Profile | None,
    ) -> None:
        self._stopping = threading.Event()
        self._ready: queue.SimpleQueue[Reader | None] = queue.SimpleQueue()
        self._finders: dict[Reader, Finder] = {}
        self.statuses: list[Status] = []
        """One for each source, in the order given, kept up to date."""
        self.files: dict[str, Path] = {}
        """The paths of the sources that are files, by name."""
        for camera in cameras:
            source = source_for(camera)
            name = self._unused_name(source.name)
            reader = Reader(source, name, max_fps, self._stopping, self._ready.put)
            own_detector = detector.replace(min_face=camera.min_face) if camera.min_face else detector
            self._finders[reader] = Finder(name, own_detector, track, camera.ignore, profile)
            self.statuses.append(reader.status)
            if isinstance(source, FileSource):
                self.files[name] = source.path
        self._duration, self._deadline, self._next_tick = duration or math.inf, math.inf, 0.0
        self._started = False
        weakref.finalize(self, self._stopping.set)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        if not self._started:
            self._start()
        while self._finders and not self._stopping.is_set() and (now := perf_counter()) < self._deadline:
            if now >= self._next_tick:
                self._next_tick = now + _TICK_SECONDS
                for each in self._finders:
                    each.check_for_stall()
            try:
                reader = self._ready.get(timeout=min(_TICK_SECONDS, self._deadline - now))
            except queue.Empty:
                continue
            if reader is None or reader not in self._finders:
                continue
            if frame := reader.take():
                result = self._finders[reader](frame)
                reader.status.count(len(result.faces), perf_counter(), result.detect_seconds)
                return result
            if reader.exhausted:
                self._retire(reader)
        self.stop()
        raise StopIteration

    def stop(self) -> None:
        """End the iteration. Any thread may call this."""
        self._stopping.set()
        self._ready.put(None)

    def close(self) -> None:
        """Stop, and give the readers a moment to hang up. One that is blocked hangs up when its read returns."""
        self.stop()
        deadline = perf_counter() + _CLOSE_SECONDS
        for reader in self._finders:
            if reader.is_alive():
                reader.join(max(0.0, deadline - perf_counter()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        """Put off until the first result is asked for, so that setting up loses none of a file's frames."""
        self._started, self._deadline = True, perf_counter() + self._duration
        for reader in self._finders:
            reader.start()

    def _retire(self, reader: Reader) -> None:
        del self._finders[reader]
        error = reader.status.error
        if error and not (self._finders and isinstance(error, OSError)):
            raise error
        if error:
            _log.error("%s", error)

    def _unused_name(self, name: str) -> str:
        taken = {status.name for status in self.statuses}
        return next(n for n in (name, *(f"{name} ({k + 2})" for k in range(len(taken)))) if n not in taken)

"""The thread that keeps one source flowing, and holds its newest frame."""

from __future__ import annotations

import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Protocol

from ..media.errors import PasswordRefused, SourceError, Unreachable
from ..media.frame import Frame
from .address import is_rtsp
from .camera import Camera
from .files import FileSource
from .live import NoFrame
from .status import State, Status

RETRY_SECONDS = 1.0
PASSWORD_RETRY_SECONDS = 180.0
STALL_SECONDS = 2.5
# Networks deliver frames in bursts. A frame this young is kept although a newer one has come.
_BURST_SECONDS = 0.03
_BURST_FRAMES = 4

_log = logging.getLogger(__name__)


class Source(Protocol):
    name: str

    def frames(self) -> Generator[Frame | NoFrame]: ...


def source_for(camera: Camera) -> Source:
    """The source that a camera's URL names. What is wrong with it from the start is raised here."""
    url = str(camera.url)
    if url.isdecimal() or (url.startswith("/dev/") and not url.startswith(("/dev/shm/", "/dev/fd/", "/dev/stdin"))):
        from .webcam import WebcamSource

        return WebcamSource(camera)
    try:
        if is_rtsp(url):
            from .rtsp import RtspSource

            return RtspSource(camera)
        if "://" in url:
            raise ValueError("only rtsp:// and rtsps:// URLs are read")
    except ValueError as error:
        raise ValueError(f"{camera.label}: {error}") from None
    file = FileSource(Path(url), camera.name)
    try:
        file.check()
    except SourceError as error:
        raise SourceError(f"{camera.label}: {error}") from None
    return file


class Reader(threading.Thread):
    """Only this thread touches the source. If it is stuck in a frozen camera it is abandoned, hence a daemon."""

    def __init__(
        self, source: Source, name: str, max_fps: float | None, stop: threading.Event, wake: Callable[[Reader], None]
    ) -> None:
        super().__init__(name=f"pyfacescan reader {name}", daemon=True)
        self.status = Status(name)
        self._source, self._stopping, self._wake = source, stop, wake
        self._is_file = isinstance(source, FileSource)
        self._spacing, self._due = 1 / max_fps if max_fps else 0.0, -math.inf
        self._waiting: deque[Frame] = deque()
        self._lock = threading.Lock()
        self._heard = perf_counter()
        self._told: set[str] = set()

    def take(self) -> Frame | None:
        with self._lock:
            self._drop_stale()
            frame = self._waiting.popleft() if self._waiting else None
            if frame and (self._waiting or self.status.state is State.ENDED):
                self._wake(self)
        return frame

    @property
    def exhausted(self) -> bool:
        return self.status.state is State.ENDED and not self._waiting

    def check_for_stall(self) -> None:
        """Called from outside, since a stalled device blocks this thread and no timeout fires."""
        quiet = perf_counter() - self._heard
        if not self._is_file and self.status.state is State.LIVE and quiet > STALL_SECONDS:
            self._report(State.STALLED, "the camera has stopped sending frames")
        elif self.status.state is State.CONNECTING and quiet > 5 * STALL_SECONDS:
            self._report(State.STALLED, "the camera has sent no frame yet")

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                began = perf_counter()
                try:
                    self._read()
                    break
                except SourceError as error:
                    pause = self._pause_after(error)
                self._stopping.wait(began + pause - perf_counter())
        except SourceError as error:
            self.status.error = type(error)(f"{self.status.name}: {error}")
            self.status.reason = str(error)
        except Exception as error:
            self.status.error = error
        finally:
            with self._lock:
                self.status.state = State.ENDED
                self._wake(self)

    def _read(self) -> None:
        status, zero = self.status, None
        with closing(self._source.frames()) as frames:
            for frame in frames:
                if self._stopping.is_set():
                    return
                heard_before, self._heard = self._heard, perf_counter()
                # One frame is no recovery: FFmpeg hands over the last that it held when its read times out.
                still_stalled = status.state is State.STALLED and self._heard - heard_before > STALL_SECONDS
                if frame is NoFrame.WAITING:
                    if status.state is not State.LIVE and not still_stalled:
                        status.state, status.reason = State.WAITING, frame.value
                    continue
                status.frames += 1
                if frame is NoFrame.SKIPPED:
                    with self._lock:
                        status.dropped += 1
                    continue
                if self._is_file:
                    zero = self._heard - frame.time if zero is None else zero
                    if self._stopping.wait(zero + frame.time - self._heard):
                        return
                    frame.decoded_at = perf_counter()
                if status.state is not State.LIVE and not still_stalled:
                    self._report(State.LIVE, "")
                frame.number = status.frames - 1
                self._offer(frame)

    def _offer(self, frame: Frame) -> None:
        if self._spacing:
            # The slack keeps rounded timestamps from costing a frame that is on time.
            if frame.time < self._due - 0.002:
                return
            self._due = (self._due if frame.time < self._due + self._spacing else frame.time) + self._spacing
        with self._lock:
            self._waiting.append(frame)
            if len(self._waiting) == 1:
                self._wake(self)
            self._drop_stale()

    def _drop_stale(self) -> None:
        waiting = self._waiting
        while len(waiting) > 1 and (
            len(waiting) > _BURST_FRAMES or perf_counter() - waiting[0].decoded_at > _BURST_SECONDS
        ):
            waiting.popleft()
            self.status.dropped += 1

    def _pause_after(self, error: SourceError) -> float:
        """Seconds from the start of the failed attempt to the next. An error that ends the source is raised."""
        if self._is_file or not (self.status.frames or isinstance(error, Unreachable)):
            raise error
        self.status.retries += 1
        if isinstance(error, PasswordRefused):
            # Cameras lock an account after a few wrong passwords.
            self._report(State.RETRYING, f"{error}; trying again every {PASSWORD_RETRY_SECONDS / 60:g} minutes")
            return PASSWORD_RETRY_SECONDS
        self._report(State.RETRYING, f"{error}; trying again")
        return RETRY_SECONDS

    def _report(self, state: State, reason: str) -> None:
        """Each reason is logged once in an outage."""
        with self._lock:
            if self.status.state is State.ENDED:
                return
            self.status.state, self.status.reason, self.status.faces = state, reason, 0
        if state is State.LIVE and self._told:
            self._told.clear()
            _log.info("%s: frames are flowing", self.status.name)
        elif reason and reason not in self._told:
            self._told.add(reason)
            _log.warning("%s: %s", self.status.name, reason)

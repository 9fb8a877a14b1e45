"""The thread that keeps one source flowing, and says how it is doing."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from time import perf_counter
from typing import Protocol

from ..media.dozing import Doze
from ..media.errors import Forbidden, PasswordRefused, SourceError, Unreachable
from ..media.frame import Frame
from ..media.packets import Packet
from ..media.policy import Policy
from .camera import Camera
from .files import FileSource
from .newest import Newest
from .rhythm import Rhythm
from .status import State, Status

RETRY_SECONDS = 1.0
PASSWORD_RETRY_SECONDS = 180.0
_LONGEST_FORBIDDEN_RETRY_SECONDS = 60.0

_log = logging.getLogger(__name__)


class LiveSource(Protocol):
    name: str
    camera: Camera
    rhythm: Rhythm

    def packets(self) -> Generator[Packet | None]:
        """One connection's. None stands for one that came before the first keyframe."""


class PlayedFile(FileSource):
    """A file that stands in for a camera."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(Path(str(camera.url)), camera.name)
        self.camera, self.rhythm, self.rotate = camera, Rhythm(), camera.rotate or 0


Source = LiveSource | PlayedFile


def source_for(camera: Camera, sound: bool = False) -> Source:
    """The source that a camera's URL names. What is wrong with it from the start is raised here."""
    url = str(camera.url)
    if url.isdecimal() or (url.startswith("/dev/") and not url.startswith(("/dev/shm/", "/dev/fd/", "/dev/stdin"))):
        from .webcam import WebcamSource

        return WebcamSource(camera)
    if "://" in url:
        from .network import NetworkSource

        try:
            return NetworkSource(camera, sound)
        except ValueError as error:
            raise ValueError(f"{camera.label}: {error}") from None
    file = PlayedFile(camera)
    try:
        file.check()
    except SourceError as error:
        raise SourceError(f"{camera.label}: {error}") from None
    if file.is_image and camera.rotate:
        raise ValueError(f"{camera.label}: rotate turns cameras and videos, not images")
    return file


class _Stopped(Exception):
    pass


class Reader(threading.Thread):
    """Only this thread touches the source. If it is stuck in a frozen camera it is abandoned, hence a daemon."""

    def __init__(
        self,
        source: Source,
        name: str,
        max_fps: float | None,
        stop: threading.Event,
        wake: Callable[[Reader], None],
        decode: bool = True,
    ) -> None:
        """`wake` is called when there is a frame to take, or the source has ended."""
        super().__init__(name=f"pyfacescan reader {name}", daemon=True)
        self.status = Status(name)
        self.packet_outputs: list[Callable[[Packet], None]] = []
        """Each is given every packet, in this thread, so none may block."""
        self.frame_outputs: list[Callable[[Frame], None]] = []
        """Likewise for every frame, whether it is searched or not."""
        self.shows_face: Callable[[Frame], bool] = lambda _: True
        """Asked, in this thread, about each keyframe of a dozing camera."""
        self._source, self._stopping, self._decodes = source, stop, decode
        self._is_file = isinstance(source, FileSource)
        self._doze = Doze(lambda frame: self.shows_face(frame)) if source.camera.doze and decode else None
        self._policy = Policy(not self._is_file, max_fps, self._doze)
        self._newest, self._wake = Newest(), wake
        self._lock = threading.Lock()
        self._heard, self._is_flowing = perf_counter(), False
        self._decoded = self._forbidden = 0
        self._file_zero: float | None = None
        self._told: set[str] = set()

    def take(self) -> Frame | None:
        frame, more = self._newest.take()
        self.status.dropped = self._newest.dropped + self._policy.dropped
        if frame and (more or self.status.state is State.ENDED):
            self._wake(self)
        return frame

    @property
    def exhausted(self) -> bool:
        return self.status.state is State.ENDED and not self._newest

    def keep_awake(self) -> None:
        """Wake a dozing camera, or keep it from dozing for some seconds. Any thread may call this."""
        if self._doze:
            self._doze.keep_awake()

    def check_for_stall(self) -> None:
        """Called from outside, since a stalled device blocks this thread and no timeout fires."""
        status, rhythm = self.status, self._source.rhythm
        if not self.is_alive():
            return
        status.rhythm, quiet = rhythm.seconds, perf_counter() - self._heard
        if status.state in (State.CONNECTING, State.WAITING) and quiet > rhythm.first_patience:
            self._report(State.STALLED, "the camera has sent no frame yet")
        elif status.is_up and not self._is_file and quiet > rhythm.stall_seconds:
            self._report(State.STALLED, "the camera has stopped sending frames")

    def start(self) -> None:
        self._heard = perf_counter()
        if self.frame_outputs:
            self._policy.skips = False
            if self._doze:
                self._doze.veto = "an output needs every frame"
        super().start()

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                began = perf_counter()
                try:
                    with suppress(_Stopped):
                        self._read()
                    break
                except SourceError as error:
                    if self._stopping.is_set():
                        break
                    pause = self._pause_after(error)
                self._stopping.wait(began + pause - perf_counter())
        except SourceError as error:
            self.status.error = type(error)(f"{self.status.name}: {error}")
            self.status.reason = str(error)
        except Exception as error:
            self.status.error = error
        finally:
            with self._lock:
                self.status.state, self.status.faces = State.ENDED, 0
            self._wake(self)

    def _read(self) -> None:
        source = self._source
        if isinstance(source, FileSource) and self._decodes:
            with closing(source.frames(self._hear, self._policy)) as frames:
                self._offer(frames)
            return
        with closing(source.packets()) as packets:
            if self._decodes:
                with closing(self._policy.frames(packets, self._hear)) as frames:
                    self._offer(frames)
            else:
                for packet in packets:
                    self._hear(packet)

    def _hear(self, packet: Packet | None) -> None:
        if self._stopping.is_set():
            raise _Stopped
        status, policy = self.status, self._policy
        if packet:
            if self._is_file and packet.is_video and (not self._decodes or (self._doze and self._doze.is_asleep)):
                self._wait_for(packet.decode_time)
            for output in self.packet_outputs:
                output(packet)
            if not packet.is_video:
                return
        before, self._heard = self._heard, perf_counter()
        # One packet is no recovery: FFmpeg hands over the last that it held when its read times out.
        self._is_flowing = status.state is not State.STALLED or (
            self._heard - before <= self._source.rhythm.stall_seconds
        )
        if packet and not self._decodes:
            status.frames += 1
            self._show_health()
        elif policy.is_broken:
            self._report(State.STALLED, "the camera's frames are damaged")
        elif status.is_up:
            status.frames = self._decoded + policy.passed + (max(0, len(self._doze.held) - 1) if self._doze else 0)
        elif self._is_flowing and not self._is_file:
            status.state, status.reason = State.WAITING, "waiting for a keyframe"

    def _offer(self, frames: Iterable[Frame]) -> None:
        status, policy, newest = self.status, self._policy, self._newest
        for frame in frames:
            if self._is_file:
                self._wait_for(frame.time)
                self._is_flowing = True
                if not frame.was_held:
                    frame.decoded_at = perf_counter()
            if frame.was_held:
                self._heard = perf_counter()
            frame.number = self._decoded + policy.passed
            self._decoded += 1
            status.frames = max(status.frames, frame.number + 1)
            if self._doze or status.state is not State.LIVE:
                self._show_health()
            for output in self.frame_outputs:
                output(frame)
            if policy.wants(frame):
                if newest.put(frame):
                    self._wake(self)
                status.dropped = newest.dropped + policy.dropped

    def _wait_for(self, time: float) -> None:
        """A file plays at its own speed."""
        if self._file_zero is None:
            self._file_zero = perf_counter() - time
        if self._stopping.wait(self._file_zero + time - perf_counter()):
            raise _Stopped

    def _show_health(self) -> None:
        doze, status = self._doze, self.status
        state = State.DOZING if doze and doze.is_asleep else State.LIVE
        reason = f"not dozing, since {doze.obstacle}" if doze and doze.obstacle else ""
        if self._is_flowing and (status.state is not state or status.reason != reason):
            self._forbidden = 0
            self._report(state, reason)

    def _pause_after(self, error: SourceError) -> float:
        """Seconds from the start of the failed attempt to the next. An error that ends the source is raised."""
        if self._is_file or not (self.status.frames or isinstance(error, Unreachable)):
            raise error
        self.status.retries += 1
        if isinstance(error, PasswordRefused):
            # Cameras lock an account after a few wrong passwords.
            self._report(State.RETRYING, f"{error}; trying again every {PASSWORD_RETRY_SECONDS / 60:g} minutes")
            return PASSWORD_RETRY_SECONDS
        if isinstance(error, Forbidden):  # which a few cameras count as a wrong password
            self._forbidden = min(self._forbidden + 1, 16)
            self._report(State.RETRYING, f"{error}; trying again, less and less often")
            return min(RETRY_SECONDS * 2.0**self._forbidden, _LONGEST_FORBIDDEN_RETRY_SECONDS)
        self._report(State.RETRYING, f"{error}; trying again")
        return RETRY_SECONDS

    def _report(self, state: State, reason: str) -> None:
        """Each reason is logged once in an outage."""
        status = self.status
        with self._lock:
            if status.state is State.ENDED:
                return
            was_up = status.is_up
            status.state, status.reason = state, reason
            if not status.is_up:
                status.faces = 0
        if status.is_up and not was_up and self._told:
            self._told.clear()
            _log.info("%s: frames are flowing", status.name)
        if reason and reason not in self._told:
            self._told.add(reason)
            _log.warning("%s: %s", status.name, reason)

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
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Generic, Self, TypeGuard, TypeVar

from .._core import Profile
from ..detector import Detector
from ..media.frame import Frame
from ..media.packets import Packet
from ..model import Model
from ..sources import Camera
from ..sources.reader import Reader, source_for
from ..sources.status import Status
from .events import PUBLIC_KINDS, Event
from .finder import Finder
from .results import Result
from .station import Station
from .visits import Visits

_Item = TypeVar("_Item")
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

    A `Camera`'s own settings come before `detector`, `track` and `max_fps`.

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
    """An iterator of `Result`, made by `watch`. It and `events` work with `for` and with `async for`."""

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
        self._stations: dict[str, Station] = {}
        models = {path: _model_at(path) for path in {camera.model for camera in cameras} if path}
        for camera in cameras:
            source = source_for(camera, bool(camera.sound))
            name = self._unused_name(source.name)
            own = detector_for(camera, name, detector, models)
            finder = Finder(
                name, own, track if camera.track is None else camera.track, camera.ignore, profile, camera.zones
            )
            station = Station(camera, source, finder, camera.max_fps or max_fps, self._stopping, self._ready.put)
            self._stations[name] = station
        stations = self._stations.values()
        self.statuses: list[Status] = [station.status for station in stations]
        """One for each source, in the order given, kept up to date."""
        self.cameras: dict[str, Camera] = {station.name: station.camera for station in stations}
        """Each source's settings, by name."""
        self.files: dict[str, Path] = {station.name: station.path for station in stations if station.path}
        """The paths of the sources that are files, by name."""
        self._running = {station.reader: station for station in stations}
        self._pending: deque[Result | Event] = deque()
        self._error: BaseException | None = None
        self._duration, self._deadline, self._next_tick = duration or math.inf, math.inf, 0.0
        self._started = self._is_expired = False
        self._helper = ThreadPoolExecutor(1, "pyfacescan watch")
        weakref.finalize(self, self._stopping.set)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        return next(Stream(self, _is_result))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result:
        return await anext(Stream(self, _is_result))

    def events(self) -> Stream[Event]:
        """Visits' starts and ends, and cameras' going and coming, in place of the results.

        However the watch ends, the visits in progress give their ends first.
        """
        if not all(station.finder.tracks for station in self._stations.values()):
            raise ValueError("events need tracking to tell a visit; leave out track=False")
        self._follow_visits()
        return Stream(self, _is_public_event)

    def flow(self, visits: bool) -> Iterator[Result | Event]:
        """All that there is for outputs, in order."""
        if visits:
            self._follow_visits()
        return Stream(self, _is_anything)

    def tap(
        self,
        source: str,
        on_packet: Callable[[Packet], None] | None,
        on_frame: Callable[[Frame], None] | None,
        for_recording: bool = False,
    ) -> None:
        """Have a source's own thread hand over every packet or frame. A recording's come from its `record_url`."""
        station = self._stations[source]
        reader = station.recording_reader if for_recording and station.recording_reader else station.reader
        reader.packet_outputs += [on_packet] if on_packet else []
        reader.frame_outputs += [on_frame] if on_frame else []

    def find_masks(self) -> None:
        """Give every result its `cover`. A camera's own threshold and smallest face count only if they hide more."""
        from ..masking.levels import wary_detector
        from ..masking.live import Masker

        usual = wary_detector()
        for station in self._stations.values():
            own, camera = station.finder.detector, station.camera
            detector = usual.replace(
                model=own.model if camera.model else usual.model,
                min_face=min(own.min_face, usual.min_face),
                threshold=min(own.threshold, usual.threshold),
                threads=own.threads,
            )
            station.finder.masker = Masker(detector)

    def recording_status(self, source: str) -> Status | None:
        """How a source's `record_url` is doing."""
        reader = self._stations[source].recording_reader
        return reader.status if reader else None

    def keep_awake(self, source: str) -> None:
        self._stations[source].reader.keep_awake()

    def stop(self) -> None:
        """End the iteration. Any thread may call this."""
        self._stopping.set()
        self.expire()

    def expire(self) -> None:
        """End the iteration at its next step. It takes no lock, so a signal handler may call it."""
        self._is_expired = True
        self._ready.put(None)

    def close(self) -> None:
        """Stop, and give the readers a moment to hang up. One that is blocked hangs up when its read returns."""
        self.stop()
        deadline = perf_counter() + _CLOSE_SECONDS
        for station in self._stations.values():
            for reader in filter(Reader.is_alive, station.readers):
                reader.join(max(0.0, deadline - perf_counter()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()
        await self._in_helper(self.close)

    async def _in_helper(self, job: Callable[[], None]) -> None:
        import asyncio

        await asyncio.wrap_future(self._helper.submit(job))

    def _follow_visits(self) -> None:
        run = uuid.uuid4().hex
        for station in self._stations.values():
            station.visits = station.visits or Visits(station.finder.detector.threshold, run)

    def _advance(self) -> None:
        """Work for at most a tick. What comes of it, an error too, waits for `Stream` to take it."""
        if self._pending:  # from a step that `async for` was cancelled in
            return
        try:
            is_over = not self._step()
        except (Exception, KeyboardInterrupt) as error:
            self._error, is_over = error, True
        if is_over:
            self.stop()
            self._pending += [event for station in self._running.values() for event in station.close()]
            self._running.clear()

    def _step(self) -> bool:
        if self._is_expired:
            return False
        if not self._started:
            self._start()
        if (now := perf_counter()) >= self._deadline:
            return False
        if now >= self._next_tick:
            self._next_tick = now + _TICK_SECONDS
            for each in self._running.values():
                for reader in each.readers:
                    reader.check_for_stall()
                self._pending += each.changes()
            if self._pending:
                return True
        try:
            ready = self._ready.get(timeout=min(_TICK_SECONDS, self._deadline - now))
        except queue.Empty:
            return True
        if ready and (station := self._running.get(ready)):
            items = station.step()
            self._pending += items
            if not items and ready.exhausted:
                self._retire(station)
        return bool(self._running)

    def _start(self) -> None:
        """Put off until the first result is asked for, so that setting up loses none of a file's frames."""
        self._started, self._deadline = True, perf_counter() + self._duration
        for station in self._running.values():
            for reader in station.readers:
                reader.start()

    def _retire(self, station: Station) -> None:
        self._pending += station.close()
        del self._running[station.reader]
        error = station.status.error
        if error and not (self._running and isinstance(error, OSError)):
            raise error
        if error:
            _log.error("%s", error)

    def _unused_name(self, name: str) -> str:
        taken = self._stations
        return next(n for n in (name, *(f"{name} ({k + 2})" for k in range(len(taken)))) if n not in taken)


class Stream(Generic[_Item]):
    """The items of one kind that a watch gives. The others are passed over."""

    def __init__(self, watch: Watch, is_wanted: Callable[[object], TypeGuard[_Item]]) -> None:
        self._watch, self._is_wanted = watch, is_wanted

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Item:
        while (item := self._take()) is None:
            if not self._watch._running:
                self._raise_error()
                raise StopIteration
            self._watch._advance()
        return item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> _Item:
        while (item := self._take()) is None:
            if not (self._watch._running or self._watch._pending):
                self._raise_error()
                raise StopAsyncIteration
            await self._watch._in_helper(self._watch._advance)
        return item

    def _take(self) -> _Item | None:
        pending = self._watch._pending
        while pending:
            if self._is_wanted(item := pending.popleft()):
                return item
        return None

    def _raise_error(self) -> None:
        error, self._watch._error = self._watch._error, None
        if error:
            raise error


def _is_result(item: object) -> TypeGuard[Result]:
    return isinstance(item, Result)


def _is_public_event(item: object) -> TypeGuard[Event]:
    return isinstance(item, Event) and item.kind in PUBLIC_KINDS


def _is_anything(item: object) -> TypeGuard[Result | Event]:
    return True


def _model_at(path: str) -> Model:
    try:
        return Model.load(path)
    except FileNotFoundError as error:  # a wrong setting, which no restart would mend
        raise ValueError(str(error)) from None


def detector_for(camera: Camera, name: str, usual: Detector, models: dict[str, Model]) -> Detector:
    own = {key: getattr(camera, key) for key in ("min_face", "max_face", "threshold", "any_orientation")}
    own["model"] = models.get(camera.model or "")
    try:
        return usual.replace(**{key: value for key, value in own.items() if value is not None})
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None

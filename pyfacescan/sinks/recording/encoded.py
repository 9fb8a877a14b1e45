"""One source's video as the renderer shows it, in one file or in segments."""

from __future__ import annotations

import logging
import math
from collections import deque

from ...faces import Faces
from ...media.frame import Frame
from ...media.packets import Packet, Tracks
from ...pipeline.events import Event
from ...pipeline.results import Result, unix_time_of
from ...render import Renderer
from ...storage.shelf import Shelf
from .encoder import Encoder, ticks_like
from .recorder import Recorder
from .soundtrack import Soundtrack

# After a longer outage a live recording begins a new file, since an MP4 cannot show one frame for ever.
_LONGEST_OUTAGE_SECONDS = 3600
_LONGEST_FRAME_TICKS = 2_000_000_000
# A live frame waits for its own result until this many more have come.
_HELD_FRAMES = 4
_HELD_SOUND_PACKETS = 5000

_log = logging.getLogger(__name__)


class Recording(Recorder):
    """It takes results, and packets for their sound.

    Live, it takes every frame as well, so that it misses none that was not searched. Those get the latest faces.
    """

    depth = 8

    def __init__(
        self,
        shelf: Shelf,
        renderer: Renderer,
        live: bool,
        segment_seconds: float | None = None,
        source: str | None = None,
        names_clips: bool = False,
    ) -> None:
        super().__init__("output", source, shelf, segment_seconds)
        self._renderer, self._live = renderer, live
        self._takes_frames = live and not renderer.hides_faces
        self.takes = (Result, Packet, *[Frame] * self._takes_frames, *[Event] * live)
        self.thins, self.names_files = live, names_clips
        self._frames: deque[Frame] = deque()
        self._faces = Faces.empty()
        self._tracks: Tracks | None = None
        self._offered: Tracks | None = None
        self._longest_frame = math.inf
        self._sound_ahead: deque[Packet] = deque(maxlen=_HELD_SOUND_PACKETS if live else None)
        self._encoder: Encoder | None = None
        self._last: Result | None = None

    def accept(self, item: Result | Packet | Frame | Event) -> Result | Packet | Frame | Event | Tracks | None:
        if isinstance(item, Packet) and item.is_video:
            is_new, self._offered = item.tracks is not self._offered, item.tracks
            return item.tracks if is_new else None
        return item.without_picture() if isinstance(item, Result) and self._takes_frames else item

    def weight(self, item: Result | Packet | Frame | Event | Tracks) -> float:
        """Pictures cannot fill the whole queue, so a slow encoder loses no sound."""
        has_picture = isinstance(item, Frame) or (isinstance(item, Result) and item.picture is not None)
        return 0.9 / self.depth if has_picture else 0 if isinstance(item, Tracks) else 1e-4

    def write(self, item: Result | Packet | Frame | Event | Tracks) -> None:
        with self._recovering():
            if isinstance(item, Tracks):
                self._tracks = item
                if item.has_unreadable_sound:
                    _log.warning("%s: a sound track cannot be read, and is left out", self.shelf.pattern.text)
            elif isinstance(item, Packet):
                self._tracks = item.tracks
                self._sound_ahead.append(item)
            elif isinstance(item, Event):
                self._hear(item)
            elif isinstance(item, Frame):
                self._frames.append(item)
                if len(self._frames) > _HELD_FRAMES:
                    self._add_frames(self._frames[0].time)
            elif self._takes_frames:
                self._add_frames(math.nextafter(item.time, -math.inf))
                self._faces = item.faces
                self._add_frames(item.time)
            else:
                self._add(item)

    def close(self) -> None:
        with self._recovering():
            self._add_frames(math.inf)
            self._end_file(math.inf)

    def _hear(self, event: Event) -> None:
        if event.visit and self.names_files:
            self._name_clip(event)
        elif event.kind in ("offline", "closed"):
            self._add_frames(math.inf)
            self._faces = Faces.empty()

    def _add_frames(self, until: float) -> None:
        while self._frames and self._frames[0].time <= until:
            frame = self._frames.popleft()
            self._add(Result("", frame.number, frame.time, *frame.size, self._faces, 0, unix_time_of(frame), frame))

    def _add(self, result: Result) -> None:
        if self._is_resting:
            self.status.lose()
            return
        fps = result.decoded.fps
        if self._live:
            self._check_file()
        is_after_outage = self._live and self._file and result.time - self._file.end > _LONGEST_OUTAGE_SECONDS
        if is_after_outage or self._is_segment_over(result.time):
            self._end_file(result.time)
        file = self._file
        if not (file and self._encoder):
            ticks = ticks_like(None if self._live or not self._tracks else self._tracks.video)
            file = self._open_file(result.time, result.unix_time, ticks)
            self._encoder = Encoder(file.container, (result.width, result.height), fps, self._live, ticks)
            self._sound = Soundtrack(self._tracks.sound if self._tracks else (), file)
            self._longest_frame, self._last = _LONGEST_FRAME_TICKS / ticks, None
        encoder = self._encoder
        while self._last and result.time - file.end > self._longest_frame:  # a gap in a file is bridged by repeats
            file.end += self._longest_frame
            file.mux(encoder.encode(self._renderer.yuv(self._last, encoder.size), file.end - file.origin, 1 / fps))
        self._last = None if self._live else result
        duration = min(1 / fps, self._longest_frame)
        file.mux(encoder.encode(self._renderer.yuv(result, encoder.size), result.time - file.origin, duration))
        file.end = result.time + duration
        self._add_sound(result.time)

    def _add_sound(self, until: float) -> None:
        while self._sound and self._sound_ahead and self._sound_ahead[0].time < until:
            self._sound.write(self._sound_ahead.popleft())

    def _end_file(self, sound_until: float) -> None:
        if self._file and self._encoder:
            self._file.mux(self._encoder.flush())
            self._add_sound(sound_until)
            self._close_file()

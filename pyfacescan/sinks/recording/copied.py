"""One source's own packets, copied into files: all of them, or those around visits."""

from __future__ import annotations

import math
import time
from collections import deque
from typing import NamedTuple

import av

from ...media.packets import Packet
from ...pipeline.events import Event
from ...pipeline.results import Result
from ...sources.status import State, Status
from ...storage.shelf import Shelf
from .encoder import Compressor
from .recorder import Recorder
from .soundtrack import Soundtrack

# How late we may hear that a visit began: a dozing camera is up to 4 s behind.
_LATEST_NEWS_SECONDS = 6.0
_MOST_HELD_BYTES = 256 << 20
_QUEUE_BYTES, _QUEUE_ITEMS = 64 << 20, 20_000
_EVENT_BYTES = 100_000  # it shares its frame with others
# A visit whose end was dropped from the queue must not hold a file open for ever.
_LONGEST_ABSENCE_SECONDS = 180.0
_TS_CODECS = {"h264", "hevc", "mpeg2video", "mpeg4"}


class Margins(NamedTuple):
    """Seconds of footage to keep around a visit."""

    before: float
    after: float


class _Rewind:
    """The latest packets, in runs that each begin with a keyframe."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._bytes = seconds, 0
        self._runs: deque[list[Packet]] = deque()

    def add(self, packet: Packet) -> None:
        runs = self._runs
        if packet.is_video and packet.is_keyframe:
            runs.append([])
        if runs:
            runs[-1].append(packet)
            self._bytes += packet.size
        while self._bytes > _MOST_HELD_BYTES or (len(runs) > 1 and runs[1][0].time <= packet.time - self._seconds):
            self._bytes -= sum(each.size for each in runs.popleft())

    def since(self, time: float) -> list[Packet]:
        """From the last keyframe at or before `time`, or else from the first."""
        start = max((index for index, run in enumerate(self._runs) if run[0].time <= time), default=0)
        return [packet for run in list(self._runs)[start:] for packet in run]

    def clear(self) -> None:
        self._runs.clear()
        self._bytes = 0


class CopiedRecording(Recorder):
    """With `margins` it keeps only visits. `feed` is the status of a `record_url`, if the packets come from one."""

    names_files = True

    def __init__(
        self,
        shelf: Shelf,
        segment_seconds: float | None,
        margins: Margins | None,
        sound: bool,
        source: str | None = None,
        feed: Status | None = None,
    ) -> None:
        super().__init__("record", source, shelf, segment_seconds)
        self.takes = (Packet, Event, Result) if margins else (Packet, Event)
        self._margins, self._has_sound, self._feed = margins, sound, feed
        self._rewind = _Rewind(margins.before + _LATEST_NEWS_SECONDS if margins else 0)
        self._visitors: set[int | None] = set()
        # What is wanted and not yet written lies between these times.
        self._since, self._until = (math.inf, -math.inf) if margins else (-math.inf, math.inf)
        self._ahead: deque[Packet] = deque()
        """Past `_until`, but wanted after all if a visitor is seen again."""
        self._newest: Packet | None = None
        self._needs_keyframe = True
        self._compressor: Compressor | None = None
        self._stream: av.stream.Stream | None = None
        self._unix_origin = 0.0

    def accept(self, item: Packet | Event | Result) -> Packet | Event | Result | None:
        if isinstance(item, Result):
            return item.without_picture() if len(item.faces) else None
        if isinstance(item, Event):
            return item
        if item.is_video:  # here, since the queue may delay it
            self._unix_origin = time.time() - item.decode_time
        return item if item.is_video or self._has_sound else None

    def weight(self, item: Packet | Event | Result) -> float:
        if isinstance(item, Event):
            return _EVENT_BYTES / _QUEUE_BYTES
        return 1 / _QUEUE_ITEMS + (item.size / _QUEUE_BYTES if isinstance(item, Packet) else 0)

    def note_gap(self) -> None:
        self._needs_keyframe = True

    def check(self) -> None:
        feed = self._feed
        if feed and self.status.is_up and (feed.error or feed.state in (State.STALLED, State.RETRYING)):
            self.status.fail(f"record_url: {feed.reason.partition('; trying again')[0]}")
            if not self._margins:
                self.status.lose()

    def has_recovered(self) -> bool:
        if self._feed and self.status.reason.startswith("record_url"):
            return self._feed.is_up
        return super().has_recovered()

    def write(self, item: Packet | Event | Result) -> None:
        with self._recovering():
            if isinstance(item, Packet):
                for packet in self._worth_copying(item):
                    self._take(packet)
            elif isinstance(item, Event):
                self._hear(item)
            elif item.faces.ids is not None and self._visitors.intersection(item.faces.ids.tolist()):
                self._extend(item.time)

    def close(self) -> None:
        with self._recovering():
            self._close_file()

    def _worth_copying(self, packet: Packet) -> list[Packet]:
        if not packet.tracks.video.is_raw:
            return [packet]
        if not self._compressor or self._compressor.raw is not packet.tracks:
            self._compressor = Compressor(packet.tracks)
        return self._compressor.compress(packet)

    def _hear(self, event: Event) -> None:
        if event.kind == "start" and self._margins:
            self._visitors.add(event.id)
            if not self._file:
                self._since = min(self._since, event.time - self._margins.before)
            self._extend(event.time + (event.duration or 0))
        elif event.kind == "end":
            self._visitors.discard(event.id)
        if event.visit:
            self._name_clip(event)
            if event.kind == "end" and not event.clip:
                self.status.lose("a visit has no footage")
        elif event.kind in ("offline", "closed") and not self._feed:
            self._close_file()

    def _extend(self, seen_at: float) -> None:
        assert self._margins
        self._until = max(self._until, seen_at + self._margins.after)
        self._copy()

    def _take(self, packet: Packet) -> None:
        if self._newest and packet.tracks is not self._newest.tracks:
            self._newest, self._needs_keyframe = None, True
            self._rewind.clear()
            self._close_file()
        if self._needs_keyframe and not (packet.is_video and packet.is_keyframe):
            return
        self._newest, self._needs_keyframe = packet, False
        self._rewind.add(packet)
        self._check_file()
        if self._file:
            self._ahead.append(packet)
        if packet.decode_time <= self._until or self._file:
            self._copy()
        if packet.decode_time > self._until + (_LONGEST_ABSENCE_SECONDS if self._visitors else 0):
            self._visitors.clear()
            self._since, self._until = math.inf, -math.inf
            self._close_file()

    def _copy(self) -> None:
        if not self._file:
            if self._is_resting:
                self.status.lose()
                return
            self._ahead = deque(self._rewind.since(self._since))
        while self._ahead and self._ahead[0].decode_time <= self._until:
            packet = self._ahead.popleft()
            if packet.is_video and packet.is_keyframe and self._is_segment_over(packet.time):
                self._close_file()
            if not self._file:
                self._begin(packet)
            assert self._file and self._stream
            if not packet.is_video:
                if self._sound:
                    self._sound.write(packet)
            elif packet.time >= self._file.origin:  # else it leans on frames from before the keyframe
                self._file.mux(packet.copy_for(self._stream, self._file.origin))
                self._file.end = self._since = max(self._file.end, packet.time + packet.duration)

    def _begin(self, keyframe: Packet) -> None:
        file, track = self._open_file(keyframe.time, self._unix_origin + keyframe.time), keyframe.track
        try:
            if file.muxer == "mpegts" and track.codec not in _TS_CODECS:  # FFmpeg would write what nothing plays
                raise ValueError
            self._stream = track.add_to(file.container)
        except ValueError:
            raise OSError(f"a {file.path.suffix} file cannot hold {track.codec} video; record to .mkv") from None
        if track.codec == "hevc" and file.muxer in ("mp4", "mov") and self._stream.codec_context:
            self._stream.codec_context.codec_tag = "hvc1"  # Apple's players take no other
        self._sound = Soundtrack(keyframe.tracks.sound if self._has_sound else (), file)

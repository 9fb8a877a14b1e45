"""Containers to packets."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from .errors import SourceError
from .packets import Packet, Track, Tracks
from .timeline import Clock

# PyAV 18 refuses a stream whose title is not UTF-8 unless told otherwise; 19 has no such argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_container(
    url: str,
    demuxer: str | None = None,
    limits: tuple[float, float] | None = None,
    fetch: Callable[[str, int, dict[str, str]], object] | None = None,
    /,
    **options: str,
) -> InputContainer:
    """`limits` are the most seconds that opening, and reading one packet, may take. `fetch` opens URLs for FFmpeg."""
    container: InputContainer = av.open(
        url, "r", demuxer, container_options=options, timeout=limits, io_open=fetch, **_ANY_METADATA
    )
    return container


def main_video(container: InputContainer) -> av.VideoStream:
    """The track that a player would show: not cover art, a thumbnail strip or a depth map."""
    extras = Disposition.attached_pic | Disposition.timed_thumbnails
    tracks = [s for s in container.streams.video if not s.disposition & extras]
    if not tracks:
        raise SourceError("there is no video in it")
    tracks = [s for s in tracks if s.codec_context]
    if not tracks:
        raise SourceError("its video codec is not one that FFmpeg decodes")
    # A phone's motion photo has a second track of a few larger stills.
    longest, best = max(s.frames for s in tracks), container.streams.best("video")
    tracks = [s for s in tracks if not s.frames or 4 * s.frames >= longest]
    return next((s for s in tracks if s is best), tracks[0])


def start_of(container: InputContainer) -> float | None:
    return None if container.start_time is None else container.start_time / av.time_base


class Sound:
    """A container's sound tracks, and their packets in rising order of time."""

    def __init__(self, container: InputContainer, wanted: bool) -> None:
        streams = container.streams.audio if wanted else ()
        self._tracks = {s.index: Track(s) for s in streams if s.codec_context and s.codec_context.sample_rate}
        self.tracks = tuple(self._tracks.values())
        self.is_whole = len(self.tracks) == len(streams)
        self._latest = dict.fromkeys(self._tracks, -math.inf)

    def stamp(self, data: av.Packet[Any]) -> float | None:
        """The timestamp in seconds, if `data` has one and is of these tracks."""
        track = self._tracks.get(data.stream_index)
        return None if track is None or data.pts is None else data.pts * track.tick

    def packet(self, data: av.Packet[Any], tracks: Tracks, time: float) -> Packet | None:
        index = data.stream_index
        if time <= self._latest[index]:
            return None
        self._latest[index], track = time, self._tracks[index]
        return Packet(data, track, tracks, time, time, (data.duration or 0) * track.tick, False, True)


class Demuxer:
    """The packets of a file's main video track, and of its sound if that is wanted."""

    def __init__(self, container: InputContainer, sound: bool = False, rotate: int = 0) -> None:
        self.stream = main_video(container)
        self._container, self._sound, self._rotate = container, Sound(container, sound), rotate
        self.tracks = Tracks(Track(self.stream), self._sound.tracks, start_of(container), not self._sound.is_whole)
        self.damaged = False
        self.reached = 0.0
        """Where the longest track has got to, in seconds of the length that the file declares."""

    def packets(self) -> Iterator[Packet]:
        """From where the container stands, so it may be called again after a seek. Damage ends it quietly."""
        tracks, video, sound, start = self.tracks, self.stream.index, self._sound, self.tracks.start
        ticks = {stream.index: float(stream.time_base or 0) for stream in self._container.streams}
        clock, lead = Clock(start), min(start or 0, 0)
        try:
            for data in self._turned(self._container.demux()):
                if not data.size:
                    continue
                index, pts, dts = data.stream_index, data.pts, data.dts
                tick = ticks[index]
                duration = (data.duration or 0) * tick
                if (stamp := dts if pts is None else pts) is not None:
                    self.reached = max(self.reached, stamp * tick + duration - lead)
                self.damaged |= data.is_corrupt
                if index == video:
                    duration = duration or 1 / tracks.video.fps
                    time, decode_time = clock.place(pts and pts * tick, dts and dts * tick, duration)
                    yield Packet(data, tracks.video, tracks, time, decode_time, duration, True, data.is_keyframe)
                elif (seconds := sound.stamp(data)) is not None and (
                    packet := sound.packet(data, tracks, seconds + (clock.offset or 0))
                ):
                    yield packet
        except av.FFmpegError:
            self.damaged = True

    def _turned(self, packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
        """Add our turn to the file's own, which only a decoded picture tells."""
        read = []
        for data in packets if self._rotate else ():
            read.append(data)
            if data.stream_index == self.stream.index and data.is_keyframe:
                self.tracks.video.complete(data, rotate=self._rotate)
                self._rotate = 0
                break
        return chain(read, packets)

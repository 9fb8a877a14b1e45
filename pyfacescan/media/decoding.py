"""Packets to frames, for every kind of source."""

from __future__ import annotations

from time import perf_counter
from typing import Any, Literal

import av
from av.container import InputContainer
from av.stream import Disposition

from .errors import SourceError
from .frame import USUAL_FPS, Frame
from .orientation import MAX_PIXEL_ASPECT
from .timeline import Timeline

# PyAV 18 refuses a stream whose title is not UTF-8 unless told otherwise; 19 has no such argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_container(url: str, demuxer: str | None = None, **options: str) -> InputContainer:
    container: InputContainer = av.open(url, "r", format=demuxer, container_options=options, **_ANY_METADATA)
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


class Decoder:
    """Decodes one track, and carries on after a damaged packet."""

    def __init__(self, stream: av.VideoStream, timeline: Timeline, threading: Literal["AUTO", "SLICE"]) -> None:
        self.damaged = False
        self._codec, self._timeline = stream.codec_context, timeline
        self._codec.thread_type = threading
        self._tick = float(stream.time_base or 0)
        # A stream without timestamps reports FFmpeg's default as its average, and its own rate as the guess.
        rate = float((stream.average_rate if stream.start_time is not None else 0) or stream.guessed_rate or 0)
        self._fps = rate if 0 < rate <= 1000 else USUAL_FPS
        # The container's pixel aspect overrides the codec's, which may change in mid-stream.
        declared = float(stream.sample_aspect_ratio or 0)
        self._declared_aspect = declared if declared != float(self._codec.sample_aspect_ratio or 0) else 0.0
        self._aspect = 0.0
        self._unbilled_seconds = 0.0

    def decode(self, packet: av.Packet[Any] | None) -> list[Frame]:
        """The frames that a packet completes. None gives those that the decoder still holds."""
        began = perf_counter()
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            pictures, self.damaged = [], True
        now = perf_counter()
        self._unbilled_seconds += now - began
        frames = []
        for picture in pictures:
            if picture.key_frame or not self._aspect:
                aspect = self._declared_aspect or float(self._codec.sample_aspect_ratio or 1)
                self._aspect = aspect if 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT else 1.0
            self.damaged |= picture.is_corrupt
            time = self._timeline.place(None if picture.pts is None else picture.pts * self._tick, 1 / self._fps)
            frames.append(Frame(picture, time, self._aspect, self._fps, self._unbilled_seconds, None, now))
            self._unbilled_seconds = 0.0
        return frames

"""H.264 from frames."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from ...media.frame import COLOUR_TAGS, Frame
from ...media.packets import VIDEO_TICKS, Packet, Track, Tracks
from ...render.sizes import even

# The fastest preset, with the two tools it misses most: without them blocks show, and slow movement is costly.
_OPTIONS = {"preset": "ultrafast", "crf": "27", "x264-params": "deblock=0,0:subme=1"}
_KEYFRAME_SECONDS = 2


def ticks_like(track: Track | None) -> int:
    """An MP4 shows one frame for at most 2**31 ticks, so a time-lapse's must be no finer than its source's."""
    own = Fraction(track.tick).limit_denominator(10 * VIDEO_TICKS).denominator if track and track.tick else VIDEO_TICKS
    return min(own * math.ceil(1000 / own), VIDEO_TICKS)


def rate_of(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001) if fps >= 1 else 1 / Fraction(1 / fps).limit_denominator(1000)


class Encoder:
    def __init__(
        self, container: OutputContainer, size: tuple[int, int], fps: float, live: bool, ticks: int = VIDEO_TICKS
    ) -> None:
        self.size, self._ticks = even(size), ticks
        # Without lookahead a live file is up to date when we are killed, and closes at once when we are asked to.
        options = _OPTIONS | ({"tune": "zerolatency"} if live else {})
        self.stream = container.add_stream("libx264", rate_of(fps), options)
        self._codec = codec = self.stream.codec_context
        codec.width, codec.height = self.size
        codec.time_base = self.stream.time_base = Fraction(1, self._ticks)
        codec.gop_size = max(1, round(_KEYFRAME_SECONDS * min(fps, 30)))
        codec.thread_type = "SLICE" if live else "AUTO"
        self._last_tick: int | None = None

    def encode(self, frame: av.VideoFrame, time: float, duration: float) -> list[av.Packet[Any]]:
        """`frame` is of `size`, in 4:2:0, and ours to change. `time` counts from the first."""
        if self._last_tick is None:
            for tag in COLOUR_TAGS:
                setattr(self._codec, tag, getattr(frame, tag))
            self._last_tick = 0
        else:  # Matroska counts in milliseconds, and two frames must not share one
            self._last_tick = max(round(time * self._ticks), self._last_tick + math.ceil(self._ticks / 1000))
        frame.pts, frame.time_base = self._last_tick, Fraction(1, self._ticks)
        frame.duration = round(duration * self._ticks)
        return self.stream.encode(frame)

    def flush(self) -> list[av.Packet[Any]]:
        return self.stream.encode(None)


class Compressor:
    """Turns the packets of a raw source into packets that are worth copying."""

    def __init__(self, raw: Tracks) -> None:
        self.raw = raw
        self._decoder, self._holder = raw.video.decoder(), av.open("", "w", "null")
        self._encoder: Encoder | None = None
        self._tracks: Tracks | None = None
        self._origin = 0.0

    def compress(self, packet: Packet) -> list[Packet]:
        if not packet.is_video:
            return [replace(packet, tracks=self._tracks)] if self._tracks else []
        try:
            frame = Frame(self._decoder.decode(packet.data)[0], pixel_aspect=self.raw.video.pixel_aspect or 1.0)
        except (av.FFmpegError, IndexError):
            return []
        if not self._encoder:
            self._encoder, self._origin = Encoder(self._holder, frame.size, self.raw.video.fps, True), packet.time
            self._encoder.stream.codec_context.flags |= av.codec.context.Flags.global_header
        size = self._encoder.size
        encoded = self._encoder.encode(frame.yuv(size, size), packet.time - self._origin, packet.duration)
        if not self._tracks:
            self._holder.start_encoding()
            self._tracks = Tracks(Track(self._encoder.stream), self.raw.sound)
            self._tracks.video.fps = self.raw.video.fps
        tracks, time = self._tracks, packet.decode_time
        return [
            Packet(data, tracks.video, tracks, time, time, packet.duration, True, data.is_keyframe) for data in encoded
        ]

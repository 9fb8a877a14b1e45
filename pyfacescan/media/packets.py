"""What a source yields: packets of video and sound, with all that it takes to decode or to copy them.

They stay valid after their connection has closed, and any thread may read them.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import OutputContainer

from .frame import USUAL_FPS
from .orientation import orientation_of

VIDEO_TICKS = 90_000
VIDEO_TIME_BASE = Fraction(1, VIDEO_TICKS)


class Track:
    """One stream's format."""

    def __init__(self, stream: av.VideoStream | av.AudioStream) -> None:
        codec = stream.codec_context
        self.codec: str = codec.codec.canonical_name
        self.is_raw = self.codec == "rawvideo"
        self.is_intra_only = self.is_raw or codec.codec.intra_only
        """Whether every frame decodes without any other."""
        self.language = stream.language
        self.extradata = codec.extradata
        self.tick = float(stream.time_base or 0)
        """Seconds in one unit of the timestamps in `Packet.data`."""
        self.fps = USUAL_FPS
        self.pixel_aspect = 0.0
        """The container's, where it overrides the codec's."""
        self.channels = self.sample_rate = 0
        self._tag = ""
        with suppress(UnicodeError):  # a few raw formats have tags that are not text, and decode without
            self._tag = codec.codec_tag
        if isinstance(stream, av.AudioStream):
            self.channels, self.sample_rate = stream.codec_context.channels, stream.codec_context.sample_rate
            self.time_base = Fraction(1, self.sample_rate)
        else:
            self.time_base = VIDEO_TIME_BASE
            # A stream without timestamps reports FFmpeg's default as its average, and its own rate as the guess.
            self.declare_fps(stream.average_rate if stream.start_time is not None else 0, stream.guessed_rate)
            if stream.sample_aspect_ratio != stream.codec_context.sample_aspect_ratio:
                self.pixel_aspect = float(stream.sample_aspect_ratio or 0)
        # A stream dies with its container, so its parameters move to one that nothing closes.
        self._holder = av.open("", "w", "null")
        self._template: Any = self._holder.add_stream_from_template(stream, opaque=True)

    def add_to(self, output: OutputContainer) -> av.stream.Stream:
        """A stream of `output` for this track's packets. A `ValueError` says that the format cannot hold them."""
        stream: av.stream.Stream = output.add_stream_from_template(self._template, opaque=True)
        stream.time_base = self.time_base
        if isinstance(stream, av.VideoStream):
            stream.codec_context.framerate = Fraction(self.fps).limit_denominator(1001)
        if self.language:
            stream.metadata["language"] = self.language
        return stream

    def decoder(self) -> Any:
        """A new `av.CodecContext` that decodes this track."""
        with av.open("", "w", "null") as holder:
            codec = holder.add_stream_from_template(self._template, opaque=True).codec_context
        if self._tag:
            codec.codec_tag = self._tag
        return codec

    def declare_fps(self, *rates: Any) -> None:
        """Take the first of `rates` that can be true."""
        self.fps = next((float(rate) for rate in rates if rate and 0 < float(rate) <= 1000), USUAL_FPS)

    def complete(self, keyframe: av.Packet[Any], headers: bytes | None = None, rotate: int = 0) -> Shape | None:
        """Fill in what only a picture tells, and turn it by `rotate` degrees clockwise, before the track is shared."""
        template = self._template.codec_context
        codec = self.decoder()
        codec.thread_count = 1
        if headers:
            self.extradata = template.extradata = codec.extradata = headers
        try:
            picture, *_ = codec.decode(keyframe) + codec.decode(None)
        except (av.FFmpegError, ValueError):
            return None
        template.width, template.height, template.pix_fmt = picture.width, picture.height, picture.format.name
        if rotate:
            self._template.set_display_matrix(orientation_of(picture).turned(rotate).matrix)
        self._holder.start_encoding()  # which is when PyAV hands these to the stream
        return Shape(picture.width, picture.height, picture.format.name, float(codec.framerate or 0))


@dataclass(frozen=True)
class Shape:
    width: int
    height: int
    pixel_format: str
    fps: float
    """As the codec's own headers give it, or 0."""


@dataclass(frozen=True, eq=False)
class Tracks:
    """One object for each connection and picture format, so a recording starts a new file when it changes."""

    video: Track
    sound: tuple[Track, ...] = ()
    start: float | None = 0.0
    """The video's timestamp at time 0, in seconds. None is its first."""
    has_unreadable_sound: bool = False


@dataclass(slots=True, eq=False)
class Packet:
    data: av.Packet[Any]
    """Shared with the decoder and with other outputs, so never changed."""
    track: Track
    tracks: Tracks
    time: float
    """When it is shown, on the clock of the source's frames."""
    decode_time: float
    """It rises from each packet of a track to the next, across reconnections too."""
    duration: float
    is_video: bool
    is_keyframe: bool

    @property
    def size(self) -> int:
        return self.data.size

    def copy_for(self, stream: av.stream.Stream, origin: float) -> av.Packet[Any]:
        """The same bytes, ready to be muxed into a stream from `Track.add_to`, where `origin` is time 0."""
        copy: av.Packet[Any] = av.Packet(self.data)
        ticks = self.track.time_base.denominator
        copy.dts = round((self.decode_time - origin) * ticks)
        copy.pts = round((max(self.time, self.decode_time) - origin) * ticks)
        copy.duration = round(self.duration * ticks)
        copy.time_base, copy.is_keyframe, copy.stream = self.track.time_base, self.is_keyframe, stream
        for side_data in self.data.iter_sidedata():
            copy.set_sidedata(side_data)
        return copy

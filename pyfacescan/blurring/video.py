"""A video file with its masks painted in. It is built up from pixels and sound alone, so nothing else gets into it."""

from __future__ import annotations

import math
import struct
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.codec.context import Flags
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace

from ..masking.heads import Size
from ..masking.painting import Cover, Style, paint
from ..masking.planes import planes_of
from ..media.frame import COLOUR_TAGS, Frame
from ..media.orientation import UPRIGHT, Orientation, orientation_of
from ..media.packets import Packet, Tracks
from ..render.sizes import even, fitted
from ..sinks.recording.encoder import rate_of, ticks_like
from ..sinks.recording.soundtrack import Soundtrack

MUXERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".ts": "mpegts"}
_SAMPLINGS = ("420", "422", "444")
_H264_FORMATS = {
    *(f"yuv{kind}{sampling}p" for kind in ("", "j") for sampling in _SAMPLINGS),
    *("yuv422p10le", "yuv444p10le", "gray", "gray10le"),
}
# Players take deep 4:2:0, which is what HDR is, only as H.265.
_H265_FORMATS = {"yuv420p10le", "gray12le", *(f"yuv{sampling}p12le" for sampling in _SAMPLINGS)}
# A decoded frame brings captions and its encoder's private data along, and these encoders would pass them on.
_NO_SIDE_DATA = {"a53cc": "0", "udu_sei": "0"}
_CRF = "20"
# The fastest preset, with the tools that save the most bits for their time.
_H264 = {
    "preset": "ultrafast",
    "x264-params": "cabac=1:deblock=0,0:subme=1:aq-mode=1:8x8dct=1:mbtree=1:rc-lookahead=8:bframes=3:scenecut=40",
}


class VideoWriter:
    """Keeps the first frame's size, pixel format, colour, orientation and pixel aspect, and every frame's time."""

    origin = 0.0

    def __init__(self, path: Path, style: Style, sound: bool) -> None:
        self._muxer, self._style, self._keeps_sound = MUXERS[path.suffix.lower()], style, sound
        self.container = av.open(f"file:{path}", "w", self._muxer)
        self.mux = self.container.mux
        self._stream: av.VideoStream | None = None
        self._tracks: Tracks | None = None
        self._sound: Soundtrack | None = None
        self._sound_due: list[Packet] = []
        self._last_tick, self._frames = -math.inf, 0

    @property
    def has_lost_sound(self) -> bool:
        return self._keeps_sound and self._tracks is not None and self._tracks.has_unreadable_sound

    def add_packet(self, packet: Packet) -> None:
        """Any of the source's packets. Only the sound is taken."""
        self._tracks = packet.tracks
        if not packet.is_video:
            self._sound_due.append(packet)

    def add(self, frame: Frame, until: float, cover: Cover) -> None:
        """It paints in the frame, which is of no more use afterwards."""
        size, picture = frame.size, frame.picture
        if not isinstance(picture, av.VideoFrame):
            picture = av.VideoFrame.from_ndarray(frame.bgr(), format="bgr24")
        orientation = orientation_of(picture)
        stream = self._stream or self._start(frame, picture)
        codec = stream.codec_context
        picture = _in_format(picture, self._format)
        if not cover.is_empty:
            picture.make_writable()  # the decoder still reads it
            paint(planes_of(picture, orientation), size, cover, self._style)
        if (picture.width, picture.height, size, orientation) != (codec.width, codec.height, *self._shown):
            picture = self._redrawn(picture, size, orientation, (codec.width, codec.height))
        ticks = self._time_base.denominator
        # Matroska counts in milliseconds, and two frames must not share one.
        self._last_tick = picture.pts = int(max(round(frame.time * ticks), self._last_tick + math.ceil(ticks / 1000)))
        picture.duration = max(1, round(until * ticks) - picture.pts)
        picture.time_base, picture.pict_type = self._time_base, PictureType.NONE
        self.mux(stream.encode(picture))
        self._frames += 1
        self._write_sound()

    def finish(self) -> None:
        if self._stream:
            packets = self._stream.encode(None)
            for packet in packets if self._frames <= 2 else ():  # x265 leaves so short a video's decoding times unset
                packet.dts = packet.pts
            self.mux(packets)
        if self._sound:
            self._write_sound()
            self._sound.flush()
        self.container.close()

    def abandon(self) -> None:
        with suppress(OSError, av.FFmpegError):
            self.container.close()

    def _write_sound(self) -> None:
        if self._sound:
            for packet in self._sound_due:
                self._sound.write(packet)
        self._sound_due.clear()

    def _start(self, frame: Frame, picture: av.VideoFrame) -> av.VideoStream:
        own, turn = picture.format, orientation_of(picture)
        is_deep = max(component.bits for component in own.components) > 8
        self._format = own.name
        if own.name not in _H264_FORMATS | _H265_FORMATS:
            self._format = "yuv420p10le" if is_deep else "yuv420p"
        width, height, aspect = picture.width, picture.height, frame.pixel_aspect
        if self._muxer == "mpegts" and turn.swapped:
            width, height, aspect = height, width, 1 / aspect
        if self._muxer == "mpegts":  # it has no way to say how a picture is turned
            turn = UPRIGHT
        self._shown = frame.size, turn
        is_interlaced = picture.interlaced_frame and height % 4 == 0 and turn == orientation_of(picture)
        is_h265 = self._format in _H265_FORMATS
        if is_h265:
            x265 = ":".join(["log-level=none", *_light_levels(picture)])
            parameters = {"preset": "superfast", "x265-params": x265, "dolbyvision": "0"}
        else:
            parameters = _H264
        stream = self._stream = self.container.add_stream(
            "libx265" if is_h265 else "libx264", rate_of(frame.fps), {"crf": _CRF} | _NO_SIDE_DATA | parameters
        )
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.width, codec.height = (width, height) if "444" in self._format else even((width, height))
        codec.pix_fmt, codec.thread_type = self._format, "AUTO"
        codec.sample_aspect_ratio = Fraction(aspect).limit_denominator(1000)
        ticks = ticks_like(self._tracks.video if self._tracks else None)
        if self._muxer in ("mp4", "mov"):
            self.container.container_options.update(movflags="faststart", video_track_timescale=str(ticks))
        self._time_base = codec.time_base = stream.time_base = Fraction(1, ticks)
        converted = _in_format(picture, self._format)
        for tag in COLOUR_TAGS:
            setattr(codec, tag, getattr(converted, tag))
        if is_interlaced and not is_h265:
            codec.flags |= Flags.interlaced_dct
        if is_h265 and self._muxer in ("mp4", "mov"):
            codec.codec_tag = "hvc1"  # the only one that Apple's players take
        if turn != UPRIGHT:
            stream.set_display_matrix(turn.matrix)
        if self._tracks and self._keeps_sound:
            self._sound = Soundtrack(self._tracks.sound, self)
        return stream

    def _redrawn(self, picture: av.VideoFrame, size: Size, orientation: Orientation, stored: Size) -> av.VideoFrame:
        """A picture of an odd size gains a line. One of another shape than the first is fitted between black bars."""
        shown, turn = self._shown
        canvas = av.VideoFrame(*stored, self._format)
        for tag in COLOUR_TAGS:
            setattr(canvas, tag, getattr(picture, tag))
        room = stored[::-1] if turn.swapped else stored
        own = (picture.height, picture.width) if orientation.swapped else (picture.width, picture.height)
        fits = size == shown and room in (own, even(own))
        if not fits:
            inner = np.multiply(fitted(*size, shown), room) // shown
            width, height = np.maximum(inner - inner % 2, 2).tolist()[:: -1 if orientation.swapped else 1]
            picture = picture.reformat(width, height)
        for (target, black), (source, _) in zip(planes_of(canvas, turn), planes_of(picture, orientation), strict=True):
            spare = [(extra // 2, extra - extra // 2) for extra in np.subtract(target.shape, source.shape).tolist()]
            target[:] = np.pad(source, spare, "edge") if fits else np.pad(source, spare, constant_values=black)
        return canvas


def _in_format(picture: av.VideoFrame, name: str) -> av.VideoFrame:
    if picture.format.name == name:
        return picture
    needs_matrix = picture.format.is_rgb or picture.format.has_palette
    return picture.reformat(
        format=name,
        dst_colorspace=Colorspace.ITU601 if needs_matrix else None,
        src_color_range=picture.color_range,
        dst_color_range=ColorRange.JPEG if name.startswith("yuvj") else ColorRange.MPEG,
    )


def _light_levels(picture: av.VideoFrame) -> list[str]:
    """What HDR10 tells a screen about its brightness, as x265 takes it."""
    parameters = []
    if (mastering := picture.side_data.get("MASTERING_DISPLAY_METADATA")) is not None:
        *fractions, has_primaries, has_luminance = struct.unpack_from("22i", mastering)  # AVMasteringDisplayMetadata
        if has_primaries and has_luminance and all(fractions[1::2]):
            *points, dimmest, brightest = np.divide(fractions[::2], fractions[1::2]).tolist()
            red, green, blue, white = (f"({x * 50_000:.0f},{y * 50_000:.0f})" for x, y in np.reshape(points, (4, 2)))
            luminance = f"({brightest * 10_000:.0f},{dimmest * 10_000:.0f})"
            parameters.append(f"master-display=G{green}B{blue}R{red}WP{white}L{luminance}")
    if (light := picture.side_data.get("CONTENT_LIGHT_LEVEL")) is not None:
        parameters.append("max-cll={},{}".format(*struct.unpack_from("2I", light)))
    return parameters

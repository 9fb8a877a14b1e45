"""The packets of a stream that will not wait for us."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Callable, Iterator
from time import perf_counter, sleep
from typing import Any

import av
from av.container import InputContainer

from ..media.demuxing import Sound, main_video
from ..media.errors import Unreachable
from ..media.packets import VIDEO_TICKS, VIDEO_TIME_BASE, Packet, Shape, Track, Tracks
from ..media.timeline import LiveClock
from .camera import Camera
from .rhythm import Rhythm

# These have no timestamps, and FFmpeg makes some up at 25 fps.
_UNTIMED_DEMUXERS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}
_LONGEST_SEGMENT_SECONDS = 12.0
_LONGEST_WAIT_FOR_A_KEYFRAME_SECONDS = 90.0
_LARGEST_SKEW_SECONDS = 2.0
_START_CODE = b"\0\0\1"
_IS_PARAMETER_SET: dict[str, Callable[[int], bool]] = {
    "h264": lambda first_byte: first_byte & 0x1F in (7, 8),
    "hevc": lambda first_byte: first_byte >> 1 in (32, 33, 34),
}


class LiveStream:
    """One camera, over all its connections."""

    def __init__(self, camera: Camera, sound: bool = False) -> None:
        self.rhythm = Rhythm(camera.timeout)
        self._clock, self._rotate, self._wants_sound = LiveClock(), camera.rotate or 0, sound
        self._played: deque[tuple[int | None, int]] = deque(maxlen=64)

    def packets(self, container: InputContainer, read: Iterator[av.Packet[Any]]) -> Iterator[Packet | None]:
        """One connection's packets, from its first keyframe. None stands for a packet of video before that."""
        stream, sound = main_video(container), _LiveSound(container, self._wants_sound)
        formats = _Formats(stream, sound, self._rotate, container.format.name not in _UNTIMED_DEMUXERS)
        tick = 0.0 if container.format.name in _UNTIMED_DEMUXERS else float(stream.time_base or 0)
        is_hls = container.format.name == "hls"
        paced = is_hls or bool(container.duration)
        clock, rhythm, video = self._clock, self.rhythm, stream.index
        clock.reconnect(paced)
        rhythm.least = _LONGEST_SEGMENT_SECONDS if paced else 0.0
        tracks = None
        began = asked = perf_counter()
        for data in read:
            if data.stream_index != video:
                if perf_counter() - asked > rhythm.patience:
                    raise Unreachable("the camera sends sound and no video")
                if tracks and (packet := sound.live_packet(data, tracks, clock)):
                    yield packet
                continue
            is_keyframe = data.is_keyframe
            if is_keyframe and not (is_hls and self._was_played(data) and not tracks):
                tracks = formats.at(data)
            if tracks is None:
                if perf_counter() - began > _LONGEST_WAIT_FOR_A_KEYFRAME_SECONDS:
                    raise Unreachable("the camera sends no keyframe")
                yield None
                asked = perf_counter()
                continue
            clock.waited = perf_counter() - asked
            pts, dts = (data.pts, data.dts) if tick else (None, None)
            time, decode_time = clock.place(pts and pts * tick, dts and dts * tick, 0.0)
            duration = rhythm.add(decode_time) or 1 / tracks.video.fps
            # The decoder hands a packet's timestamp on to its frame, however much later it is decoded.
            data.pts, data.dts, data.time_base = round(time * VIDEO_TICKS), None, VIDEO_TIME_BASE
            if paced:
                sleep(max(0.0, decode_time - clock.now()))
            yield Packet(data, tracks.video, tracks, time, decode_time, duration, True, is_keyframe)
            asked = perf_counter()

    def _was_played(self, keyframe: av.Packet[Any]) -> bool:
        """A playlist still lists its last segments after its camera has died."""
        mark = keyframe.pts, zlib.crc32(keyframe)
        if mark in self._played:
            return True
        self._played.append(mark)
        return False


def demuxed(container: InputContainer) -> Iterator[av.Packet[Any]]:
    """Without the empty packets at the end, which would tell a decoder that the stream is over."""
    return (data for data in container.demux() if data.size)


class _LiveSound(Sound):
    _skew = 0.0

    def live_packet(self, data: av.Packet[Any], tracks: Tracks, clock: LiveClock) -> Packet | None:
        stamp = self.stamp(data)
        if stamp is None or clock.offset is None:
            return None
        # Sound follows the video's clock, unless the camera stamps it by another.
        time = stamp + clock.offset
        if abs(time - clock.latest) < _LARGEST_SKEW_SECONDS:
            self._skew = 0.0
        elif not -_LARGEST_SKEW_SECONDS < time + self._skew - clock.latest < _LONGEST_SEGMENT_SECONDS:
            self._skew = clock.latest - time
        return self.packet(data, tracks, time + self._skew)


class _Formats:
    """A connection's tracks, which are new whenever its picture's size is."""

    def __init__(self, stream: av.VideoStream, sound: Sound, rotate: int, is_timed: bool) -> None:
        self._stream, self._sound, self._rotate, self._is_timed = stream, sound, rotate, is_timed
        self._tracks: Tracks | None = None
        self._shape: Shape | None = None
        self._headers: bytes | None = None

    def at(self, keyframe: av.Packet[Any]) -> Tracks:
        headers = self._headers_in(keyframe) or self._headers
        if self._tracks and self._shape and headers == self._headers:
            return self._tracks
        track, self._headers = Track(self._stream), headers
        shape = track.complete(keyframe, headers, self._rotate)
        if not self._tracks or shape not in (None, self._shape):
            # With no time to probe, FFmpeg's guess at the rate is wild: twice the truth for H.264.
            track.declare_fps(shape and shape.fps, self._is_timed and self._stream.average_rate)
            track.tick = 1 / VIDEO_TICKS
            self._tracks, self._shape = Tracks(track, self._sound.tracks, 0.0, not self._sound.is_whole), shape
        return self._tracks

    def _headers_in(self, keyframe: av.Packet[Any]) -> bytes | None:
        if keyframe.has_sidedata("new_extradata"):
            return bytes(keyframe.get_sidedata("new_extradata"))
        codec = self._stream.codec_context
        is_wanted = _IS_PARAMETER_SET.get(codec.name)
        if not is_wanted or (codec.extradata or b"\0")[0]:  # then the units have lengths, and no start codes
            return None
        units = bytes(memoryview(keyframe)[:4096]).split(_START_CODE)[1:]
        sets = [unit.rstrip(b"\0") for unit in units if unit and is_wanted(unit[0])]
        return b"".join(b"\0" + _START_CODE + unit for unit in sets) if len(sets) > 1 else None

"""A source's sound, carried over into one file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import av
from av.container import OutputContainer

from ...media.packets import Packet, Track

# Every container that we write, and every player, takes these as they are. Others become AAC.
_COPIED = {"aac", "mp3", "ac3", "eac3"}
_LOWEST_MP3_RATE = 16_000  # that an MP4 may hold


class Target(Protocol):
    container: OutputContainer
    origin: float

    def mux(self, packets: av.Packet[Any] | list[av.Packet[Any]], /) -> None: ...


class Soundtrack:
    def __init__(self, tracks: Sequence[Track], file: Target) -> None:
        self._file, self._tracks = file, tracks
        self._streams: list[Any] = []
        self._decoders = [None if _is_copied(track) else track.decoder() for track in tracks]
        self._latest = [-0.001] * len(tracks)
        for track in tracks:
            if _is_copied(track):
                self._streams.append(track.add_to(file.container))
            else:
                stream = file.container.add_stream("aac", 48_000, layout="mono" if track.channels == 1 else "stereo")
                stream.metadata.update({"language": track.language} if track.language else {})
                self._streams.append(stream)

    def write(self, packet: Packet) -> None:
        """A camera's sound carries on after a reconnection, as long as its format does."""
        index = packet.tracks.sound.index(packet.track)
        if index >= len(self._tracks) or _format_of(packet.track) != _format_of(self._tracks[index]):
            return
        time = packet.time - self._file.origin
        if time <= self._latest[index]:
            return
        # Matroska counts in milliseconds, and two packets must not share one.
        self._latest[index] = time + 0.001
        stream, decoder = self._streams[index], self._decoders[index]
        if decoder is None:
            self._file.mux(packet.copy_for(stream, min(self._file.origin, packet.time)))
            return
        try:
            frames = decoder.decode(packet.data)
        except av.FFmpegError:
            return
        for frame in frames:
            frame.time_base, frame.pts = packet.track.time_base, max(0, round(time * packet.track.sample_rate))
            time += frame.samples / frame.sample_rate
            self._file.mux(stream.encode(frame))

    def flush(self) -> None:
        for stream, decoder in zip(self._streams, self._decoders, strict=True):
            if decoder:
                self._file.mux(stream.encode(None))


def _format_of(track: Track) -> tuple[object, ...]:
    return track.codec, track.sample_rate, track.channels, track.extradata


def _is_copied(track: Track) -> bool:
    if track.codec == "aac":  # from a transport stream it has a header in every packet, which a fragmented MP4 refuses
        return bool(track.extradata)
    return track.codec in _COPIED and (track.codec != "mp3" or track.sample_rate >= _LOWEST_MP3_RATE)

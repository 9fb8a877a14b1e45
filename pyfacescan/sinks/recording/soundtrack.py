"""A file's sound, carried over into its recording."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from ...media.demuxing import start_of
from ...sources.files import open_file

# Every container that we write, and every player, takes these as they are. Others become AAC.
_COPIED = {"aac", "mp3", "ac3", "eac3"}

_log = logging.getLogger(__name__)


class Soundtrack:
    """Reads the file apart from its pictures, so that dropping frames drops no sound."""

    def __init__(self, path: Path) -> None:
        self._input = open_file(path)
        self._start = start_of(self._input) or 0.0
        self._tracks = [track for track in self._input.streams.audio if track.codec_context and track.rate]
        if len(self._tracks) < len(self._input.streams.audio):
            _log.warning("%s: a sound track cannot be read, and is left out of the recording", path)
        self._packets = self._read()
        self._next = next(self._packets, None)
        self._outputs: dict[int, tuple[av.AudioStream, av.AudioStream]] = {}

    def attach(self, output: OutputContainer) -> None:
        for track in self._tracks:
            if _is_copied(track):
                stream = output.add_stream_from_template(track)
            else:
                stream = output.add_stream("aac", 48_000, layout="mono" if track.channels == 1 else "stereo")
            stream.metadata.update({"language": track.language} if track.language else {})
            self._outputs[track.index] = track, stream

    def write(self, output: OutputContainer, origin: float, until: float) -> None:
        """The sound from `origin`, which is the output's time 0, to `until`. Both are in the file's time."""
        while self._next and self._next[0] < until:
            (time, packet), self._next = self._next, next(self._packets, None)
            if time < origin - 0.001:
                continue
            track, stream = self._outputs[packet.stream_index]
            packet.pts = packet.dts = max(0, round((time - origin) / float(packet.time_base)))
            if _is_copied(track):
                packet.stream = stream
                output.mux(packet)
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                continue
            for frame in frames:
                output.mux(stream.encode(frame))

    def detach(self, output: OutputContainer) -> None:
        for track, stream in self._outputs.values():
            if not _is_copied(track):
                output.mux(stream.encode(None))

    def close(self) -> None:
        self._input.close()

    def _read(self) -> Iterator[tuple[float, av.Packet[Any]]]:
        """Packets in rising order of time, with that time. The reader of the pictures reports any damage."""
        latest: dict[int, int] = {}
        try:
            for packet in self._input.demux(tuple(self._tracks)) if self._tracks else ():
                if (
                    packet.size
                    and packet.pts is not None
                    and packet.pts > latest.get(packet.stream_index, packet.pts - 1)
                ):
                    latest[packet.stream_index] = packet.pts
                    yield packet.pts * float(packet.time_base) - self._start, packet
        except av.FFmpegError:
            return


def _is_copied(track: av.AudioStream) -> bool:
    name = track.codec_context.codec.canonical_name
    # AAC from a transport stream has its header in every packet, which a fragmented MP4 refuses.
    return name in _COPIED and (name != "aac" or bool(track.codec_context.extradata))

"""Playing from the middle of a long MP4 that has no index yet.

A browser would first read all of it, and under continuous recording every recent visit is in such a file.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

_SLOW_BYTES = 8 << 20
_HEAD_BYTES = 16_384
_MOST_SECONDS = 600
_FRAGMENTS = {"movflags": "delay_moov+default_base_moof+skip_trailer", "frag_duration": "500000"}


class _Pipe:
    """Without `seek`, so that the muxer never goes back."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, piece: bytes) -> None:
        self.pieces.append(piece)

    def take(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def is_slow_to_open(path: Path) -> bool:
    """Finishing a file hides its first header, which announces fragments with "mvex", inside the "mdat"."""
    with path.open("rb") as file:
        return path.stat().st_size > _SLOW_BYTES and b"mvex" in file.read(_HEAD_BYTES).partition(b"mdat")[0]


def stream_from(path: Path, seconds: float) -> Iterator[bytes]:
    """The pieces of an MP4 that plays as it arrives. It has the same packets, from the keyframe before that time."""
    written = _Pipe()
    # The last fragment may be half written.
    with suppress(av.FFmpegError), av.open(f"file:{path}") as clip, av.open(written, "w", "mp4", _FRAGMENTS) as output:
        copies = {stream: output.add_stream_from_template(stream) for stream in clip.streams}
        clip.seek(int(seconds * av.time_base))
        origin = None
        for packet in clip.demux():
            if packet.dts is None or packet.pts is None or packet.is_corrupt:
                continue
            assert packet.stream is not None and packet.time_base
            if origin is None and packet.stream.type == "video":
                origin = packet.dts * packet.time_base
            if origin is None or (shift := int(origin / packet.time_base)) > packet.dts:
                continue
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, copies[packet.stream]
            if packet.dts * packet.time_base > _MOST_SECONDS:
                break
            output.mux(packet)
            if written.pieces:
                yield written.take()
    yield written.take()

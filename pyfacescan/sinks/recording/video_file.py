"""A video file being written, which plays whatever stops us."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from ...storage.paths import was_removed, writing
from ...storage.shelf import Shelf

# Written a second at a time. A finished MP4 gets an ordinary index.
_FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov+default_base_moof", "frag_duration": "1000000"}
_FORMATS = {
    ".mp4": ("mp4", _FRAGMENTS),
    ".mov": ("mov", _FRAGMENTS),
    ".mkv": ("matroska", {"cluster_time_limit": "1000"}),
    ".ts": ("mpegts", {}),
}


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: the name of a video ends in one of {', '.join(_FORMATS)}")


class VideoFile:
    def __init__(self, shelf: Shelf, origin: float, unix_time: float, ticks: int = 90_000) -> None:
        """`origin` is the source's time at which the file begins, and `ticks` are its video's to a second."""
        self.path = shelf.create(unix_time)
        self.origin = self.end = origin
        self._shelf = shelf
        self.muxer, options = _FORMATS[self.path.suffix.lower()]
        options = {"flush_packets": "1", **options} | (
            {"video_track_timescale": str(ticks)} if options is _FRAGMENTS else {}
        )
        self.container = av.open(f"file:{self.path}", "w", self.muxer, container_options=options)
        self.container.metadata["service_name" if self.muxer == "mpegts" else "comment"] = shelf.mark_of(self.path)
        self._witness = os.open(self.path, os.O_RDONLY) if self.path.is_file() else None

    @property
    def was_removed(self) -> bool:
        return self._witness is not None and was_removed(self._witness, self.path)

    def mux(self, packets: av.Packet[Any] | list[av.Packet[Any]]) -> None:
        with writing(self.path):
            self.container.mux(packets)

    def close(self) -> None:
        try:
            with writing(self.path):
                self.container.close()
        except OSError:
            self.abandon()
            raise
        self._let_go(keep=True)

    def abandon(self) -> None:
        """After a failure, keep the file if any of it plays. An empty one would have no mark, and stay for ever."""
        with suppress(OSError, av.FFmpegError):
            self.container.close()
        if self.was_removed:  # what is at its path now is not ours
            self._shelf.guard.free(self.path)
        self._let_go(keep=self.was_removed or not self.path.is_file() or _plays(self.path))

    def _let_go(self, keep: bool) -> None:
        witness, self._witness = self._witness, None
        if witness is not None:
            os.close(witness)
        (self._shelf.release if keep else self._shelf.discard)(self.path)


def _plays(path: Path) -> bool:
    with suppress(av.FFmpegError), av.open(f"file:{path}") as container:
        return any(packet.size for packet in container.demux())
    return False

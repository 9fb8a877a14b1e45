"""Packets to frames, for every kind of source."""

from __future__ import annotations

from time import perf_counter

import av

from .frame import Frame
from .orientation import MAX_PIXEL_ASPECT
from .packets import Packet, Track
from .timeline import Timeline


class Decoder:
    """Decodes one track, and carries on after a damaged packet."""

    def __init__(self, track: Track, timeline: Timeline, threads: int = 0, live: bool = False) -> None:
        """0 `threads` is all cores. A `live` decoder holds no frame back for them, and gives no damaged one."""
        self.faults = 0
        """Packets that failed, and frames that came out damaged."""
        self._track, self._timeline, self._live = track, timeline, live
        self._codec = track.decoder()
        self._codec.thread_count, self._codec.thread_type = threads, "SLICE" if live else "AUTO"
        self._aspect = self._unbilled_seconds = 0.0
        self._skipping = False

    def decode(self, packet: Packet, wanted: bool = True) -> list[Frame]:
        """The frames that a packet completes. One that is not `wanted` is decoded only if another depends on it."""
        if self._skipping == wanted:
            self._skipping = not wanted
            self._codec.skip_frame = "DEFAULT" if wanted else "NONREF"
        return self._frames(packet)

    def drain(self) -> list[Frame]:
        """The frames that the decoder still holds. It can go on from any keyframe afterwards."""
        frames = self._frames(None)
        self.flush()
        return frames

    def flush(self) -> None:
        """Forget the frames that the decoder still holds, as after a seek."""
        self._codec.flush_buffers()

    def _frames(self, packet: Packet | None) -> list[Frame]:
        began, track = perf_counter(), self._track
        try:
            pictures = self._codec.decode(packet and packet.data)
        except av.FFmpegError:
            pictures = []
            self.faults += 1
        now = perf_counter()
        self._unbilled_seconds += now - began
        frames = []
        for picture in pictures:
            if picture.is_corrupt:
                self.faults += 1
                if self._live:
                    continue
            if picture.key_frame or not self._aspect:
                # The codec's pixel aspect may change in mid-stream.
                aspect = track.pixel_aspect or float(self._codec.sample_aspect_ratio or 1)
                self._aspect = aspect if 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT else 1.0
            pts = picture.pts
            time = self._timeline.place(None if pts is None else pts * track.tick, 1 / track.fps)
            frames.append(Frame(picture, time, self._aspect, track.fps, self._unbilled_seconds, decoded_at=now))
            self._unbilled_seconds = 0.0
        return frames

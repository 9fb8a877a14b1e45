"""Decoding a stream that will not wait for us."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from time import perf_counter, sleep
from typing import Any

import av
from av.container import InputContainer

from ..media.decoding import Decoder, main_video
from ..media.frame import Frame
from ..media.timeline import LiveTimeline

_LARGEST_BACKLOG_SECONDS = 1.0


class NoFrame(Enum):
    """A packet arrived, and gave no frame."""

    WAITING = "waiting for a keyframe"
    SKIPPED = "skipped, because decoding cannot keep up"


class Backlog:
    """How far decoding has fallen behind: the time spent on packets, less the time that they span."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._stamp: float | None = None

    def add(self, stamp: float | None, busy_seconds: float) -> None:
        if stamp is None:
            return
        if self._stamp is not None and stamp > self._stamp:
            self.seconds = max(0.0, self.seconds + busy_seconds - (stamp - self._stamp))
        self._stamp = stamp


def live_frames(container: InputContainer, timeline: LiveTimeline) -> Iterator[Frame | NoFrame]:
    """At least one item for every packet, so that the caller can tell a quiet camera from a dead one."""
    stream = main_video(container)
    # Frame threads would hold each picture back by several more.
    decoder, backlog = Decoder(stream, timeline, "SLICE"), Backlog()
    timeline.reconnect()
    tick = float(stream.time_base or 0)
    holding: NoFrame | None = NoFrame.WAITING
    for packet in _packets(container, stream):
        arrived = perf_counter()
        if backlog.seconds > _LARGEST_BACKLOG_SECONDS:
            holding = NoFrame.SKIPPED
        elif packet.is_keyframe:
            holding = None
        if holding:
            yield holding
        elif frames := decoder.decode(packet):
            yield from frames
        else:
            yield NoFrame.WAITING
        backlog.add(None if packet.dts is None else packet.dts * tick, perf_counter() - arrived)


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[Any]]:
    while True:
        try:
            # An empty packet would tell the decoder that the stream is over.
            yield from (packet for packet in container.demux(stream) if packet.size)
            return
        except BlockingIOError:  # how macOS says that the next frame is not there yet
            sleep(0.005)

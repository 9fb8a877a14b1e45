"""What can go wrong while a camera is decoded: we fall behind, or its frames are damaged."""

from __future__ import annotations

import math

from .errors import Unreachable
from .frame import Frame
from .packets import Packet

_LARGEST_BACKLOG_SECONDS = 1.0
_FAULTS_IN_A_RUN = 3
_PACKETS_IN_A_RUN = 8
# No decoder holds back this many for reordering.
_MOST_PACKETS_WITHOUT_A_FRAME = 35
_LONGEST_DAMAGE_SECONDS = 3.0
_LONGEST_WAIT_FOR_A_KEYFRAME_SECONDS = 12.0


class Backlog:
    """How far decoding has fallen behind: the time spent on packets, less the time that they span."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._time: float | None = None

    @property
    def is_too_long(self) -> bool:
        return self.seconds > _LARGEST_BACKLOG_SECONDS

    def add(self, time: float, busy_seconds: float) -> None:
        if self._time is not None:
            self.seconds = max(0.0, self.seconds + busy_seconds - (time - self._time))
        self._time = time


class Damage:
    """Tells a lost packet from a run of damage, in which a decoder gives copies of the last good picture."""

    def __init__(self) -> None:
        self.is_run = False
        self._recent = 0  # a bit for each of the latest packets, set for a fault
        # Until the first, a camera that refreshes its picture strip by strip gives none for a long time.
        self._without_a_frame = -math.inf
        self._began = 0.0

    def allows(self, packet: Packet, frames: list[Frame], failed: bool, wanted: bool) -> bool:
        """Whether the frames that a packet gave can be believed. It raises when it is time to connect again."""
        self._without_a_frame = 0 if frames else self._without_a_frame + wanted
        failed |= self._without_a_frame > _MOST_PACKETS_WITHOUT_A_FRAME
        if not (failed or self._recent or self.is_run):
            return True
        self._recent = (self._recent << 1 | failed) % (1 << _PACKETS_IN_A_RUN)
        if not self.is_run:
            self.is_run, self._began = self._recent.bit_count() >= _FAULTS_IN_A_RUN, packet.decode_time
        elif not failed and any(frame.is_keyframe for frame in frames):
            self.is_run, self._recent = False, 0
        elif packet.decode_time - self._began > (
            _LONGEST_DAMAGE_SECONDS if failed else _LONGEST_WAIT_FOR_A_KEYFRAME_SECONDS
        ):
            raise Unreachable("its frames cannot be decoded: they are damaged, or its codec has changed")
        return not self.is_run

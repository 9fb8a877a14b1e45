"""What to decode: everything, less to catch up with a camera, or keyframes only while it dozes."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Generator, Iterable, Iterator
from time import perf_counter
from typing import Any

from .decoding import Decoder
from .dozing import Doze
from .errors import SourceError
from .frame import Frame
from .health import Backlog, Damage
from .packets import Packet, Tracks
from .timeline import Timeline

# Keeps rounded timestamps from costing a frame that is on time.
_SLACK_SECONDS = 0.002


class Policy:
    """One source's packets to its frames. A `live` source will not wait for us, and can be asked for again."""

    def __init__(
        self, live: bool = False, max_fps: float | None = None, doze: Doze | None = None, threads: int = 0
    ) -> None:
        self.doze = doze
        self.passed = 0
        """Frames before the latest that were not decoded, whatever the reason."""
        self.dropped = 0
        """Those of them that we were too slow for."""
        self.damaged = False
        """Whether any frame was."""
        self.skips = max_fps is not None
        """Whether frames that `max_fps` leaves out may go undecoded."""
        self._live, self._max_fps, self._threads = live, max_fps, threads
        self._origin: float | None = None
        self._given_slot = self._decoded_slot = -math.inf
        self._reset(None)

    @property
    def is_broken(self) -> bool:
        """Whether a run of damaged frames has yet to be ended by a sound keyframe."""
        return self._damage.is_run

    def frames(
        self, packets: Iterable[Packet | None], on_packet: Callable[[Any], None] | None = None
    ) -> Generator[Frame]:
        """The frames of one connection or file. What is held back comes out before an error does.

        `on_packet` is given each item of `packets` before it is decoded.
        """
        try:
            for packet in packets:
                if on_packet:
                    on_packet(packet)
                if packet is None or not packet.is_video:
                    continue
                if packet.tracks is not self._tracks:
                    yield from self._finish()
                    self._reset(packet.tracks)
                if self.doze is None or not self.doze.takes(packet):
                    began = perf_counter()
                    yield from self._catch_up(packet) if self._live else self._decode(packet)
                    if self._live:
                        self._backlog.add(packet.decode_time, perf_counter() - began)
                else:
                    yield from self._doze(self.doze, packet)
            yield from self._finish()
        except SourceError:
            yield from self._finish()
            raise
        finally:
            self._reset(None)

    def wants(self, frame: Frame) -> bool:
        """Whether `max_fps` lets this frame be searched. To be asked once for each."""
        if self._max_fps is None:
            return True
        before, self._given_slot = self._given_slot, self._slot(frame.time)
        return self._given_slot != before

    def _reset(self, tracks: Tracks | None) -> None:
        self._tracks = tracks
        self._decoder = tracks and Decoder(tracks.video, Timeline(tracks.start), self._threads, self._live)
        self._backlog, self._damage = Backlog(), Damage()
        self._behind, self._given_until = False, -math.inf
        self._unwanted: list[float] = []
        if self.doze:
            self.doze.reset(tracks)

    def _catch_up(self, packet: Packet) -> list[Frame]:
        if self._backlog.is_too_long:
            self._behind = True
        elif packet.is_keyframe:
            self._behind = False
        if not self._behind:
            return self._decode(packet)
        self.passed += 1
        self.dropped += 1
        return []

    def _decode(self, packet: Packet) -> list[Frame]:
        decoder, wanted = self._decoder, not self.skips or self._is_wanted(packet)
        assert decoder, "the packet's tracks have one"
        if not wanted:
            heapq.heappush(self._unwanted, packet.time)
            if packet.track.is_intra_only:
                return []
        faults = decoder.faults
        frames = decoder.decode(packet, wanted)
        if decoder.faults > faults:
            self.damaged = True
        if self._live and not self._damage.allows(packet, frames, decoder.faults > faults, wanted):
            return []
        return self._counted(frames) if self._unwanted or self.doze else frames

    def _counted(self, frames: list[Frame]) -> list[Frame]:
        """An unwanted packet that has given no frame by now will give none."""
        for frame in frames:
            while self._unwanted and self._unwanted[0] < frame.time + _SLACK_SECONDS / 4:
                self.passed += heapq.heappop(self._unwanted) < frame.time - _SLACK_SECONDS / 4
            if self.doze:
                self.doze.notice(frame)
        # Waking decodes again the keyframe that was given while dozing.
        return [frame for frame in frames if frame.time > self._given_until]

    def _is_wanted(self, packet: Packet) -> bool:
        """Whether it is the first to be shown in its share of a second."""
        if packet.data.pts is None:
            return True  # its place among the frames is known only by counting them
        slot = self._slot(packet.time)
        if packet.track.is_intra_only:
            before, self._decoded_slot = self._decoded_slot, slot
            return slot != before
        return slot != self._slot(packet.time - packet.duration)

    def _slot(self, time: float) -> int:
        if self._origin is None:
            self._origin = time
        return math.floor((time - self._origin + _SLACK_SECONDS) * (self._max_fps or 0))

    def _doze(self, doze: Doze, packet: Packet) -> Iterator[Frame]:
        if not doze.held:  # it has just fallen asleep
            yield from self._drain()
            self._backlog, self._damage, self._behind = Backlog(), Damage(), False
        keyframe, passed = doze.hold(packet)
        self.passed += passed
        if keyframe:
            self._given_until = keyframe.time + _SLACK_SECONDS
            yield keyframe
        elif not doze.is_asleep:
            yield from self._wake(doze)

    def _wake(self, doze: Doze) -> Iterator[Frame]:
        held, woke_at = doze.release(), perf_counter()
        for packet in held:
            for frame in self._decode(packet):
                frame.was_held, frame.decoded_at = True, woke_at - max(0.0, held[-1].time - frame.time)
                yield frame

    def _drain(self) -> list[Frame]:
        if not self._decoder:
            return []
        faults, frames = self._decoder.faults, self._decoder.drain()
        self.damaged |= self._decoder.faults > faults
        frames = [] if self.is_broken else self._counted(frames)
        self.passed += len(self._unwanted)
        self._unwanted.clear()
        return frames

    def _finish(self) -> Iterator[Frame]:
        if self.doze and not self.is_broken:
            yield from self._wake(self.doze)  # whoever unplugged the camera may be in them
        yield from self._drain()

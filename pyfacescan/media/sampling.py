"""One frame of a file for every so many seconds, with as little decoded as that allows.

Where keyframes are at least as frequent as the samples, the nearest keyframe is taken and nothing else is decoded.
Elsewhere the frame that is due is taken, and only what it depends on is decoded.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import NamedTuple

from av.container import InputContainer
from av.video.frame import PictureType

from .decoding import Decoder
from .demuxing import Demuxer
from .frame import Frame
from .packets import Packet
from .timeline import Timeline

# Keeps rounded timestamps from costing a frame that is on time.
_SLACK_SECONDS = 0.002
# Keyframes 1.001 s apart still serve for a sample each second.
_KEYFRAME_GIVE = 1.1
_MOST_HELD_BYTES = 32 << 20
_MOST_KEYFRAME_THREADS = 8
# Over a shorter way, reading past the packets costs no more than a seek.
_SHORTEST_SEEK_SECONDS = 5.0
# Frames that are shown just before a keyframe may need the packets before it.
_SEEK_MARGIN_SECONDS = 1.0


class Schedule:
    def __init__(self, every: float) -> None:
        self.every, self.due = every, 0.0

    def take(self, time: float) -> bool:
        """Whether a sample is due by `time`. If so, the next is due after it."""
        if time + _SLACK_SECONDS < self.due:
            return False
        self.due = (math.floor((time + _SLACK_SECONDS) / self.every) + 1) * self.every
        return True


class _Group(NamedTuple):
    """Packets in the order of decoding, usually from one keyframe to the next. All are shown after the group before."""

    packets: list[Packet]
    next_keyframe: float | None
    is_last: bool = False


class _Pick(NamedTuple):
    packet: Packet
    number: int


class Sampler:
    """Its frames have the numbers and times that they have among all the frames."""

    def __init__(self, container: InputContainer, demuxer: Demuxer, every: float, threads: int) -> None:
        self._container, self._demuxer, self._threads = container, demuxer, threads
        self._schedule, self._count = Schedule(every), 0
        self._decoders: list[Decoder] = []
        self._decoder = self._new_decoder(threads)
        self._held: list[Packet] = []
        self._follows_on = False
        """Whether the decoder and the packets held for it reach up to the next group."""
        self._picks: deque[_Pick] = deque()
        self._idle: SimpleQueue[Decoder] = SimpleQueue()
        # Only an index of every frame tells how many a seek passes.
        is_indexed = container.format.name.startswith("mov") and (container.size or 0) > 0
        self._may_seek = is_indexed and 0 < demuxer.stream.frames <= len(demuxer.stream.index_entries)

    @property
    def damaged(self) -> bool:
        return any(decoder.faults for decoder in self._decoders)

    def frames(self, on_packet: Callable[[Packet], None] | None = None) -> Generator[Frame]:
        """`on_packet` is handed every packet, so nothing is sought past then."""
        self._may_seek &= on_packet is None
        groups = self._groups(on_packet)
        first = list(islice(groups, 2))
        if not self._may_skip(first):
            self._may_seek = False
            yield from self._among_all(packet for group in chain(first, groups) for packet in group.packets)
            return
        workers = min(self._threads, _MOST_KEYFRAME_THREADS)
        ahead: deque[Future[list[Frame]]] = deque()
        with ThreadPoolExecutor(workers, "pyfacescan keyframes") as pool:
            for group in chain(first, groups):
                shown = sorted((each for each in group.packets if not each.data.is_discard), key=lambda each: each.time)
                if not self._keyframe_serves(group, shown):
                    while ahead:
                        yield from ahead.popleft().result()
                    yield from self._decode_due(group.packets, shown)
                else:
                    yield from self._restart()
                    if pick := self._pick_keyframe(group, shown):
                        ahead.append(pool.submit(self._decode_keyframe, pick))
                    if len(ahead) >= 2 * workers - 1:
                        yield from ahead.popleft().result()
                self._count += len(shown)
            while ahead:
                yield from ahead.popleft().result()
        yield from self._restart()

    def _may_skip(self, first: list[_Group]) -> bool:
        """Whether timestamps give each frame's place, and decoding can start at any keyframe."""
        if not first or not first[0].packets[0].is_keyframe or any(each.data.pts is None for each in first[0].packets):
            return False
        # These stamp packets in the order of decoding.
        if self._container.format.name in ("avi", "asf") and self._demuxer.stream.codec_context.has_b_frames:
            return False
        keyframe, *others = first[-1].packets
        if len(first) < 2 or not keyframe.is_keyframe or all(2 * each.size < keyframe.size for each in others):
            return True
        # A stream that refreshes a strip at a time calls the start of each round a keyframe, and it is no larger.
        decoder = Decoder(keyframe.track, Timeline(), 1)
        frames = decoder.decode(keyframe) + decoder.drain()
        return any(getattr(frame.picture, "pict_type", None) == PictureType.I for frame in frames)

    def _groups(self, on_packet: Callable[[Packet], None] | None) -> Iterator[_Group]:
        packets, size, latest = self._demuxer.packets(), 0, -math.inf
        group: list[Packet] = []
        while packet := next(packets, None):
            if on_packet:
                on_packet(packet)
            if not packet.is_video:
                continue
            if group and (packet.is_keyframe or (size > _MOST_HELD_BYTES and packet.time > latest)):
                yield _Group(group, packet.time if packet.is_keyframe else None)
                group, size = [], 0
                if self._may_seek and packet.is_keyframe and self._schedule.due - packet.time > _SHORTEST_SEEK_SECONDS:
                    packets = self._seek(packet)
                    continue
            group.append(packet)
            size, latest = size + packet.size, max(latest, packet.time)
        if group:
            yield _Group(group, None, is_last=True)

    def _seek(self, keyframe: Packet) -> Iterator[Packet]:
        stream = self._demuxer.stream
        ticks = round((self._schedule.due - _SEEK_MARGIN_SECONDS - keyframe.time) / keyframe.track.tick)
        self._container.seek((keyframe.data.pts or 0) + ticks, stream=stream)
        packets = self._demuxer.packets()
        if landing := next(packets, None):
            left, reached = (stream.index_entries.search_timestamp(each.data.dts or 0) for each in (keyframe, landing))
            self._count += reached - left
            yield landing
            yield from packets

    def _keyframe_serves(self, group: _Group, shown: list[Packet]) -> bool:
        first = group.packets[0]
        if not first.is_keyframe or first.data.is_discard:
            return False
        end = _end_of(group, shown)
        # A sample that is nearer to the end has to wait for the next keyframe, so there has to be one.
        may_wait = group.next_keyframe is not None or (group.is_last and self._schedule.due <= (first.time + end) / 2)
        return may_wait and end - first.time <= _KEYFRAME_GIVE * self._schedule.every

    def _pick_keyframe(self, group: _Group, shown: list[Packet]) -> _Pick | None:
        keyframe = group.packets[0]
        if self._schedule.take((keyframe.time + _end_of(group, shown)) / 2):
            return _Pick(keyframe, self._count + shown.index(keyframe))
        return None

    def _decode_keyframe(self, pick: _Pick) -> list[Frame]:
        """In any thread, with a decoder to itself."""
        try:
            decoder = self._idle.get_nowait()
        except Empty:
            decoder = self._new_decoder(1)
        frames = decoder.decode(pick.packet) + decoder.drain()
        self._idle.put(decoder)
        return [_placed(frame, pick) for frame in frames[:1]]

    def _decode_due(self, packets: list[Packet], shown: list[Packet]) -> Iterator[Frame]:
        first = packets[0]
        # Without the packets before, what is shown before a keyframe cannot be decoded.
        earliest = first.time if first.is_keyframe and not self._follows_on else -math.inf
        picks = [
            _Pick(packet, number)
            for number, packet in enumerate(shown, self._count)
            if packet.data.pts is not None and packet.time >= earliest and self._schedule.take(packet.time)
        ]
        if first.is_keyframe and not (picks and picks[0].packet.time < first.time):
            yield from self._restart()
        self._picks += picks
        self._held += packets
        self._follows_on = True
        wanted = {pick.packet for pick in picks}
        needed = max((place + 1 for place, packet in enumerate(self._held) if packet in wanted), default=0)
        if sum(packet.size for packet in self._held[needed:]) > _MOST_HELD_BYTES:
            needed = len(self._held)
        fed, self._held = self._held[:needed], self._held[needed:]
        for packet in fed:
            yield from self._picked(self._decoder.decode(packet, packet in wanted))

    def _restart(self) -> Iterator[Frame]:
        """Get ready to go on from a keyframe."""
        if self._follows_on:
            yield from self._picked(self._decoder.drain())
        self._picks.clear()
        self._held, self._follows_on = [], False

    def _picked(self, frames: list[Frame]) -> Iterator[Frame]:
        """The frames that were picked, or the next where one of those could not be decoded."""
        for frame in frames:
            pick = None
            while self._picks and _stamp_of(frame, self._picks[0]) >= (self._picks[0].packet.data.pts or 0):
                pick = self._picks.popleft()
            if pick:
                yield _placed(frame, pick)

    def _among_all(self, packets: Iterable[Packet]) -> Iterator[Frame]:
        """Decode everything, and count."""

        def decoded() -> Iterator[Frame]:
            yield from chain.from_iterable(map(self._decoder.decode, packets))
            yield from self._decoder.drain()

        for number, frame in enumerate(decoded()):
            if self._schedule.take(frame.time):
                frame.number = number
                yield frame

    def _new_decoder(self, threads: int) -> Decoder:
        tracks = self._demuxer.tracks
        self._decoders.append(decoder := Decoder(tracks.video, Timeline(tracks.start), threads))
        return decoder


def _end_of(group: _Group, shown: list[Packet]) -> float:
    return shown[-1].time + shown[-1].duration if group.next_keyframe is None else group.next_keyframe


def _stamp_of(frame: Frame, pick: _Pick) -> int:
    stamp = getattr(frame.picture, "pts", None)
    return (pick.packet.data.pts or 0) if stamp is None else int(stamp)


def _placed(frame: Frame, pick: _Pick) -> Frame:
    packet = pick.packet
    late = (_stamp_of(frame, pick) - (packet.data.pts or 0)) * packet.track.tick
    frame.time, frame.number = packet.time + late, pick.number + round(late / packet.duration)
    return frame

"""A camera that dozes: while nothing happens only its keyframes are decoded, and the packets between are held."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..luma import pixels_of
from .decoding import Decoder
from .frame import Frame
from .packets import Packet, Tracks
from .timeline import Timeline

QUIET_SECONDS = 5.0
LONGEST_KEYFRAME_GAP_SECONDS = 4.0
MOST_HELD_BYTES = 32 << 20
_GAP_SLACK_SECONDS = 0.25
# Where every frame is a keyframe, as in MJPEG, looking at each would save nothing.
_SHORTEST_LOOK_SECONDS = 0.9


class Doze:
    def __init__(self, shows_face: Callable[[Frame], bool]) -> None:
        self.is_asleep = False
        self.obstacle = ""
        """Why this camera cannot doze, if it cannot."""
        self.veto = ""
        """An obstacle that the camera's user knows of."""
        self.held: list[Packet] = []
        """From the last keyframe that was looked at."""
        self._shows_face, self._roused = shows_face, False
        self.reset(None)

    def keep_awake(self) -> None:
        """Any thread may call this."""
        self._roused = True

    def reset(self, tracks: Tracks | None) -> None:
        self.release()
        self._decoder = tracks and Decoder(tracks.video, Timeline(tracks.start), threads=1, live=True)
        self._scene, self._sizes = _Scene(), _Sizes()
        # It starts asleep: many cameras that connect at once could not all be decoded.
        self._stirred_at = self._keyframe_at = self._noticed_at = -math.inf
        self._gap = self._bytes_a_look = 0.0
        self._bytes = 0

    def takes(self, packet: Packet) -> bool:
        """Whether the camera is asleep for this packet, which then goes to `hold`."""
        if self._keyframe_at == -math.inf:
            self._keyframe_at = packet.time
        swelled = self._sizes.add(packet)
        self._bytes += packet.size
        self._gap = max(self._gap, packet.time - self._keyframe_at)
        if packet.is_keyframe:
            self._gap, self._keyframe_at = packet.time - self._keyframe_at, packet.time
            self._bytes_a_look = self._bytes * max(1.0, _SHORTEST_LOOK_SECONDS / max(self._gap, packet.duration))
            self._bytes = 0
        self.obstacle = self.veto or self._obstacle(packet)
        if self._roused or swelled or self.obstacle:
            self._roused, self._stirred_at = False, packet.time
        elif packet.is_keyframe and packet.time - self._stirred_at >= QUIET_SECONDS:
            self.is_asleep = True
        return self.is_asleep

    def hold(self, packet: Packet) -> tuple[Frame | None, int]:
        """A keyframe that showed nothing new, and how many frames were let go with it. Or it may wake the camera."""
        held = self.held
        held.append(packet)
        if self._stirred_at == packet.time:
            self.is_asleep = False
        elif packet.is_keyframe and (len(held) == 1 or packet.time - held[0].time >= _SHORTEST_LOOK_SECONDS):
            assert self._decoder, "the packet's tracks have one"
            frame = next(iter(self._decoder.decode(packet) + self._decoder.drain()), None)
            self._noticed_at = packet.time
            if frame and not self._scene.changes_to(frame) and not self._shows_face(frame):
                frame.is_empty, self.held = True, [packet]
                return frame, max(0, len(held) - 2)
            self.is_asleep, self._stirred_at = False, packet.time
        return None, 0

    def release(self) -> list[Packet]:
        """Wake, and give the held packets."""
        held, self.held, self.is_asleep = self.held, [], False
        return held

    def notice(self, frame: Frame) -> None:
        """Take note of a frame that was decoded while awake."""
        if frame.is_keyframe and frame.time - self._noticed_at >= _SHORTEST_LOOK_SECONDS and not self.obstacle:
            self._noticed_at = frame.time
            self._roused |= self._scene.changes_to(frame)

    def _obstacle(self, packet: Packet) -> str:
        if self._gap > LONGEST_KEYFRAME_GAP_SECONDS + _GAP_SLACK_SECONDS:
            return f"its keyframes are more than {LONGEST_KEYFRAME_GAP_SECONDS:g} s apart"
        if packet.track.is_raw:
            return "its video is raw, and needs no decoding"
        if max(self._bytes, self._bytes_a_look) > MOST_HELD_BYTES:
            return f"it sends over {MOST_HELD_BYTES >> 20} MB between keyframes"
        return "its frames have no timestamps" if packet.data.pts is None else ""


class _Sizes:
    """At a variable bit rate, packets grow when something moves. At a constant one they say nothing."""

    _GROWTH, _LEAST_BYTES, _SMOOTHING = 3, 100, 1 / 8

    def __init__(self) -> None:
        self._mean = self._peak = 0.0
        self._usual = math.inf

    def add(self, packet: Packet) -> bool:
        """Whether the latest packets are much larger than any between the two keyframes before."""
        if packet.is_keyframe:
            self._usual, self._peak = self._peak or math.inf, 0.0
            return False
        self._mean += (packet.size - self._mean) * self._SMOOTHING
        self._peak = max(self._peak, self._mean)
        return self._mean > self._GROWTH * self._usual + self._LEAST_BYTES


class _Scene:
    """Compares each keyframe with the one before, on a grid of mean brightness."""

    _CELLS_A_SIDE, _SAMPLES_A_SIDE = 64, 4
    _LEAST_STEP, _LEAST_SHARE = 14, 0.003
    _MEMORY, _RESTLESS = 1 / 8, 0.4

    def __init__(self) -> None:
        self._cells: NDArray[np.float32] | None = None
        self._unrest = np.zeros(0, np.float32)

    def changes_to(self, frame: Frame) -> bool:
        before, cells = self._cells, self._cells_of(frame)
        self._cells = cells
        if before is None or before.shape != cells.shape:
            self._unrest = np.zeros_like(cells)
            return before is not None
        difference = cells - before
        changed = np.abs(difference - difference.mean()) > self._LEAST_STEP  # the mean is the camera's exposure
        # Cells that are always changing show a clock, a screen or a tree. A face there still wakes the camera.
        count = np.count_nonzero(changed & (self._unrest < self._RESTLESS))
        self._unrest += (changed - self._unrest) * self._MEMORY
        return bool(count > self._LEAST_SHARE * cells.size)

    def _cells_of(self, frame: Frame) -> NDArray[np.float32]:
        pixels = pixels_of(frame.picture).array
        step = max(1, min(pixels.shape[:2]) // (self._CELLS_A_SIDE * self._SAMPLES_A_SIDE))
        samples = (pixels if pixels.ndim == 2 else pixels[..., 1])[::step, ::step]
        side = min(self._SAMPLES_A_SIDE, *samples.shape)
        height, width = (length // side * side for length in samples.shape)
        rows = sum(samples[offset:height:side, :width].astype(np.uint16) for offset in range(side))
        sums = sum(np.asarray(rows)[:, offset::side] for offset in range(side))
        return np.asarray(sums, np.float32) / side**2

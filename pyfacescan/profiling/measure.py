"""Where each frame's time goes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import Profile, simd_target
from ..detector import Detector
from ..pipeline.results import Result
from ..render.overlay import Overlay
from ..render.sizes import SCREEN_SIDE
from ..sources import SourceError
from .feed import Feed, Kind
from .machine import Meter, peak_memory_mb

WAITING, DECODING, PYTHON, DRAWING = "waiting for the source", "decoding", "Python around the core", "drawing"


@dataclass
class Stage:
    mean_ms: float
    median_ms: float
    p95_ms: float
    p99_ms: float
    share: float
    """Of the time on the clock."""
    survivors: float | None = None
    """Windows left after this stage, on average."""


@dataclass
class Measurement:
    source: str
    kind: Kind
    width: int
    height: int
    frames: int
    dropped: int
    fps: float
    source_fps: float
    """What a camera sent, or a file declares."""
    decoding_share: float
    """Of the time on the clock. A camera is decoded beside detection, so this can exceed the stage's share."""
    stages: dict[str, Stage]
    total: Stage
    faces_per_frame: float
    small_face: float | None
    """The size that 99% of the faces reached."""
    min_face: float
    tracking: bool
    simd: str
    threads: int
    cpu_percent: float
    """100 is one core."""
    others_share: float | None
    """Of the cores that we may use, what other programs took."""
    peak_memory_mb: float | None
    frame_ms: list[float]


class _Lap(NamedTuple):
    """One frame's seconds."""

    whole: float
    fetching: float
    decoding: float
    searching: float
    drawing: float
    core: dict[str, tuple[float, int | None]]
    """Each stage of the engine, with the windows that it left."""
    result: Result


def measure(feed: Feed, detector: Detector, track: bool, seconds: float, draw: bool = True) -> Measurement:
    profile, overlay = Profile(), Overlay() if draw else None
    with closing(feed.results(detector, track, seconds, profile)) as results:
        # The first frame pays for opening the source and for warming up, and is left out.
        first = next(results, None)
        if first and overlay:
            overlay.bgr(first, SCREEN_SIDE)
        meter = Meter()
        laps = list(_laps(results, profile, overlay, seconds))
        usage = meter.read()
    if not (first and laps):
        raise SourceError(f"{feed.name}: too few frames arrived to measure")

    frame_seconds, last = np.array([lap.whole for lap in laps]), laps[-1].result
    wall = float(frame_seconds.sum())
    stages = {name: _summary(times, wall) for name, times in _stage_seconds(laps, draw).items()}
    for name, stage in stages.items():
        stage.survivors = _survivors(laps, name)
    sizes = _face_sizes(laps)
    sent = len(laps) if feed.kind == "file" else last.frame - first.frame
    return Measurement(
        source=feed.name,
        kind=feed.kind,
        width=last.width,
        height=last.height,
        frames=len(laps),
        dropped=sent - len(laps),
        fps=len(laps) / wall,
        source_fps=first.decoded.fps if feed.kind == "file" else sent / wall,
        decoding_share=sum(lap.decoding for lap in laps) / len(laps) * sent / wall,
        stages=stages,
        total=_summary(frame_seconds, wall),
        faces_per_frame=len(sizes) / len(laps),
        small_face=float(np.percentile(sizes, 1)) if len(sizes) else None,
        min_face=detector.min_face,
        tracking=track and not feed.is_still,
        simd=simd_target(),
        threads=detector.threads,
        cpu_percent=usage.cpu_percent,
        others_share=usage.others_share,
        peak_memory_mb=peak_memory_mb(),
        frame_ms=(frame_seconds * 1e3).round(4).tolist(),
    )


def _laps(results: Iterator[Result], profile: Profile, overlay: Overlay | None, seconds: float) -> Iterator[_Lap]:
    began = asked = perf_counter()
    for result in results:
        arrived = perf_counter()
        if overlay:
            overlay.bgr(result, SCREEN_SIDE)
        drawn = perf_counter()
        yield _Lap(
            whole=drawn - asked,
            fetching=arrived - asked - result.detect_seconds,
            decoding=result.decoded.decode_seconds,
            searching=result.detect_seconds,
            drawing=drawn - arrived,
            core=profile.stages,
            result=result.without_picture(),
        )
        asked = perf_counter()
        if asked - began >= seconds:
            return


def _stage_seconds(laps: list[_Lap], draw: bool) -> dict[str, NDArray[np.float64]]:
    """Each stage's time in each frame. Waiting and Python are what is left over, outside the search and inside it."""
    fetching, decoding, searching, drawing = np.array(
        [(lap.fetching, lap.decoding, lap.searching, lap.drawing) for lap in laps]
    ).T
    # A frame lists only the stages that ran, so the longest list gives their order.
    names = dict.fromkeys(name for core in sorted((lap.core for lap in laps), key=len, reverse=True) for name in core)
    core = {name: np.array([lap.core.get(name, (0.0, None))[0] for lap in laps]) for name in names}
    # Only the decoding that the caller had to wait for is on the clock.
    awaited = np.minimum(decoding, fetching)
    times = {WAITING: fetching - awaited, DECODING: awaited, **core, PYTHON: searching - sum(core.values())}
    return times | ({DRAWING: drawing} if draw else {})


def _summary(seconds: NDArray[np.float64], wall: float) -> Stage:
    median, p95, p99 = np.percentile(seconds * 1e3, [50, 95, 99]).tolist()
    return Stage(float(seconds.mean() * 1e3), median, p95, p99, float(seconds.sum() / wall))


def _survivors(laps: list[_Lap], stage: str) -> float | None:
    counts = [count for lap in laps if (count := lap.core.get(stage, (0.0, None))[1]) is not None]
    return sum(counts) / len(laps) if counts else None


def _face_sizes(laps: list[_Lap]) -> NDArray[np.float32]:
    boxes = np.concatenate([lap.result.faces.xyxy for lap in laps])
    sizes: NDArray[np.float32] = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    return sizes

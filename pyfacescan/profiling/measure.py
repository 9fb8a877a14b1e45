"""Where each frame's time goes."""

from __future__ import annotations

import sys
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter, process_time

import numpy as np

from .._core import Profile, simd_target
from ..detector import Detector
from ..render.overlay import Overlay
from ..render.sizes import SCREEN_SIDE
from ..sources import SourceError
from .feed import Feed, Kind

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
    peak_memory_mb: float | None
    frame_ms: list[float]


def measure(feed: Feed, detector: Detector, track: bool, seconds: float, draw: bool = True) -> Measurement:
    profile = Profile()
    rows, boxes = [], []
    with closing(feed.results(detector, track, seconds, profile)) as results:
        # The first frame pays for opening the source and for warming up, and is left out.
        first = next(results, None)
        if first and draw:
            Overlay().bgr(first, SCREEN_SIDE)
        cpu_began, began = process_time(), perf_counter()
        asked, ends = began, [began]
        for result in results:
            arrived = perf_counter()
            if draw:
                Overlay().bgr(result, SCREEN_SIDE)
            ends.append(perf_counter())
            fetching = arrived - asked - result.detect_seconds
            rows.append(
                (fetching, result.decoded.decode_seconds, result.detect_seconds, ends[-1] - arrived, profile.stages)
            )
            boxes.append(result.faces.xyxy)
            asked = perf_counter()
            if asked - began >= seconds:
                break
        cpu_seconds = process_time() - cpu_began
    if not (first and rows):
        raise SourceError(f"{feed.name}: too few frames arrived to measure")

    wall = ends[-1] - began
    *columns, reports = zip(*rows, strict=True)
    fetching_times, decode_times, detect_times, draw_times = np.array(columns)
    names = dict.fromkeys(name for report in sorted(reports, key=len, reverse=True) for name in report)
    core = {name: np.array([report.get(name, (0.0, None))[0] for report in reports]) for name in names}
    # Only the decoding that the caller had to wait for is on the clock.
    awaited = np.minimum(decode_times, fetching_times)
    times = {WAITING: fetching_times - awaited, DECODING: awaited, **core, PYTHON: detect_times - sum(core.values())}

    def summary(stage_seconds: np.ndarray) -> Stage:
        median, p95, p99 = np.percentile(stage_seconds * 1e3, [50, 95, 99]).tolist()
        return Stage(float(stage_seconds.mean() * 1e3), median, p95, p99, float(stage_seconds.sum() / wall))

    stages = {name: summary(each) for name, each in (times | ({DRAWING: draw_times} if draw else {})).items()}
    for name in names:
        counts = [count for report in reports if (count := report.get(name, (0.0, None))[1]) is not None]
        stages[name].survivors = sum(counts) / len(rows) if counts else None
    xyxy = np.concatenate(boxes)
    sizes = np.sqrt((xyxy[:, 2:] - xyxy[:, :2]).prod(axis=1))
    sent = len(rows) if feed.kind == "file" else result.frame - first.frame
    return Measurement(
        source=feed.name,
        kind=feed.kind,
        width=result.width,
        height=result.height,
        frames=len(rows),
        dropped=sent - len(rows),
        fps=len(rows) / wall,
        source_fps=first.decoded.fps if feed.kind == "file" else sent / wall,
        decoding_share=float(decode_times.mean() * sent / wall),
        stages=stages,
        total=summary(np.diff(ends)),
        faces_per_frame=len(sizes) / len(rows),
        small_face=float(np.percentile(sizes, 1)) if len(sizes) else None,
        min_face=detector.min_face,
        tracking=track and not feed.is_still,
        simd=simd_target(),
        threads=detector.threads,
        cpu_percent=100 * cpu_seconds / wall,
        peak_memory_mb=_peak_memory_mb(),
        frame_ms=(np.diff(ends) * 1e3).round(4).tolist(),
    )


def _peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6

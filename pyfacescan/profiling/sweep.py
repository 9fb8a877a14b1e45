"""Detection's frame rate and faces found, with one setting changed at a time, on the same frames."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..detector import Detector
from ..media.frame import Frame
from ..model import bundled_models
from ..pipeline.finder import Finder
from ..render.sizes import even
from ..sources import SourceError
from .feed import Feed

_MOST_FRAMES = 60
_MOST_PIXELS = 130_000_000
_MOST_SECONDS_A_TRIAL = 2.0
_FACE_SIZES = (16, 24, 40, 80, 160)


@dataclass
class Trial:
    setting: str
    value: str
    fps: float
    """Of detection alone, without decoding or drawing."""
    faces_per_frame: float
    is_current: bool
    """Whether it is the setting of this run."""


def sweep(feed: Feed, detector: Detector, track: bool, seconds: float, model: str = "default") -> Iterator[Trial]:
    """`model` is the name of the detector's."""
    frames = _capture(feed, detector, seconds)
    track = track and not feed.is_still
    for size in sorted({*_FACE_SIZES, detector.min_face}):
        if size <= (detector.max_face or size):
            yield _trial(
                "min face", f"{size:g} px", frames, detector.replace(min_face=size), track, size == detector.min_face
            )
    width, height = frames[0].size
    for divisor in (1, 2, 4):
        shape = even((max(1, width // divisor), max(1, height // divisor))) if divisor > 1 else (width, height)
        scaled = [Frame(frame.yuv(shape, shape), frame.time) for frame in frames] if divisor > 1 else frames
        yield _trial("resolution", "{}x{}".format(*shape), scaled, detector, track, divisor == 1)
    for threads in sorted({detector.threads, *(n for n in (1, 2, 4, 8) if n < detector.threads)}):
        yield _trial(
            "threads", str(threads), frames, detector.replace(threads=threads), track, threads == detector.threads
        )
    for name in dict.fromkeys([*bundled_models(), model]):
        other = detector if name == model else detector.replace(model=name)
        yield _trial("model", Path(name).name, frames, other, track, name == model)
    if not feed.is_still:
        yield _trial("tracking", "on", frames, detector, True, track)
        yield _trial("tracking", "off", frames, detector, False, not track)


def _capture(feed: Feed, detector: Detector, seconds: float) -> list[Frame]:
    frames: list[Frame] = []
    with closing(feed.results(detector, True, seconds)) as results:
        for result in results:
            frames.append(result.decoded)
            enough = len(frames) >= min(_MOST_FRAMES, _MOST_PIXELS / (result.width * result.height))
            if enough or result.time - frames[0].time >= seconds:
                break
    if not frames:
        raise SourceError(f"{feed.name}: no frame arrived")
    return frames


def _trial(setting: str, value: str, frames: list[Frame], detector: Detector, track: bool, is_current: bool) -> Trial:
    find = Finder("", detector, track)
    seconds, faces, done = 0.0, 0, 0
    find(frames[0])  # the first frame gets a full search, which a camera pays for once
    for frame in frames[1:] or frames:
        result = find(frame)
        seconds, faces, done = seconds + result.detect_seconds, faces + len(result.faces), done + 1
        if seconds > _MOST_SECONDS_A_TRIAL:
            break
    return Trial(setting, value, done / seconds, faces / done, is_current)

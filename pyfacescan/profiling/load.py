"""What cameras cost with their outputs, and how many of them would fit on this machine."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from msgspec.structs import replace

from ..cores import usable_cores
from ..pipeline.live import Watch
from ..settings import Settings
from ..sources import Camera, SourceError
from ..sources.status import State, Status
from .feed import CONNECT_SECONDS
from .machine import Meter, Usage, is_too_busy, peak_memory_mb

# A machine that is planned to the last percent drops frames at every busy moment.
_USABLE_SHARE = 0.8
_SETTLE_SECONDS = 0.5
_MOST_DROPPED = 0.05


@dataclass
class CameraLoad:
    source: str
    state: str
    source_fps: float
    fps: float
    dropped: int
    search_share: float
    """Of the time on the clock."""


@dataclass
class Load:
    cameras: list[CameraLoad]
    seconds: float
    cores: int
    cpu_percent: float
    others_share: float | None
    peak_memory_mb: float | None
    fit: int
    """How many cameras like the average of those that were up would fit."""
    fit_in_one_process: int


def rehearsal(settings: Settings, cameras: Sequence[Camera], folder: Path) -> tuple[Settings, list[Camera]]:
    """The same work, with every file in `folder`, and nothing that a running service or its listeners would notice."""

    def moved(path: str | None, stem: str) -> str | None:
        return path and str(folder / stem).replace("%", "%%" if "{" in stem else "%") + Path(path).suffix

    files = {key: moved(getattr(settings, key), key) for key in ("jsonl", "events", "history")}
    if settings.mqtt or settings.webhook:  # whose cost is that of following visits
        files["events"] = str(folder / "events")
    silent = dict.fromkeys(("mqtt", "webhook", "keep_size", "duration"))
    settings = replace(settings, window=False, serve=None if settings.serve is None else 0, **files, **silent)
    return settings, [
        replace(
            camera,
            output=moved(camera.output, "output-{name}-%H%M%S"),
            record=moved(camera.record, "record-{name}-%H%M%S"),
            snapshots=camera.snapshots and str(folder / "snapshots"),
            keep=None,
        )
        for camera in cameras
    ]


def measure_load(watch: Watch, run: Callable[[], None], seconds: float) -> Load:
    """`run` hands the watch's results to its outputs until it ends. Connecting and the first frames are left out."""
    readings: list[Load | None] = []
    over = threading.Event()

    def read() -> None:
        deadline = perf_counter() + CONNECT_SECONDS
        while not all(map(_has_settled, watch.statuses)) and perf_counter() < deadline and not over.wait(0.05):
            pass
        if not over.wait(_SETTLE_SECONDS):
            before, meter = [copy(status) for status in watch.statuses], Meter()
            over.wait(seconds)
            readings.append(_load(before, watch.statuses, meter.read()))
        watch.stop()

    reader = threading.Thread(target=read, name="pyfacescan profile", daemon=True)
    reader.start()
    try:
        run()
    finally:
        over.set()
        reader.join()
    if not (readings and readings[0]):
        raise SourceError("too few frames arrived to measure")
    return readings[0]


def _has_settled(status: Status) -> bool:
    return bool(status.searched or status.retries) or status.state is State.ENDED


def _load(before: Sequence[Status], after: Sequence[Status], usage: Usage) -> Load | None:
    cameras = [
        CameraLoad(
            source=new.name,
            state=str(new.state),
            source_fps=(new.frames - old.frames) / usage.seconds,
            fps=(new.searched - old.searched) / usage.seconds,
            dropped=new.dropped - old.dropped,
            search_share=(new.search_seconds - old.search_seconds) / usage.seconds,
        )
        for old, new in zip(before, after, strict=True)
    ]
    sending = sum(camera.source_fps > 0 for camera in cameras)
    if not sending:
        return None
    fit = math.floor(sending * _USABLE_SHARE * 100 * usable_cores() / usage.cpu_percent)
    # One thread searches for all the cameras of a process.
    searching = sum(camera.search_share for camera in cameras)
    in_one = min(fit, math.floor(sending * _USABLE_SHARE / searching)) if searching else fit
    return Load(
        cameras, usage.seconds, usable_cores(), usage.cpu_percent, usage.others_share, peak_memory_mb(), fit, in_one
    )


def verdict(load: Load) -> str:
    """One sentence on how many fit."""
    sent = sum(camera.source_fps for camera in load.cameras) * load.seconds
    dropped = sum(camera.dropped for camera in load.cameras)
    busy = f"other programs took {load.others_share:.0%} of the CPU" if is_too_busy(load.others_share) else ""
    if dropped > _MOST_DROPPED * sent:
        lost = f"{min(1, dropped / sent):.0%} of the frames were dropped"
        if busy:
            return f"The machine is too busy to tell how many fit: {busy}, and {lost}."
        return f"These cameras do not fit: {lost}; try their sub-streams, --doze or a larger --min-face."
    if not load.fit:
        return "One such camera leaves this machine nothing to spare; try its sub-stream or a larger --min-face."
    count = "1 such camera fits" if load.fit == 1 else f"{load.fit} such cameras fit"
    notes = [f", at most {max(1, load.fit_in_one_process)} to a process"] if load.fit_in_one_process < load.fit else []
    if any(camera.state == State.DOZING for camera in load.cameras):
        notes.append(", while as many of them doze")
    if busy:
        notes.append(f"; this is rough, since {busy}")
    return f"About {count} on this machine{''.join(notes)}."

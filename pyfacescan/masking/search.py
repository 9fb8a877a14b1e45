"""The first pass: from pictures to a plan."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ..detector import Detector
from ..luma import Picture, pixels_of
from .following import Follower, Trail
from .heads import SCORE, Size, distances, is_within, ovals_of
from .holding import HOLD_SECONDS, path_of, rounded
from .levels import Levels
from .masks import TIME_DIGITS, Plan, Schedule, Track
from .searcher import Searcher

if TYPE_CHECKING:
    from ..media.frame import Frame

MOST_DOUBTFUL = 500
_LONGEST_FLASH_SECONDS = 0.2


def search_photograph(picture: Picture, size: Size, detector: Detector) -> list[Track]:
    """Numbered from left to right, and the doubtful ones after those."""
    levels = Levels(detector)
    found = levels.candidates(detector.replace(threshold=levels.lowest).detect(picture), size)
    is_face = levels.margins(found, size) >= 0
    faces = found[is_face][found[is_face, 0].argsort()]
    doubtful = found[~is_face][:MOST_DOUBTFUL]
    sightings = np.vstack([faces, doubtful[~is_within(doubtful, ovals_of(faces))]])
    paths = rounded(np.column_stack([np.zeros(len(sightings)), ovals_of(sightings)]))
    return [
        Track(index + 1, paths[index : index + 1], round(score, 3), hide=index < len(faces))
        for index, score in enumerate(sightings[:, SCORE].tolist())
    ]


@dataclass
class _Scene:
    size: Size
    start: float
    end: float = 0.0
    frames: int = 0
    faces: list[Trail] = field(default_factory=list)

    @property
    def frame_seconds(self) -> float:
        return (self.end - self.start) / max(self.frames - 1, 1) or 0.04


def search_video(frames: Iterable[Frame], detector: Detector, with_doubtful: bool = True) -> Plan:
    """Tracks are numbered in order of time, and the doubtful ones after those."""
    searcher, follower = Searcher(detector, looks_back=True), Follower(detector, looks_back=True)
    scenes: list[_Scene] = []
    doubtful: list[tuple[float, int, Trail, _Scene]] = []

    def keep(trails: list[Trail]) -> None:
        for trail in trails:
            if trail.is_face:
                scenes[-1].faces.append(trail)
            elif with_doubtful:  # twice as many as are shown, since some will turn out to lie under a mask
                push = heapq.heappush if len(doubtful) < 2 * MOST_DOUBTFUL else heapq.heappushpop
                push(doubtful, (trail.best_score, id(trail), trail, scenes[-1]))

    for frame in frames:
        pixels, size = pixels_of(frame.picture, frame.pixel_aspect), frame.size
        found, cut = searcher.search(pixels, size, frame.time)
        keep(follower.step(pixels, size, frame.time, found, cut))
        if cut or not scenes:
            scenes.append(_Scene(size, frame.time))
        scenes[-1].end = frame.time
        scenes[-1].frames += 1
    keep(follower.trails)

    def track_of(trail: Trail, scene: _Scene, end: float) -> Track:
        path = path_of(trail.rows, scene.size, trail.is_sure, (scene.start, end), scene.frame_seconds)
        return Track(0, path, round(trail.best_score, 3), round(trail.best_time, TIME_DIGITS), trail.is_face)

    tracks = [
        track_of(trail, scene, _last_time(trail, scenes, index))
        for index, scene in enumerate(scenes)
        for trail in scene.faces
    ]
    tracks.sort(key=lambda track: (track.start, track.path[0, 1]))
    left = _uncovered([(trail, scene) for *_, trail, scene in doubtful], tracks)
    tracks += [track_of(trail, scene, scene.end) for trail, scene in left[:MOST_DOUBTFUL]]
    numbered = [replace(track, number=number) for number, track in enumerate(tracks, 1)]
    return Plan(sum(scene.frames for scene in scenes), numbered)


def _last_time(trail: Trail, scenes: list[_Scene], index: int) -> float:
    """Its scene's end, unless the face is there again after a flash or a broken frame, which looks like two cuts."""
    end = scenes[index].end
    if end - trail.time > HOLD_SECONDS:
        return end
    for later in range(index + 2, len(scenes)):
        before, scene = scenes[later - 1], scenes[later]
        if before.end - end > _LONGEST_FLASH_SECONDS:
            break
        firsts = [rows[0, 1:] for other in scene.faces if (rows := other.rows)[0, 0] - scene.start < HOLD_SECONDS]
        if firsts and distances(trail.last[None], np.array(firsts)).min() < 0.5:
            return before.end
    return end


def _uncovered(doubtful: list[tuple[Trail, _Scene]], tracks: list[Track]) -> list[tuple[Trail, _Scene]]:
    """Those that no mask hides at their best moment, the likeliest first."""
    schedule, left = Schedule(tracks), []
    for trail, scene in sorted(doubtful, key=lambda pair: pair[0].best_time):
        sightings = trail.rows[:, 1:]
        best = sightings[[sightings[:, SCORE].argmax()]]
        if not is_within(best, schedule.cover(scene.size, trail.best_time).ovals)[0]:
            left.append((trail, scene))
    return sorted(left, key=lambda pair: (-pair[0].best_score, pair[0].best_time))

"""Sightings joined into trails, and followed where a search alone would lose them."""

from __future__ import annotations

import math
from array import array
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from ..detector import Detector
from ..luma import Pixels
from .heads import SCORE, SIZE, Rows, Size, boxes_of, distances, is_turned, is_within, ovals_of, sightings_of
from .levels import MANY_LOOKS, Levels

GAP_SECONDS = 1.5
"""A face that is back within this time, near where it was, goes on with its trail."""
_SHORT_GAP_SECONDS = 0.3
_LIKELY_SECONDS = 0.11  # a candidate that is never sure has to last; false alarms mostly blink
_LOOK_BACK_SECONDS, _LOOK_BACK_BYTES = 2.0, 256 << 20
_MISSES_LOOKING_BACK = 3
_VELOCITY_SECONDS, _COASTING_SECONDS = 0.2, 0.3
# In face sizes:
_SAME_FACE, _FAINT_STEP, _CLEAR_STEP, _FARTHEST_RETURN = 0.5, 0.5, 0.9, 1.5
_STRAYING_PER_SECOND = 1.5


class Trail:
    """The sightings of one face, in order of time."""

    def __init__(self, time: float, sighting: Rows) -> None:
        self._rows = array("d")
        self.best_score = self.best_time = -1.0
        self.is_face = False
        """Whether it is to be hidden, from its first sighting to its last."""
        self.is_sure = False
        self.likely_seconds = 0.0
        self.velocity = np.zeros(2)
        self.time, self.last, self.clear_at = time, sighting, time
        self.add(time, sighting)

    @property
    def rows(self) -> Rows:
        """(N, 8): seconds, then the sighting."""
        return np.array(self._rows).reshape(-1, 8)

    def add(self, time: float, sighting: Rows) -> None:
        """`time` may also run backwards, all along."""
        if seconds := time - self.time:
            weight = 1 if len(self._rows) == 8 else min(1, abs(seconds) / _VELOCITY_SECONDS + 0.2)
            self.velocity += weight * ((sighting[:SIZE] - self.last[:SIZE]) / seconds - self.velocity)
        if sighting[SCORE] > self.best_score:
            self.best_score, self.best_time = float(sighting[SCORE]), time
        self.time, self.last = time, sighting
        self._rows.extend((time, *sighting.tolist()))

    def expected(self, time: float) -> Rows:
        sighting = self.last.copy()
        sighting[:SIZE] += self.velocity * max(-_COASTING_SECONDS, min(time - self.time, _COASTING_SECONDS))
        return sighting

    def turned_back(self) -> Trail:
        """A trail that sets out into the past from this one's first sighting."""
        rows = self.rows
        back = Trail(rows[0, 0], rows[0, 1:])
        back.velocity = velocity_at_end(rows[::-1])
        return back

    def put_before(self, back: Trail) -> None:
        self._rows = array("d", back.rows[:0:-1].tobytes()) + self._rows

    def forget_the_past(self) -> None:
        del self._rows[:-16]


def velocity_at_end(rows: Rows) -> Rows:
    """In pixels a second. The rows may be in falling order of time."""
    recent = max(2, int((np.abs(rows[:, 0] - rows[-1, 0]) <= _VELOCITY_SECONDS).sum()))
    step = rows[-1] - rows[-recent:][0]
    return np.asarray(step[1:3] / step[0]) if step[0] else np.zeros(2)


@dataclass(slots=True)
class _Moment:
    time: float
    pixels: Pixels
    faces: list[Rows] = field(default_factory=list)
    """The sightings in it that belong to a face's trail."""


class Follower:
    """Follows the faces of one video. With `looks_back` it keeps the last moments' pixels, to follow newcomers back."""

    def __init__(self, detector: Detector, looks_back: bool) -> None:
        self.trails: list[Trail] = []
        self._detector, self._levels, self._looks_back = detector, Levels(detector), looks_back
        self._upright = detector.replace(any_orientation=False)
        self._moments: deque[_Moment] = deque()

    def step(self, pixels: Pixels, size: Size, time: float, found: Rows, cut: bool) -> list[Trail]:
        """Take in a frame and its candidates. Returns the trails that are over."""
        moment, previous = _Moment(time, pixels), self._moments[-1].time if self._moments else time
        ended, heirs = (self.trails, self._start_scene(moment, size)) if cut else ([], [])
        missing = self._match(time, _without_parts(found, self._levels.sure), previous)
        moment.faces = [trail.last for trail in self.trails if trail.time == time and trail.is_face]
        # What has been faint for long may well have settled on something else.
        hopeful = [trail for trail in missing if trail.is_face and time - trail.clear_at <= GAP_SECONDS]
        for trail, sighting in self._verified(hopeful, moment, size):
            trail.add(time, sighting)
        for sighting in heirs:
            if not self._is_taken(sighting, [trail.last for trail in self.trails]):
                self.trails.append(Trail(time, sighting))
        newcomers = self._judge(moment, size, heirs, time - previous if self._looks_back and not cut else math.inf)
        if self._looks_back:
            self._look_back(newcomers, size)
        self._remember(moment)
        going_on: list[Trail] = []
        for trail in self.trails:
            (ended if self._is_over(trail, moment, previous) else going_on).append(trail)
        self.trails = going_on
        return ended

    def _start_scene(self, moment: _Moment, size: Size) -> list[Rows]:
        """No trail crosses a cut. In case it was none, this returns what still looks like a face where one was."""
        sure = [trail for trail in self.trails if trail.is_sure and moment.time - trail.time <= _SHORT_GAP_SECONDS]
        self.trails = []
        self._moments.clear()
        return [sighting for _, sighting in self._verified(sure, moment, size)]

    def _match(self, time: float, found: Rows, previous: float) -> list[Trail]:
        """Hand each sighting to the trail that expects it best, or to a new one. Returns the trails that got none."""
        missing, strangers = dict(enumerate(self.trails)), dict(enumerate(found))
        if missing and strangers:
            apart = np.minimum(
                distances(np.array([trail.expected(time) for trail in self.trails]), found),
                distances(np.array([trail.last for trail in self.trails]), found) + 0.1,
            )
            gaps = np.array([[previous - trail.time] for trail in self.trails])
            is_sure, is_clear = (
                np.array([[trail.is_sure] for trail in self.trails]),
                found[:, SCORE] >= self._levels.sure,
            )
            # Only a clear sighting may be far off or long after, or a face's trail would wander off with a hand.
            reach = np.where(
                is_clear & is_sure,
                np.minimum(_CLEAR_STEP + _STRAYING_PER_SECOND * gaps, _FARTHEST_RETURN),
                _FAINT_STEP * (gaps <= _SHORT_GAP_SECONDS),
            )
            costs = apart + 0.2 * (gaps > 0) + 0.5 * ~is_sure + 0.5 * ~is_clear
            near = np.argwhere(apart < reach)
            for row, column in near[costs[tuple(near.T)].argsort()].tolist():
                if row in missing and column in strangers:
                    missing.pop(row).add(time, strangers.pop(column))
        self.trails += [Trail(time, sighting) for sighting in strangers.values()]
        return list(missing.values())

    def _judge(self, moment: _Moment, size: Size, heirs: list[Rows], seconds: float) -> list[Trail]:
        """Weigh this frame's sightings, which count for `seconds`. Returns the trails that have just become faces."""
        seen, newcomers = [trail for trail in self.trails if trail.time == moment.time], []
        margins = self._levels.margins(np.array([trail.last for trail in seen]), size).tolist() if seen else []
        for trail, margin in zip(seen, margins, strict=True):
            if margin >= 0:
                trail.clear_at = moment.time
            trail.is_sure = trail.is_sure or trail.last[SCORE] >= self._levels.sure
            if margin >= MANY_LOOKS and trail.last[SCORE] >= self._levels.follow:
                trail.likely_seconds += seconds
            is_likely = trail.likely_seconds >= _LIKELY_SECONDS
            if not trail.is_face and (trail.is_sure or is_likely or self._is_taken(trail.last, heirs)):
                trail.is_face = True
                newcomers.append(trail)
        moment.faces = [trail.last for trail in seen if trail.is_face]
        return newcomers

    def _is_over(self, trail: Trail, moment: _Moment, previous: float) -> bool:
        if trail.time >= previous:
            return False
        gap = moment.time - trail.time
        # One that is lost where another is would share that face with it from then on.
        return gap > GAP_SECONDS or (
            gap > _SHORT_GAP_SECONDS and (not trail.is_sure or self._is_taken(trail.last, moment.faces))
        )

    @staticmethod
    def _is_taken(sighting: Rows, others: list[Rows]) -> bool:
        return bool(others) and bool((distances(sighting[None], np.array(others)) < _SAME_FACE).any())

    def _look_back(self, newcomers: list[Trail], size: Size) -> None:
        backs = {trail.turned_back(): trail for trail in newcomers}
        misses = dict.fromkeys(backs, 0)
        for moment in reversed(self._moments):
            if not misses:
                break
            due = [back for back in misses if moment.time < back.time]
            for back in due:
                misses[back] += 1
            for back, sighting in self._verified(due, moment, size):
                back.add(moment.time, sighting)
                misses[back] = 0
            misses = {back: count for back, count in misses.items() if count < _MISSES_LOOKING_BACK}
        for back, trail in backs.items():
            trail.put_before(back)

    def _verified(self, trails: list[Trail], moment: _Moment, size: Size) -> list[tuple[Trail, Rows]]:
        """The trails whose face is where they expect it, if only faintly, and is no other's."""
        if not trails or not self._detector.model.engine.has_verifiers:
            return []
        expected = np.array([trail.expected(moment.time) for trail in trails])
        found, turned = np.empty_like(expected), is_turned(expected)
        for detector, rows in ((self._upright, ~turned), (self._detector, turned)):
            if rows.any():
                found[rows] = sightings_of(detector.verify(moment.pixels, boxes_of(expected[rows])), size)
        is_there = (found[:, SCORE] >= self._levels.follow) & (distances(expected, found).diagonal() < _FAINT_STEP)
        pairs = []
        for index in np.flatnonzero(is_there).tolist():
            if not self._is_taken(found[index], moment.faces):
                moment.faces.append(found[index])
                pairs.append((trails[index], found[index]))
        return pairs

    def _remember(self, moment: _Moment) -> None:
        self._moments.append(moment)
        pixels = moment.pixels
        most = _LOOK_BACK_BYTES // sum(plane.nbytes for plane in (pixels.array, *pixels.chroma)) * self._looks_back
        while len(self._moments) > max(most, 1) or (
            len(self._moments) > 2 and moment.time - self._moments[0].time > _LOOK_BACK_SECONDS
        ):
            self._moments.popleft()


def _without_parts(found: Rows, sure: float) -> Rows:
    """An ear or a curl of a clear face is often a faint candidate of its own, and is under that face's mask."""
    is_clear = found[:, SCORE] >= sure
    return np.asarray(found[is_clear | ~is_within(found, ovals_of(found[is_clear]))])

"""From a source's results to visits: one face's stay, with its best picture."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from ..tracker import MEMORY_SECONDS
from .events import Best, Event, Kind
from .results import Result

CONVINCING_SECONDS = 0.3
# Outputs hear of a better picture at most this often. The end always has the best.
_UPDATE_SECONDS = 1.0
_WORTHWHILE_GAIN = 0.01


@dataclass(slots=True)
class _Stay:
    """A tracked face, which may not be a visit yet."""

    id: int
    first: Result
    last: Result
    best: Best
    credit: float = 0.0
    """Seconds between two frames in which it was convincing, less half of those in which it was not there."""
    was_convincing: bool = False
    visit: str | None = None
    told: Best | None = None
    told_at: float = 0.0


class Visits:
    """A pure step over one source's results, which reads no clock. `run` keeps the visit ids of two runs apart."""

    def __init__(self, threshold: float, run: str = "", every: float = 0) -> None:
        # Of a video that is sampled `every` so many seconds, one frame may be all that is seen of a visit.
        self._sample_credit = every if every >= CONVINCING_SECONDS else 0
        # Video gives a false alarm many tries, so a visit takes more than the detector's threshold.
        self._convincing = (1 + threshold) / 2
        self._run = run
        self._stays: dict[int, _Stay] = {}
        self._time, self._step = 0.0, 0.0

    def update(self, result: Result) -> list[Event]:
        step, self._time = result.time - self._time, result.time
        usual_step, self._step = min(step, self._step), step
        ids = [] if result.faces.ids is None else result.faces.ids.tolist()
        if not (ids or self._stays):
            return []
        events = []
        ended = result.tracked.ended if result.tracked else ()
        # The tracker still follows a face that has left the zones, so its word is not waited for.
        patience = max(MEMORY_SECONDS, 2.5 * usual_step)
        for stay in [stay for stay in self._stays.values() if stay.id not in ids]:
            stay.credit, stay.was_convincing = max(0.0, stay.credit - step / 2), False
            if stay.id in ended or result.time - stay.last.time > patience:
                del self._stays[stay.id]
                events += [self._event("end", stay)] if stay.visit else []
        record = result.without_picture()
        qualities = result.faces.scores if result.faces.quality is None else result.faces.quality
        for row, (face_id, score, quality) in enumerate(
            zip(ids, result.faces.scores.tolist(), qualities.tolist(), strict=True)
        ):
            known = self._stays.get(face_id)
            convincing = score >= self._convincing
            if known and (convincing, quality) <= (known.best.score >= self._convincing, known.best.quality):
                best = known.best
            else:
                best = Best(result.time, result.faces[[row]], quality, result.picture)
            stay = self._stays[face_id] = known or _Stay(face_id, record, record, best)
            stay.last, stay.best = record, best
            if kind := self._see(stay, convincing, step):
                events.append(self._event(kind, stay))
        return events

    def end(self) -> list[Event]:
        """The ends of all visits, since the frames have stopped."""
        stays, self._stays = self._stays, {}
        return [self._event("end", stay) for stay in stays.values() if stay.visit]

    def _see(self, stay: _Stay, convincing: bool, step: float) -> Kind | None:
        if stay.told:
            is_better = stay.best.quality > stay.told.quality + _WORTHWHILE_GAIN
            return "update" if is_better and self._time - stay.told_at >= _UPDATE_SECONDS else None
        stay.credit += step * (convincing and stay.was_convincing) + self._sample_credit * convincing
        stay.was_convincing = convincing
        if stay.credit < CONVINCING_SECONDS - 0.005:
            return None
        identity = f"{self._run}/{stay.first.source}/{stay.id}/{stay.first.frame}"
        stay.visit = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        return "start"

    def _event(self, kind: Kind, stay: _Stay) -> Event:
        stay.told, stay.told_at = stay.best, self._time
        at = stay.first if kind == "start" else stay.last
        duration = stay.last.time - stay.first.time
        return Event(kind, at.source, at.time, at.unix_time, stay.visit, stay.id, duration, stay.best)

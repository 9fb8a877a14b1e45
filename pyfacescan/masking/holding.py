"""Where a mask goes while its face is not seen: across gaps, past both ends, and out to the picture's edge."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .following import GAP_SECONDS, velocity_at_end
from .heads import SIZE, Rows, Size, ovals_of
from .masks import TIME_DIGITS

HOLD_SECONDS = 0.5
_SHORTEST_GAP_SECONDS = 0.2  # small faces are sought less often than every frame
_EDGE_SECONDS = GAP_SECONDS
_SWELLING_PER_SECOND, _MOST_SWELLING = 0.5, 0.3
_STEADYING_SIGHTINGS = 2  # on either side
_LONGEST_STRETCH = 64  # sightings, which bounds the work of thinning
# In face sizes:
_NEAR_EDGE, _FARTHEST_HOLD, _FARTHEST_EDGE = 0.7, 1.5, 3.0
_TOLERANCE = 0.04
_TILT_TOLERANCE_DEGREES = 10


def hold(sighting: Rows, velocity: Rows, picture: Size, is_sure: bool, least_seconds: float) -> tuple[float, Rows]:
    """For how many seconds a mask outlasts a last sighting, and the oval that it has become by then.

    The face may have stopped or gone on, so the oval stretches over both. Time may run backwards.
    """
    centre, size = sighting[:SIZE], sighting[SIZE]
    seconds, farthest = max(HOLD_SECONDS, least_seconds), _FARTHEST_HOLD * size
    if is_sure:
        # Half a face is hard to find and easy to know, so one that is leaving is held until it is out.
        to_go = np.where(velocity > 0, picture - centre, centre) + size / 2
        leaving = float((to_go / np.maximum(np.abs(velocity), 1e-9)).min())
        if leaving < _EDGE_SECONDS and leaving * np.hypot(*velocity) < _FARTHEST_EDGE * size:
            seconds, farthest = max(seconds, min(1.5 * leaving, _EDGE_SECONDS)), _FARTHEST_EDGE * size
        elif min(*centre, *(picture - centre)) < _NEAR_EDGE * size:
            seconds = max(seconds, _EDGE_SECONDS)
    way = velocity * seconds
    way *= min(1, farthest / max(np.hypot(*way), 1e-9))
    oval = ovals_of(sighting[None])[0]
    along = complex(*way) * np.exp(-1j * np.radians(oval[4]))
    oval[:2] += way / 2
    oval[2:4] = oval[2:4] * _swelling(seconds) + (abs(along.real), abs(along.imag))
    return seconds, oval


def path_of(rows: Rows, picture: Size, is_sure: bool, scene: tuple[float, float], frame_seconds: float) -> Rows:
    """A mask's path for a trail's rows. `scene` has the times of the first and the last frame that it may cover."""
    times, ovals = rows[:, 0], ovals_of(rows[:, 1:])
    # A box that is too small for a frame or two must not bare the rest of the face.
    sides = np.pad(ovals[:, 2:4], ((_STEADYING_SIGHTINGS,) * 2, (0, 0)), "edge")
    ovals[:, 2:4] = sliding_window_view(sides, 2 * _STEADYING_SIGHTINGS + 1, axis=0).max(axis=2)
    ovals[:, 4] = np.unwrap(ovals[:, 4], period=180)
    path = np.column_stack([times, ovals])
    gaps = np.flatnonzero(np.diff(times) > max(2.5 * frame_seconds, _SHORTEST_GAP_SECONDS))
    middles = (path[gaps] + path[gaps + 1]) / 2
    middles[:, 3:5] *= _swelling(np.diff(times)[gaps, None])
    middles[:, 3:5] += np.hypot(*(ovals[gaps + 1, :2] - ovals[gaps, :2]).T)[:, None] / 2
    parts = [path, middles]
    for direction, limit in zip((-1, 1), scene, strict=True):
        outward, last = rows[::direction], path[::direction][-1]
        seconds, oval = hold(outward[-1, 1:], direction * velocity_at_end(outward), picture, is_sure, frame_seconds)
        oval[2:] = *np.maximum(oval[2:4], last[3:5]), last[5]
        if (share := min(1, direction * (limit - last[0]) / seconds)) > 0:
            parts.append([last + share * (np.array([last[0] + direction * seconds, *oval]) - last)])  # type: ignore[arg-type]
    path = np.vstack(parts)
    return rounded(_thinned(path[np.unique(path[:, 0].round(TIME_DIGITS), return_index=True)[1]]))


def rounded(path: Rows) -> Rows:
    """As a masks file has it, so that handing the file back paints the very same pixels."""
    return np.column_stack(
        [path[:, 0].round(TIME_DIGITS), path[:, 1:3].round(), np.ceil(path[:, 3:5]), path[:, 5].round()]
    )


def _swelling(seconds: float | Rows) -> float | Rows:
    return 1 + np.minimum(_SWELLING_PER_SECOND * seconds, _MOST_SWELLING)


def _thinned(path: Rows) -> Rows:
    """Without the rows that lie between their neighbours anyway (Douglas and Peucker). It also calms the mask."""
    kept = sorted({*range(0, len(path), _LONGEST_STRETCH), len(path) - 1})
    stretches = list(pairwise(kept))
    tolerances = np.column_stack([*[_TOLERANCE * path[:, 3]] * 4, np.full(len(path), _TILT_TOLERANCE_DEGREES)])
    while stretches:
        first, last = stretches.pop()
        if last - first > 1:
            part = path[first : last + 1] - path[first]
            errors = (np.abs(part - part[:, :1] / part[-1, 0] * part[-1])[:, 1:] / tolerances[first : last + 1]).max(1)
            if errors.max() > 1:
                kept.append(worst := first + int(errors.argmax()))
                stretches += [(first, worst), (worst, last)]
    return path[sorted(kept)]

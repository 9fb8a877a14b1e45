"""Boosts a cascade of lookup tables over the MCT codes of a 19 px window."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...evaluation.labels import Floats
from ..progress import Advance
from ..steps import Arrays

SIDE, CODES = 19, 512
VOTE_UNIT = 1 / 48
"""Log-odds."""
RIDGE = 30.0
"""Draws the votes of rare codes towards zero."""
CHOICE_SAMPLES, CHOSEN_AT_ONCE = 30_000, 4
REFITS = 2

Windows = NDArray[np.int8]
"""(samples, 19, 19) cell means."""
Codes = NDArray[np.uint16]
"""(places, samples)."""


def open_cascade() -> Arrays:
    """One that accepts every window."""
    return {
        "ends": np.array([4], np.int32),
        "cutoffs": np.zeros(1, np.int32),
        "places": np.zeros((4, 2), np.uint8),
        "votes": np.zeros((4, CODES), np.int8),
    }


def _codes(windows: Windows) -> Codes:
    codes = np.empty(((SIDE - 2) ** 2, len(windows)), np.uint16)
    for first in range(0, len(windows), 512):  # turned in pieces that fit the cache
        codes[:, first : first + 512] = _core.mct_of_windows(windows[first : first + 512]).reshape(-1, len(codes)).T
    return codes


def _sums(cascade: Arrays, codes: Codes) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Each window's votes, and whether it passes every step."""
    sums, alive = np.zeros(codes.shape[1], np.int32), np.ones(codes.shape[1], bool)
    cutoffs = dict(zip(cascade["ends"].tolist(), cascade["cutoffs"].tolist(), strict=False))
    for number, ((row, column), votes) in enumerate(zip(cascade["places"].tolist(), cascade["votes"], strict=True), 1):
        sums += votes.take(codes[row * (SIDE - 2) + column])
        if number in cutoffs:
            alive &= sums >= cutoffs[number]
    return sums, alive


def _newton_step(codes: NDArray[Any], errors: Floats, table: Floats) -> Floats:
    """The change to a table that lowers the logistic loss."""
    slope = np.bincount(codes, errors, CODES) - RIDGE * table
    sizes = np.abs(errors)
    change = slope / (np.bincount(codes, sizes * (1 - sizes), CODES) + RIDGE)
    return np.clip(change, -1.5, 1.5)


def _best_places(codes: Codes, errors: Floats, taken: list[int], count: int, rng: np.random.Generator) -> list[int]:
    """Samples are drawn by their error, so they need only be counted. Neighbouring places would say the same."""
    drawn = np.sort(rng.choice(len(errors), CHOICE_SAMPLES, p=np.abs(errors) / np.abs(errors).sum()))
    sides = (errors[drawn] > 0) * CODES
    counts = np.array([np.bincount(place.take(drawn) + sides, minlength=2 * CODES) for place in codes]) + 1
    costs = np.sqrt(counts[:, :CODES] * counts[:, CODES:]).sum(axis=1)
    costs[taken] = np.inf
    rows, columns = np.divmod(np.arange(len(codes)), SIDE - 2)
    places = []
    for _ in range(count):
        places.append(best := int(costs.argmin()))
        costs[(abs(rows - rows[best]) < 2) & (abs(columns - columns[best]) < 2)] += CHOICE_SAMPLES
    return places


def add_step(
    cascade: Arrays | None,
    lookups: int,
    faces: Windows,
    others: Windows,
    held_out: Windows,
    faces_lost: float,
    rng: np.random.Generator,
    advance: Advance,
) -> Arrays:
    """The cascade with one more step, whose cutoff rejects the share `faces_lost` of the held-out faces still alive."""
    before = cascade or {key: values[:0] for key, values in open_cascade().items()}
    codes = _codes(np.concatenate([faces, others]))
    is_face = np.arange(codes.shape[1]) < len(faces)
    sums, alive = _sums(before, codes)
    margins = (sums - np.quantile(sums, 1 - is_face.mean())) * VOTE_UNIT
    places: list[int] = []
    tables = np.zeros((lookups, CODES))

    def errors() -> Floats:
        return np.asarray((is_face - 0.5 - 0.5 * np.tanh(margins / 2)) * alive + 1e-12)

    def improve(lookup: int) -> None:
        own = codes[places[lookup]].astype(np.intp)
        change = 0.7 * _newton_step(own, errors(), tables[lookup])
        tables[lookup] += change
        np.add(margins, change.take(own), out=margins)
        advance(1 / lookups / (1 + REFITS))

    for lookup in range(lookups):
        if lookup == len(places):
            places += _best_places(codes, errors(), places, 1 if lookups <= 16 else CHOSEN_AT_ONCE, rng)
        improve(lookup)
    for lookup in list(range(lookups)) * REFITS:
        improve(lookup)

    grown = {
        "ends": np.append(before["ends"], len(before["places"]) + lookups).astype(np.int32),
        "cutoffs": before["cutoffs"],
        "places": np.vstack([before["places"], np.column_stack(np.divmod(places, SIDE - 2))]).astype(np.uint8),
        "votes": np.vstack([before["votes"], np.clip(np.rint(tables / VOTE_UNIT), -127, 127)]).astype(np.int8),
    }
    sums, alive = _sums(grown, _codes(held_out))
    return {**grown, "cutoffs": np.append(before["cutoffs"], np.quantile(sums[alive], faces_lost)).astype(np.int32)}

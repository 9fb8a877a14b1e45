"""Corrects labels by what larger detectors see."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...evaluation import MATCH_IOU, square_ious, squares_of
from ...evaluation.labels import Floats, Label
from .corpus import is_held_out

ALONE = 0.45
"""The score at which one teacher's word is enough. Below it a second must agree."""
LARGEST_JUDGED = 150
"""The teachers miss close-ups, which are no less faces for that."""


def _overlaps(first: Floats, second: Floats) -> Floats:
    return square_ious(squares_of(first[:, :4]), squares_of(second[:, :4]))


def taught(label: Label, opinions: Sequence[Floats]) -> dict[str, Any]:
    """The label's line, after each teacher's rows of x1, y1, x2, y2 and score. A held-out line stays as it is.

    Each face gains its best score. An unlabelled face comes to be ignored, or it would be mined as the hardest of all
    false alarms. In a scene without faces, an ignored region in which no teacher sees one is background again.
    """
    if is_held_out(label):
        return label.fields
    seen = np.vstack(opinions)
    teacher = np.repeat(np.arange(len(opinions)), [len(rows) for rows in opinions])
    matches = _overlaps(label.faces, seen) >= MATCH_IOU
    scores = np.where(squares_of(label.faces)[:, 2] > LARGEST_JUDGED, 1, (matches * seen[:, 4]).max(axis=1, initial=0))
    seconded = ((_overlaps(seen, seen) >= MATCH_IOU) & (teacher[:, None] != teacher)).any(axis=1)
    unlabelled = seen[((seen[:, 4] >= ALONE) | seconded) & ~matches.any(axis=0), :4]
    kept = label.ignore if len(label.faces) else label.ignore[(_overlaps(label.ignore, seen) >= MATCH_IOU).any(axis=1)]
    return label.fields | {
        "scores": scores.round(2).tolist(),
        "ignore": np.vstack([kept, unlabelled]).round(1).tolist(),
    }

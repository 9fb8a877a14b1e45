"""The figures of an evaluation."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..evaluation import Evaluation

USUAL_RATES = (1.0, 0.1, 0.02)


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    recall: float | None
    """None if no face counts."""
    false_alarms: float
    """Per image."""
    allowed: float | None = None
    """The rate of false alarms for which the threshold was chosen."""


@dataclass(frozen=True)
class Summary:
    images: int
    faces: int
    min_face: float
    median_iou: float | None
    current: OperatingPoint
    chosen: OperatingPoint
    rates: list[OperatingPoint]


def summarise(evaluation: Evaluation, threshold: float, false_alarms: float) -> Summary:
    """The figures at `threshold`, at the threshold that allows `false_alarms` per image, and at the usual rates."""

    def at(threshold: float, allowed: float | None = None) -> OperatingPoint:
        below = math.nextafter(threshold, -math.inf)
        recall = evaluation.recall_above(below) if evaluation.face_count else None
        return OperatingPoint(threshold, recall, evaluation.alarms_above(below), allowed)

    rates = {rate: at(evaluation.threshold_for(rate), rate) for rate in sorted({*USUAL_RATES, false_alarms})[::-1]}
    return Summary(
        len(evaluation.images),
        evaluation.face_count,
        evaluation.min_face,
        evaluation.median_iou or None,
        at(threshold),
        rates[false_alarms],
        list(rates.values()),
    )

"""Recall against false alarms. Training's validation, `pyfacescan evaluate` and the benchmarks all count this way.

Detectors draw boxes differently, so boxes are compared as squares of the same centre and area.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .labels import Floats, Label

MATCH_IOU = 0.35
SMALL_ALARM = 0.7
"""An unmatched detection under this share of the smallest face that counts is no false alarm."""

FALSE_ALARM, NEITHER = -1, -2


def squares_of(boxes: NDArray[Any]) -> Floats:
    """(N, 3): the centre and size of each x1, y1, x2, y2."""
    x1, y1, x2, y2 = np.asarray(boxes, np.float64).reshape(-1, 4).T
    return np.column_stack([(x1 + x2) / 2, (y1 + y2) / 2, np.sqrt(np.abs((x2 - x1) * (y2 - y1)))])


def square_ious(first: Floats, second: Floats) -> Floats:
    """(N, M): the overlap of every pair of squares."""
    size_a, size_b = first[:, None, 2], second[None, :, 2]
    reach, smaller = (size_a + size_b) / 2, np.minimum(size_a, size_b)
    across, down = (
        np.clip(reach - np.abs(first[:, None, axis] - second[None, :, axis]), 0, smaller) for axis in (0, 1)
    )
    ious: Floats = across * down / np.maximum(size_a**2 + size_b**2 - across * down, 1e-9)
    return ious


@dataclass(frozen=True, eq=False)
class Matches:
    """What became of one image's detections, in the order in which they were given."""

    label: Label
    boxes: NDArray[Any]
    scores: Floats
    faces: NDArray[np.int64]
    """For each detection, the index of the labelled face that it found, or FALSE_ALARM, or NEITHER."""
    ious: Floats
    counted: NDArray[np.bool_]
    """For each labelled face, whether it is large enough to count."""

    @property
    def face_scores(self) -> Floats:
        """For each labelled face, the score with which it was found, or minus infinity."""
        scores = np.full(len(self.counted), -np.inf)
        scores[self.faces[self.faces >= 0]] = self.scores[self.faces >= 0]
        return scores


def match(label: Label, boxes: NDArray[Any], scores: NDArray[Any], min_face: float) -> Matches:
    """Best score first, each detection takes the free face that it overlaps most."""
    found, truth = squares_of(boxes), squares_of(np.vstack([label.faces, label.ignore]))
    counted = (truth[:, 2] >= min_face) & (np.arange(len(truth)) < len(label.faces))
    overlaps = square_ious(found, truth)
    near = overlaps >= MATCH_IOU
    excused = (near & ~counted).any(axis=1) | (found[:, 2] < SMALL_ALARM * min_face)
    faces, ious = np.where(excused, NEITHER, FALSE_ALARM), np.zeros(len(found))
    offers = overlaps * (near & counted)
    for detection in np.argsort(-scores, kind="stable"):
        if offers[detection].any():
            faces[detection] = face = offers[detection].argmax()
            ious[detection] = offers[detection, face]
            offers[:, face] = 0
    return Matches(label, boxes, np.asarray(scores, np.float64), faces, ious, counted[: len(label.faces)])


@dataclass
class Evaluation:
    """The matches of a whole set."""

    min_face: float = 24
    images: list[Matches] = field(default_factory=list)

    def add(self, label: Label, boxes: NDArray[Any], scores: NDArray[Any]) -> Matches:
        self.images.append(match(label, boxes, scores, self.min_face))
        return self.images[-1]

    @property
    def face_count(self) -> int:
        return sum(int(image.counted.sum()) for image in self.images)

    @property
    def hit_scores(self) -> Floats:
        return np.concatenate([np.empty(0), *(image.scores[image.faces >= 0] for image in self.images)])

    @property
    def alarm_scores(self) -> Floats:
        return np.concatenate([np.empty(0), *(image.scores[image.faces == FALSE_ALARM] for image in self.images)])

    @property
    def median_iou(self) -> float:
        ious = [iou for image in self.images for iou in image.ious[image.faces >= 0]]
        return float(np.median(ious)) if ious else 0.0

    def cutoff(self, alarms_per_image: float) -> float:
        """The best score among the false alarms that this rate has no room for: only higher scores pass."""
        refused = np.sort(self.alarm_scores)[::-1][int(alarms_per_image * len(self.images)) :]
        return float(refused[0]) if len(refused) else -np.inf

    def recall_above(self, score: float) -> float:
        return int((self.hit_scores > score).sum()) / max(self.face_count, 1)

    def recall_at(self, alarms_per_image: float) -> float:
        return self.recall_above(self.cutoff(alarms_per_image))

    @property
    def recall(self) -> float:
        """Of all the detections, whatever their scores."""
        return self.recall_above(-np.inf)

    def alarms_above(self, score: float = -np.inf) -> float:
        """False alarms per image."""
        return int((self.alarm_scores > score).sum()) / max(len(self.images), 1)

    def threshold_for(self, alarms_per_image: float) -> float:
        """A short number to give a detector, so that it returns the detections that `recall_at` counts."""
        cutoff = self.cutoff(alarms_per_image)
        if cutoff == -np.inf:
            return 0.0
        scores = np.concatenate([self.hit_scores, self.alarm_scores])
        lowest_kept = scores[scores > cutoff].min(initial=1)
        above = cutoff * (1 + float(np.finfo(np.float32).epsneg))  # the engine rounded the score
        rounded_up = (math.ceil(above * 10**digits) / 10**digits for digits in range(3, 9))
        return next((threshold for threshold in rounded_up if threshold < lowest_kept), min(above, 1.0))

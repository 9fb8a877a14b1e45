"""Joins the trained stages into a model, and sets its cutoffs on validation scenes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..detector import Detector
from ..evaluation import Evaluation
from ..evaluation.labels import Label
from ..model import Model, Stage
from .candidates import candidates_of
from .corpus import is_background, read_grey

MIN_FACE = 24
ALARMS_PER_IMAGE = 0.1
ROUGH_IOU, FAIR_IOU = 0.55, 0.42
"""While boxes are rough, merging them eagerly loses faces to their neighbours."""


def merge(name: str, iou: float, covered: float = 1.0) -> Stage:
    return Stage("merge", name, {"iou": iou, "covered": covered, "vote_rate": 3.0})


def extend(front: Sequence[Stage], network: Stage, passed: float, scenes: Sequence[Label]) -> tuple[Stage, ...]:
    """Adds a verifier and its merge, with the cutoff that lets `passed` false alarms a megapixel through."""
    merging = merge(f"{network.name} merge", iou=ROUGH_IOU if network.kind == "cell-network" else FAIR_IOU)
    model = Model((*front, network, merging))
    scores, megapixels = [], 0.0
    for label in scenes:
        scene = read_grey(label)
        found = candidates_of(model, scene, MIN_FACE)
        scores.append(found[is_background(label, found), 4])
        megapixels += scene.size / 1e6
    refused = np.sort(np.concatenate(scores))[::-1][int(passed * megapixels) :]
    return (*front, network.with_settings(cutoff=float(refused[0])) if len(refused) else network, merging)


def finish(front: Sequence[Stage], network: Stage, scenes: Sequence[Label]) -> tuple[Model, Evaluation]:
    """Adds the last verifier, and sets the default threshold."""
    last = network.with_settings(doubt_low=-0.7, doubt_high=2.5)
    model = Model((*front, last, merge("merging", iou=0.3, covered=0.7)))
    evaluation = evaluate(model, scenes)
    threshold = evaluation.cutoff(ALARMS_PER_IMAGE)
    return (replace(model, threshold=round(threshold + 0.0005, 3)) if 0 < threshold < 0.999 else model), evaluation


def evaluate(model: Model, scenes: Sequence[Label]) -> Evaluation:
    detector, evaluation = Detector(model, MIN_FACE, threshold=0.0, threads=1), Evaluation(MIN_FACE)
    for label in scenes:
        faces = detector.detect(read_grey(label))
        evaluation.add(label, faces.xyxy, faces.scores)
    return evaluation

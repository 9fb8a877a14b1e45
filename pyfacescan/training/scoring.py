"""How a trained model is judged, whatever its design."""

from __future__ import annotations

from collections.abc import Sequence

from ..detector import Detector
from ..evaluation import Evaluation
from ..evaluation.labels import Label
from ..model import Model, Stage
from .data.corpus import read_colour

MIN_FACE = 24
ALARMS_PER_IMAGE = 0.1


def merge(name: str, iou: float, covered: float = 1.0) -> Stage:
    return Stage("merge", name, {"iou": iou, "covered": covered, "vote_rate": 3.0})


def evaluate(model: Model, scenes: Sequence[Label]) -> Evaluation:
    detector, evaluation = Detector(model, MIN_FACE, threshold=0.0, threads=1), Evaluation(MIN_FACE)
    for label in scenes:
        faces = detector.detect(read_colour(label))
        evaluation.add(label, faces.xyxy, faces.scores)
    return evaluation

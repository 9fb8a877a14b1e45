"""Finishes a scan as a model: merging, scores as log-odds, and the default threshold, all set on validation scenes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...evaluation import Evaluation
from ...evaluation.labels import Label
from ...model import Model, Stage
from ..candidates import boxes_of, candidates_of
from ..data.corpus import Corpus, read_grey
from ..progress import Advance
from ..scoring import ALARMS_PER_IMAGE, MIN_FACE, merge

MAX_LOG_ODDS = 10
"""Of the best validation face. A float32 score is 1 from about 17 on."""


def merged(scan: Stage, threshold: float = 0.5) -> Model:
    return Model((scan, merge("merging", iou=0.3, covered=0.6)), threshold)


def evaluate_margins(model: Model, scenes: Sequence[Label], advance: Advance) -> Evaluation:
    """By the scan's own scores, which may be far too large for log-odds."""
    evaluation = Evaluation(MIN_FACE)
    for label in scenes:
        found = candidates_of(model, read_grey(label), MIN_FACE)
        evaluation.add(label, boxes_of(found), found[:, 4])
        advance(1 / len(scenes))
    return evaluation


def calibrated(scan: Stage, corpus: Corpus, advance: Advance) -> Model:
    evaluation = evaluate_margins(merged(scan), corpus.crowded, advance)
    hits, alarms = evaluation.hit_scores, evaluation.alarm_scores
    if not len(hits) or not len(alarms):
        return merged(scan)
    scores = np.concatenate([hits, alarms])
    fit = LogisticRegression(C=100).fit(scores[:, None], np.arange(len(scores)) < len(hits))
    slope, offset = max(float(fit.coef_[0, 0]), 1e-3), float(fit.intercept_[0])
    squeeze = MAX_LOG_ODDS / max(slope * float(scores.max()) + offset, MAX_LOG_ODDS)
    slope, offset = slope * squeeze, offset * squeeze
    bar = slope * max(evaluation.cutoff(ALARMS_PER_IMAGE), scores.min()) + offset
    scale, shift = scan.settings["score_scale"], scan.settings["score_offset"]
    scan = scan.with_settings(score_scale=slope * scale, score_offset=slope * shift + offset)
    return merged(scan, round(float(0.5 + 0.5 * np.tanh(bar / 2)), 4))

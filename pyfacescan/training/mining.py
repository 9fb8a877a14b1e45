"""Collects the false alarms of the stages so far, for the next network to learn from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..evaluation.labels import Floats, Label
from ..model import Model
from .candidates import boxes_of, candidates_of
from .corpus import is_background, read_grey
from .crops import Crop, cut
from .progress import Advance

PILOT_SCENES = 600
MOST_PER_SCENE = 60


def _transposed(label: Label) -> Label:
    return replace(label, faces=label.faces[:, [1, 0, 3, 2]], ignore=label.ignore[:, [1, 0, 3, 2]])


def _upside_down(label: Label, height: int) -> Label:
    faces, ignore = (
        boxes[:, [0, 3, 2, 1]] * [1, -1, 1, -1] + [0, height, 0, height] for boxes in (label.faces, label.ignore)
    )
    return replace(label, faces=faces, ignore=ignore)


def _false_alarms(model: Model, label: Label, rng: np.random.Generator) -> tuple[NDArray[np.uint8], Floats, Floats]:
    """The scene, its false alarms' boxes and their scores. Each visit has its own grid and side up, so finds others."""
    scene = read_grey(label)
    if rng.random() < 0.5:
        label, scene = _transposed(label), scene.T
    if rng.random() < 0.35:
        label, scene = _upside_down(label, len(scene)), scene[::-1]
    scene = np.ascontiguousarray(scene)
    found = candidates_of(model, scene, rng.uniform(18, 26))
    found = found[is_background(label, found)]
    return scene, boxes_of(found), found[:, 4]


def mine(
    model: Model,
    scenes: Sequence[tuple[Label, float]],
    count: int,
    randomness: float,
    rng: np.random.Generator,
    advance: Advance,
) -> Iterator[Crop]:
    """About `count` false alarms from weighted scenes: the highest scores, after noise of scale `randomness`."""

    def ranked(label: Label) -> tuple[NDArray[np.uint8], Floats, Floats]:
        scene, boxes, scores = _false_alarms(model, label, rng)
        ranks = scores + randomness * rng.gumbel(size=len(scores))
        best = np.argsort(-ranks)[:MOST_PER_SCENE]
        return scene, boxes[best], ranks[best]

    pilot = rng.permutation(len(scenes))[:PILOT_SCENES]
    ranks = np.sort(np.concatenate([ranked(scenes[index][0])[2] for index in pilot]))[::-1]
    refused = ranks[count * len(pilot) // len(scenes) :]
    bar = refused[0] if len(refused) else -np.inf
    for label, weight in scenes:
        scene, boxes, ranks = ranked(label)
        for box in boxes[ranks > bar]:
            yield cut(scene, box, weight)
        advance(1 / len(scenes))

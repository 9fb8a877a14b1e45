"""Collects the false alarms of the stages so far, for the next network to learn from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...evaluation.labels import Floats, Label
from ...model import Model
from ..candidates import candidates_of
from ..data.corpus import Scene, greyed, is_background, read_colour, visit
from ..data.crops import CLOSE, Crop, Cutter
from ..progress import Advance

PILOT_SCENES = 800
MOST_PER_SCENE = 40
WRONG_BOX_IOU = 0.28
"""A box that overlaps a face by less is a false alarm."""


def _turned(label: Label, scene: Scene, rng: np.random.Generator) -> tuple[Label, Scene]:
    """Some scenes on their side or upside down, as a search in any orientation sees them."""
    if rng.random() < 0.2:
        faces, ignore = (boxes[:, [1, 0, 3, 2]] for boxes in (label.faces, label.ignore))
        label, scene = replace(label, faces=faces, ignore=ignore), scene.swapaxes(0, 1)
    if rng.random() < 0.15:
        height = len(scene)
        faces, ignore = (
            boxes[:, [0, 3, 2, 1]] * [1, -1, 1, -1] + [0, height, 0, height] for boxes in (label.faces, label.ignore)
        )
        label, scene = replace(label, faces=faces, ignore=ignore), scene[::-1]
    return label, np.ascontiguousarray(scene)


def mine(
    model: Model,
    scenes: Sequence[tuple[Label, float]],
    count: int,
    randomness: float,
    rng: np.random.Generator,
    advance: Advance,
) -> Iterator[list[Crop]]:
    """About `count` false alarms from weighted scenes: the highest scores, after noise of scale `randomness`."""

    def ranked(label: Label, rng: np.random.Generator) -> tuple[Cutter, Floats, Floats]:
        """Each visit has its own grid, side up and colour, so it finds others."""
        label, scene = _turned(label, read_colour(label), rng)
        min_face = rng.uniform(11, 16) if rng.random() < 0.04 else rng.uniform(18, 27)
        found = candidates_of(model, greyed(scene) if rng.random() < 0.3 else scene, min_face)
        found = found[is_background(label, found, WRONG_BOX_IOU)]
        ranks = found[:, 4] + randomness * rng.gumbel(size=len(found))
        best = np.argsort(-ranks)[:MOST_PER_SCENE]
        return Cutter(label, scene), found[best], ranks[best]

    pilot = [scenes[index] for index in rng.permutation(len(scenes))[:PILOT_SCENES]]
    ranks = np.concatenate(list(visit(pilot, lambda label, _, rng: ranked(label, rng)[2], rng, lambda share: None)))
    refused = np.sort(ranks)[::-1][count * len(pilot) // len(scenes) :]
    bar = refused[0] if len(refused) else -np.inf

    def cut(label: Label, weight: float, rng: np.random.Generator) -> list[Crop]:
        cutter, found, ranks = ranked(label, rng)
        return [cutter.background(row[:2], row[2:4], CLOSE, weight) for row in found[ranks > bar]]

    return visit(scenes, cut, rng, advance)

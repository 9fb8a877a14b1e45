"""Joins the trained networks into a model, with first guesses at its settings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...evaluation.labels import Label
from ...model import Model, Stage
from ..candidates import candidates_of
from ..data.corpus import is_background, read_colour
from ..scoring import MIN_FACE, merge

ROUGH_IOU = 0.45
"""While boxes are rough, merging them eagerly loses faces to their neighbours."""


def _with_merge(network: Stage) -> tuple[Stage, Stage]:
    guesses = {"gate_cutoff": -3.5, "cutoff": -3} if network.kind == "dense" else {"cutoff": -3, "carry": 0.4}
    return network.with_settings(**guesses), merge(f"{network.name} merge", ROUGH_IOU)


def joined(networks: Sequence[Stage]) -> Model:
    *stages, last, _ = (stage for network in networks for stage in _with_merge(network))
    return Model((*stages, last.with_settings(cutoff=-1000), merge("merging", iou=0.3, covered=0.7)))


def add_passing(front: Model, network: Stage, passed: float, scenes: Sequence[Label]) -> Model:
    """Adds a network and its merge, with the cutoff that lets `passed` false alarms a megapixel through."""
    network, merging = _with_merge(network)
    model = Model((*front.stages, network.with_settings(cutoff=-1000), merging))
    scores, megapixels = [], 0.0
    for label in scenes[:150]:
        scene = read_colour(label)
        found = candidates_of(model, scene, MIN_FACE)
        scores.append(found[is_background(label, found), 4])
        megapixels += scene.shape[0] * scene.shape[1] / 1e6
    refused = np.sort(np.concatenate(scores))[::-1][int(passed * megapixels) :]
    return Model((*front.stages, network.with_settings(cutoff=float(refused[0]) if len(refused) else -1000), merging))

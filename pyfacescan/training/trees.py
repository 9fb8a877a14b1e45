"""Boosts the scan's oblivious trees on the engine's own cell planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .. import _core
from ..evaluation.labels import Floats, Label
from ..luma import pixels_of
from ..model import Stage
from .augment import render
from .corpus import is_background, read_grey
from .crops import Crops
from .progress import Advance

PLANES = ("mean", "census", "gradient x", "gradient y")
WINDOW, FACE = 12, 8  # cells
DEPTH, TREES_PER_CHECK = 6, 4
SCALE_STEP = 2**0.5
FIRST_SCALE = 1.25
LENIENCY = 110  # votes
VOTE_UNIT = 1 / 128
"""A leaf is a byte; 128 votes for neither side."""

Windows = NDArray[np.int8]
"""(features, samples), a feature being a plane, a row and a column."""


@dataclass(frozen=True)
class TreePlan:
    trees: int = 40
    planes: tuple[str, ...] = PLANES
    faces: int = 250_000
    backgrounds: int = 300_000
    scenes: int = 4_000
    split_samples: int = 70_000
    split_trials: int = 600
    faces_lost: float = 0.145
    """The share of the degraded faces' windows that the cutoffs reject. A real face has several windows."""


class Forest:
    def __init__(self) -> None:
        self.pairs = np.empty((0, DEPTH, 2), np.int64)
        self.margins = np.empty((0, DEPTH), np.int8)
        self.leaves = np.empty((0, 1 << DEPTH), np.uint8)
        self.cutoffs: list[int] = []

    def stage(self) -> Stage:
        cells = np.stack(np.unravel_index(self.pairs, (len(PLANES), WINDOW, WINDOW)), axis=-1).astype(np.uint8)
        settings = {
            "half_window_cells": WINDOW // 2,
            "face_cells": FACE,
            "first_scale": FIRST_SCALE,
            "scale_step": SCALE_STEP,
            "leniency": LENIENCY,
            "score_scale": 2 * VOTE_UNIT,
            "score_offset": -2 * VOTE_UNIT * 128 * len(self.leaves),
        }
        arrays: dict[str, NDArray[Any]] = {
            "cells": cells,
            "margins": self.margins,
            "leaves": self.leaves,
            "cutoffs": np.array(self.cutoffs, np.int16),
        }
        return Stage("trees", "trees", settings, arrays)


def _passes(windows: Windows, pair: NDArray[np.int64], margin: int) -> NDArray[np.bool_]:
    return np.asarray(windows[pair[0]] > np.clip(windows[pair[1]].astype(np.int16) + margin, -128, 127))


def _leaf_numbers(windows: Windows, pairs: NDArray[np.int64], margins: NDArray[np.int8]) -> NDArray[np.uint8]:
    leaves = np.zeros(windows.shape[1], np.uint8)
    for pair, margin in zip(pairs, margins, strict=True):
        leaves += leaves + _passes(windows, pair, int(margin))
    return leaves


def _face_windows(crops: Crops, count: int, rng: np.random.Generator) -> Windows:
    """Faces as far off the grid, in place and size, as the nearest window can be."""
    weights = crops.facts["weight"] * crops.facts["is_face"] * (crops.sizes >= 20)
    chosen = rng.choice(len(weights), count, p=weights / weights.sum())
    canvas_cells, batches = WINDOW + 4, []
    for indices in np.array_split(chosen, max(count // 256, 1)):
        cell = rng.choice([3.5, 3.5, 4.75, 6])
        sizes = FACE * cell * SCALE_STEP ** rng.uniform(-0.55, 0.55, len(indices))
        views = render(
            crops, indices, int(canvas_cells * cell), sizes, rng.uniform(-0.5, 0.5, (len(indices), 2)) * cell, rng
        )
        planes = _core.cell_planes(views.mosaic, cell, 0).reshape(len(PLANES), -1, canvas_cells, canvas_cells)
        batches.append(planes[:, :, 2:-2, 2:-2].transpose(0, 2, 3, 1).reshape(-1, len(indices)))
    return np.ascontiguousarray(np.hstack(batches))


class _Backgrounds:
    """The planes of whole scenes, from which windows are drawn by their loss."""

    BORDER = 4

    def __init__(self, labels: Sequence[Label], rng: np.random.Generator) -> None:
        self.scales: list[tuple[Label, float, NDArray[np.int8]]] = []
        for label in labels:
            scene = read_grey(label)
            if rng.random() < 0.1:
                scene = (scene * rng.uniform(0.15, 0.5) + rng.uniform(0, 12, scene.shape)).astype(np.uint8)
            cell = rng.uniform(3.2, 7)
            while cell * FACE < min(scene.shape):
                self.scales.append((label, cell, _core.cell_planes(pixels_of(scene), cell, self.BORDER)))
                cell *= 2

    def draw(self, forest: Forest, count: int, rng: np.random.Generator) -> tuple[Windows, NDArray[np.int64], Floats]:
        """About `count` windows that survive the forest, their votes, and how many windows each stands for."""
        scan = _core.TreeScan(forest.stage()) if forest.cutoffs else None

        def survivors(planes: NDArray[np.int8]) -> tuple[NDArray[np.int32], Floats]:
            if scan:
                found = scan.surviving_windows(planes)
            else:
                rows, columns = planes.shape[1] - WINDOW + 1, planes.shape[2] - WINDOW + 1
                found = rng.integers(0, (rows, columns, 1), (rows * columns // 50 + 1, 3), np.int32)
            # The root of the loss: the very hardest windows are too few, and too often unlabelled faces.
            return found, np.exp((found[:, 2] - 128 * len(forest.leaves)) * VOTE_UNIT / 2)

        pilot = [self.scales[index] for index in rng.permutation(len(self.scales))[:800]]
        total = sum(survivors(planes)[1].sum() for _, _, planes in pilot) * len(self.scales) / len(pilot)
        windows, votes, shares = [], [], []
        for label, cell, planes in self.scales:
            found, loss = survivors(planes)
            chance = np.minimum(loss * count / max(total, 1e-30), 1)
            drawn = np.flatnonzero(rng.random(len(found)) < chance)
            if len(drawn) and len(label.faces) + len(label.ignore):
                centres = (found[drawn, 1::-1] + WINDOW / 2 - self.BORDER) * cell
                drawn = drawn[is_background(label, np.column_stack([centres, np.full_like(centres, FACE * cell)]))]
            cut = sliding_window_view(planes, (len(PLANES), WINDOW, WINDOW))[0, found[drawn, 0], found[drawn, 1]]
            windows.append(cut.reshape(-1, len(PLANES) * WINDOW**2))
            votes.append(found[drawn, 2])
            shares.append(1 / chance[drawn])
        features = np.hstack(
            [np.ascontiguousarray(np.vstack(windows[i : i + 50]).T) for i in range(0, len(windows), 50)]
        )
        return features, np.concatenate(votes).astype(np.int64), np.concatenate(shares)


def _choose_tests(
    windows: Windows, is_face: NDArray[np.bool_], plan: TreePlan, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
    """Level by level: random pairs of cells in one plane, then small moves of the best pairs."""
    planes, shape = [PLANES.index(name) for name in plan.planes], (len(PLANES), WINDOW, WINDOW)
    pairs, margins = np.empty((DEPTH, 2), np.int64), np.empty(DEPTH, np.int8)
    for level in range(DEPTH):
        groups = (2 * _leaf_numbers(windows, pairs[:level], margins[:level]) + is_face).astype(np.uint8)
        plane = rng.choice(planes, (plan.split_trials, 1)).repeat(2, axis=1)
        places = np.rint(
            rng.normal(5.5, 2.8, (plan.split_trials, 1, 2)) + rng.normal(0, 1.5, (plan.split_trials, 2, 2))
        )
        for _ in range(3):
            rows, columns = np.moveaxis(places.astype(int), 2, 0)
            trials = np.ravel_multi_index((plane, rows, columns), shape, mode="clip")
            costs, best_margins = _core.best_margins(windows, groups, trials, 1 << level)
            best = np.argsort(costs, kind="stable")[:8]
            pairs[level], margins[level] = trials[best[0]], best_margins[best[0]]
            moves = rng.choice([-1, 0, 0, 0, 1], (12, len(best), 2, 2))
            moves[0] = 0
            plane, places = np.tile(plane[best], (12, 1)), (places[best] + moves).reshape(-1, 2, 2)
    return pairs, margins


def _loss_weights(votes: NDArray[np.int64], direction: int, shares: Floats | float) -> Floats:
    """Exponential loss, capped so that a few hopeless samples cannot take over, and summing to one."""
    loss = np.exp(direction * (votes - votes.mean()) * VOTE_UNIT)
    weights: Floats = np.minimum(loss, np.quantile(loss, 0.99 if direction < 0 else 0.999)) * shares
    return weights / float(weights.sum())


def train_trees(
    crops: Crops, scenes: Sequence[Label], plan: TreePlan, rng: np.random.Generator, advance: Advance
) -> Stage:
    torch.manual_seed(rng.integers(1 << 62))
    faces = _face_windows(crops, plan.faces, rng)
    face_votes = np.zeros(faces.shape[1], np.int64)
    backgrounds = _Backgrounds([scenes[index] for index in rng.permutation(len(scenes))[: plan.scenes]], rng)
    forest = Forest()
    alive = np.ones(len(face_votes), bool)
    for tree in range(plan.trees):
        if tree in (0, 4, 12) or tree % 24 == 0:
            others, other_votes, shares = backgrounds.draw(forest, plan.backgrounds, rng)
            if not len(other_votes):
                break  # nothing is left to reject
        face_weights, other_weights = np.zeros(len(alive)), _loss_weights(other_votes, 1, shares)
        face_weights[alive] = _loss_weights(face_votes[alive], -1, 1)
        half = plan.split_samples // 2
        drawn = [
            windows.take(np.sort(rng.choice(len(weights), half, p=weights)), axis=1)
            for windows, weights in ((faces, face_weights), (others, other_weights))
        ]
        pairs, margins = _choose_tests(np.hstack(drawn), np.arange(2 * half) < half, plan, rng)

        face_leaves, other_leaves = _leaf_numbers(faces, pairs, margins), _leaf_numbers(others, pairs, margins)
        face_mass = np.bincount(face_leaves, face_weights, 1 << DEPTH) + 1e-4
        other_mass = np.bincount(other_leaves, other_weights, 1 << DEPTH) + 1e-4
        leaves = np.clip(np.rint(128 + 0.3 * np.log(face_mass / other_mass) / VOTE_UNIT), 0, 255).astype(np.uint8)
        face_votes += leaves[face_leaves]
        other_votes += leaves[other_leaves]
        forest.pairs = np.concatenate([forest.pairs, [pairs]])
        forest.margins = np.concatenate([forest.margins, [margins]])
        forest.leaves = np.concatenate([forest.leaves, [leaves]])
        if (tree + 1) % TREES_PER_CHECK == 0:
            # Early checks get the larger share of the losses, because they save the most work.
            lost = plan.faces_lost * ((tree + 1) / plan.trees) ** 0.7
            forest.cutoffs.append(int(np.quantile(np.where(alive, face_votes, 0), lost)))
            alive &= face_votes >= forest.cutoffs[-1]
        advance(1 / plan.trees)
    return forest.stage()

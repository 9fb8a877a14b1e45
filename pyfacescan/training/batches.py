"""Draws a network's training batches, the crops that it gets wrong more often than the rest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _core
from ..evaluation.labels import Floats
from ..luma import Pixels
from .augment import render
from .crops import Crops
from .network import Design
from .trees import FACE

FACE_SHARE = 0.36
# Face sizes in pixels that crops are shown at, and how often each is the largest allowed.
SIZES, SIZE_SHARES = np.array([20, 26, 32, 40]), [0.06, 0.2, 0.2, 0.54]
FACE_ERRORS, BACKGROUND_ERRORS = (0.08, 0.35), (0.03, 0.6)
"""A crop is drawn by its recent error, held between these: easy ones still come, and hopeless ones cannot take over."""


@dataclass(frozen=True)
class Batch:
    indices: NDArray[np.int64]
    patches: NDArray[np.uint8]
    targets: NDArray[np.float32]
    """The network's first 15 outputs, with 1 or 0 for the score and NaN for what is not known."""


class Batches:
    def __init__(self, crops: Crops, design: Design, seed: int) -> None:
        self.crops, self.design, self.seed = crops, design, seed
        self.errors = np.full(len(crops.facts), 0.1)
        self.reseed(0)

    def reseed(self, step: int) -> None:
        """From here on the batches depend on nothing but the seed, the step and the errors."""
        self.rng = np.random.default_rng([self.seed, step])
        torch.manual_seed(self.rng.integers(1 << 62))
        self._queue: list[NDArray[np.int64]] = []

    def report(self, batch: Batch, errors: NDArray[np.float32]) -> None:
        self.errors[batch.indices] += 0.5 * (errors - self.errors[batch.indices])

    def draw(self, count: int, views_per_crop: int = 1) -> Batch:
        """A small network learns faster than crops are rendered, and so takes several patches from each."""
        if not self._queue or len(self._queue[-1]) != count:
            self._queue = list(self._choose(count, batches=50))
        indices = self._queue.pop()
        own_size = np.abs(np.log(self.crops.sizes[indices, None] / SIZES)).argmin(axis=1)
        groups = np.minimum(own_size, self.rng.choice(len(SIZES), count, p=SIZE_SHARES))
        parts = [self._cut(indices[groups == group], SIZES[group], views_per_crop) for group in np.unique(groups)]
        return Batch(*(np.concatenate([getattr(part, name) for part in parts]) for name in Batch.__dataclass_fields__))

    def _choose(self, count: int, batches: int) -> NDArray[np.int64]:
        is_face = self.crops.facts["is_face"]
        urgency = np.where(is_face, self.errors.clip(*FACE_ERRORS), self.errors.clip(*BACKGROUND_ERRORS))
        weights = self.crops.facts["weight"] * urgency
        faces = round(count * FACE_SHARE)
        sides = [(weights * is_face, faces), (weights * ~is_face, count - faces)]
        return np.hstack([self.rng.choice(len(side), (batches, share), p=side / side.sum()) for side, share in sides])

    def _cut(self, indices: NDArray[np.int64], size: int, views_per_crop: int) -> Batch:
        design, rng, count = self.design, self.rng, len(indices)
        side = int(size * design.context * (1.1 + design.size_error))
        sizes = size * np.exp(rng.uniform(-0.12, 0.12, count))
        middles = rng.uniform(-0.06, 0.06, (count, 2)) * size
        views = render(self.crops, indices, side, sizes, middles, rng)
        canvas = np.tile(np.arange(count), views_per_crop)
        canvas_centres = side / 2 + np.outer(canvas, [0, side])
        errors: Floats = np.clip(rng.standard_t(6, (len(canvas), 3)), -3, 3)
        sizes = sizes[canvas, None] * np.exp(errors[:, 2:] * design.size_error)
        squares = np.hstack([canvas_centres + middles[canvas] + errors[:, :2] * design.shift_error * sizes, sizes])
        if design.on_cells:
            patches = np.vstack([_snap_to_cells(views.mosaic, view) for view in np.split(squares, views_per_crop)])
        else:
            patches = _core.patches(views.mosaic, squares, design.context, design.patch_size, False)
        places, sizes = squares[:, :2] - canvas_centres, squares[:, 2:]
        shifts = places - middles[canvas]
        is_face = self.crops.facts["is_face"][indices[canvas]]
        landmarks = (views.landmarks[canvas] - places[:, None]).reshape(-1, 10)
        targets = np.column_stack([is_face, -shifts / sizes, np.log(views.extents[canvas] / sizes), landmarks / sizes])
        targets[~is_face, 1:] = np.nan
        return Batch(indices[canvas], patches, targets.astype(np.float32))


def _snap_to_cells(mosaic: Pixels, squares: Floats) -> NDArray[np.uint8]:
    """Moves the squares onto one grid of cells, of the first one's size, and gives their patches."""
    cell, border = squares[0, 2] / FACE, 12
    corners = np.rint(squares[:, :2] / cell)
    squares[:, :2], squares[:, 2] = corners * cell, cell * FACE
    return _core.cell_patches(_core.cell_planes(mosaic, cell, border)[0], corners + border)

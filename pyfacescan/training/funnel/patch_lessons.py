"""A verifier's lessons: the engine's own patches, around boxes that are as far off as those it will be given."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ... import _core
from ..data.augment import render
from .lessons import Batch, Lessons, place_losses
from .network import Network

# Face sizes in pixels that crops are shown at, and how often each is the largest allowed.
SIZES, SIZE_SHARES = np.array([12, 21, 29, 38]), [0.025, 0.125, 0.35, 0.5]
FAR_OFF_SHARE = 0.07
"""Of the boxes, which are twice as wrong: one that stays off its face is both a miss and a false alarm."""
AGREEMENT = 0.03


class PatchLessons(Lessons):
    face_share = 0.38

    def render(self, indices: NDArray[np.int64]) -> Batch:
        own_size = np.abs(np.log(self.crops.sizes[indices, None] / SIZES)).argmin(axis=1)
        groups = np.minimum(own_size, self.rng.choice(len(SIZES), len(indices), p=SIZE_SHARES))
        parts = [self._cut(indices[groups == group], SIZES[group]) for group in np.unique(groups)]
        return Batch(*(np.concatenate([getattr(part, name) for part in parts]) for name in Batch.__dataclass_fields__))

    def _cut(self, indices: NDArray[np.int64], size: int) -> Batch:
        design, rng, count, facts = self.design, self.rng, len(indices), self.crops.facts[indices]
        side = 2 * round(size * design.context * (1.1 + design.size_error) / 2)
        sizes = size * np.exp(rng.uniform(-0.14, 0.14, count))
        middles = rng.uniform(-0.06, 0.06, (count, 2)) * size
        views = render(self.crops, indices, side, sizes, middles, self.plan.shares, rng)

        canvas = np.repeat(np.arange(count), self.plan.views_per_crop)
        errors = np.clip(rng.standard_t(6, (len(canvas), 3)), -3, 3)
        errors[rng.random(len(canvas)) < FAR_OFF_SHARE] *= 2
        sizes = sizes[canvas, None] * np.exp(errors[:, 2:].clip(-4, 4) * design.size_error)
        shifts = errors[:, :2].clip(-4, 4) * design.shift_error * sizes
        places = middles[canvas] + shifts
        squares = np.hstack([side / 2 + np.outer(canvas, [0, side]) + places, sizes])
        patches = _core.patches(views.mosaic, squares, design.context, design.patch_size, False, True)

        extents = views.extents(facts["extent"][:, None])[canvas, 0]
        landmarks = (views.landmarks(facts["landmarks"])[canvas] - places[:, None]).reshape(-1, 10)
        targets = np.column_stack(
            [facts["certainty"][canvas], -shifts / sizes, np.log(extents / sizes), landmarks / sizes]
        )
        targets[targets[:, 0] == 0, 1:] = np.nan
        return Batch(indices[canvas], patches, targets.astype(np.float32))

    def mark(self, network: Network, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        outputs, targets = network(batch.inputs), torch.from_numpy(batch.targets)
        scores, places = outputs[:, 0], place_losses(outputs, targets).mean(dim=0)
        loss = functional.binary_cross_entropy_with_logits(scores, targets[:, 0])
        loss += 1.2 * places[:4].sum() + (0.4 if self.design.landmarks else 0.1) * places[4:].sum()
        if self.plan.views_per_crop == 2:
            loss += AGREEMENT * functional.smooth_l1_loss(*scores.clamp(-5, 5).view(-1, 2).unbind(1))
        return loss, (scores.detach().sigmoid() - targets[:, 0]).abs()

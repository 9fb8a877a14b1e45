"""The scan's lessons: canvases of cells, in which every window learns about the face nearest to it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ... import _core
from ..data.augment import Views, render
from .lessons import Batch, Lessons, place_losses
from .network import SCAN_FACE_CELLS, Network

# In cells:
SIDE, STRIDE, WINDOWS = 48, 4, 7
SHOWN, OWN, NEAR, POSSIBLE = (7.4, 17), (7, 18), (5.5, 23), (4.5, 28)
"""Sizes of faces: those that are drawn, that must be found, whose boxes are learnt, and that are no mistake to find."""
OWN_REACH, NEAR_REACH = 2.4, 4.2
"""How far from a window's centre a face must be found, and has its box learnt."""
HEAD_SHARE = 0.22
HEAD_BACKGROUND, GATE_BACKGROUND = 0.5, 0.15
"""What a background window weighs against a face's."""

_STEPS = (np.arange(WINDOWS) - WINDOWS // 2) * STRIDE
_CENTRES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)


def _within(sizes: NDArray[Any], limits: tuple[float, float]) -> NDArray[np.bool_]:
    return (sizes > limits[0]) & (sizes < limits[1])


def window_targets(views: Views, boxes: NDArray[Any]) -> NDArray[np.float32]:
    """(canvases, windows, 5), from each crop's labelled boxes."""
    boxes = boxes.astype(np.float64)
    canvas, _ = present = np.nonzero(boxes[..., 2])
    centres, extents = views.places(boxes[..., :2])[present], views.extents(boxes[..., 2:4])[present]
    certainty, sizes = boxes[present][:, 4], np.sqrt(extents.prod(axis=1))
    offsets = centres[:, None] - _CENTRES
    distances = np.abs(offsets).max(axis=2)
    is_face = certainty > 0

    targets = np.full((len(boxes), len(_CENTRES), 5), np.nan, np.float32)
    targets[..., 0] = 0
    reach = np.where(is_face[:, None], np.maximum(0.45 * sizes, NEAR_REACH)[:, None], extents / 2 + 2)
    may_count = np.where(is_face, _within(sizes, POSSIBLE), sizes > POSSIBLE[0])
    box, window = np.nonzero((np.abs(offsets) < reach[:, None]).all(axis=2) & may_count[:, None])
    targets[canvas[box], window, 0] = np.nan

    box, window = np.nonzero((distances < NEAR_REACH) & (is_face & _within(sizes, NEAR))[:, None])
    owned = (distances[box, window] < OWN_REACH) & _within(sizes[box], OWN)
    order = np.argsort(100 * owned - distances[box, window])  # the last that is written stays
    box, window, owned = box[order], window[order], owned[order]
    places = np.hstack([offsets[box, window] / SCAN_FACE_CELLS, np.log(extents[box] / SCAN_FACE_CELLS)])
    targets[canvas[box], window] = np.column_stack([np.where(owned, certainty[box], np.nan), places])
    return targets


class ScanLessons(Lessons):
    face_share = 0.55

    def render(self, indices: NDArray[np.int64]) -> Batch:
        rng, count = self.rng, len(indices)
        # The first scale's smallest faces are the commonest in a crowd, and the hardest.
        sizes = SHOWN[0] * (SHOWN[1] / SHOWN[0]) ** (rng.random(count) ** 1.25)
        centres = rng.uniform(-1, 1, (count, 2)) * np.where(self.is_face[indices], STRIDE / 2, 6)[:, None]
        views = render(self.crops, indices, SIDE, sizes, centres, self.plan.shares, rng)
        lines = _core.dense_lines(views.mosaic, 1.0).reshape(count, -1, SIDE)
        return Batch(indices, lines, window_targets(views, self.crops.facts["boxes"][indices]))

    @cached_property
    def _neighbourhoods(self) -> torch.Tensor:
        """For each window of a batch, the nine pixels of the trunk's features that the head reads."""
        pixels = torch.arange(self.plan.crops_per_step * (WINDOWS + 2) ** 2).view(-1, WINDOWS + 2, WINDOWS + 2)
        return pixels.unfold(1, 3, 1).unfold(2, 3, 1).reshape(-1, 9)

    @cached_property
    def _luck(self) -> torch.Tensor:
        return torch.from_numpy(np.random.default_rng(0).gumbel(0, 1.6, self.plan.crops_per_step * WINDOWS**2)).float()

    def mark(self, network: Network, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        targets = torch.from_numpy(batch.targets).flatten(0, 1)
        truth, counts = targets[:, 0].nan_to_num(), targets[:, 0].isfinite()
        is_face = truth > 0
        features = network.features(batch.inputs, self.design.trunk_layers).permute(0, 2, 3, 1)
        gate = network.gate_scores(features)[:, 1:-1, 1:-1].flatten()

        # The head sees what it will see in use: faces, and the background that the gate likes best. It must see some of
        # the rest too, or a lower cutoff for the gate would meet scores that mean nothing.
        priority = gate.detach() + self._luck + 1000 * (2 * targets[:, 1].isfinite() + counts)
        priority[~counts & targets[:, 1].isnan()] = -1000
        chosen = priority.topk(int(HEAD_SHARE * len(gate)), sorted=False).indices
        windows = features.flatten(0, 2).index_select(0, self._neighbourhoods[chosen].flatten())
        outputs = network.finish(windows.view(len(chosen), 3, 3, -1).permute(0, 3, 1, 2), self.design.trunk_layers)

        def score_loss(scores: torch.Tensor, rows: torch.Tensor | slice, background: float) -> torch.Tensor:
            weights = torch.where(is_face[rows], 1, background) * counts[rows]
            return functional.binary_cross_entropy_with_logits(scores, truth[rows], weights, reduction="sum")

        places = place_losses(outputs, targets[chosen]).sum(dim=1) @ torch.where(is_face[chosen], 1, 0.25)
        loss = score_loss(outputs[:, 0], chosen, HEAD_BACKGROUND) + 0.4 * score_loss(gate, slice(None), GATE_BACKGROUND)
        errors = torch.zeros(len(gate))
        errors[chosen] = (outputs[:, 0].detach().sigmoid() - truth[chosen]).abs() * counts[chosen]
        errors = errors.view(len(batch.indices), -1)
        middle, worst = errors[:, len(_CENTRES) // 2], (errors * ~is_face.view(errors.shape)).amax(dim=1)
        by_crop = torch.where(torch.from_numpy(self.is_face[batch.indices]), middle, worst / 2)
        return (loss + 1.2 * places) / (2 * len(batch.indices)), by_crop

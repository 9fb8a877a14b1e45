"""What a network is shown and how it is marked. Crops that it gets wrong come more often than the rest."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ..data.crops import Crops
from .network import Design, Network

FACE_ERRORS, BACKGROUND_ERRORS = (0.08, 0.35), (0.03, 0.6)
"""A crop is drawn by its recent error, held between these: easy ones still come, and hopeless ones cannot take over."""
BATCHES_PER_CHOICE = 100


@dataclass(frozen=True)
class Round:
    steps: int
    learning_rate: float = 3e-3
    crops_per_step: int = 192
    views_per_crop: int = 1
    """With two, a verifier's scores for them are also taught to agree."""
    shares: Mapping[str, float] = field(default_factory=dict)
    """Of the crops, for those degradations that are to come more or less often than usual."""
    frozen_layers: int = 0
    """The first layers settle early, and learning in them takes much of a step's time."""

    def rate(self, step: int) -> float:
        return self.learning_rate * min((step + 1) / 100, 1, 1.3 * (1 - step / self.steps))


@dataclass(frozen=True)
class Batch:
    indices: NDArray[np.int64]
    inputs: NDArray[np.uint8]
    targets: NDArray[np.float32]
    """For each window the network's first outputs, with the certainty for the score, and NaN for what is not known."""


class Lessons(ABC):
    face_share: float

    def __init__(self, crops: Crops, design: Design, seed: int, plan: Round) -> None:
        self.crops, self.design, self.seed, self.plan = crops, design, seed, plan
        self.errors = np.full(len(crops.facts), 0.1)
        self.is_face = crops.facts["certainty"] > 0
        self._weights = crops.facts["weight"].astype(np.float64)
        self.reseed(0)

    @abstractmethod
    def render(self, indices: NDArray[np.int64]) -> Batch: ...

    @abstractmethod
    def mark(self, network: Network, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and how wrong the score of each of the batch's crops was."""

    def reseed(self, step: int) -> None:
        """From here on the batches depend on nothing but the seed, the step and the errors."""
        self.rng = np.random.default_rng([self.seed, step])
        torch.manual_seed(self.rng.integers(1 << 62))
        self._queue: list[NDArray[np.int64]] = []

    def report(self, batch: Batch, errors: NDArray[np.float32]) -> None:
        self.errors[batch.indices] += 0.5 * (errors - self.errors[batch.indices])

    def draw(self) -> Batch:
        if not self._queue:
            urgency = np.where(self.is_face, self.errors.clip(*FACE_ERRORS), self.errors.clip(*BACKGROUND_ERRORS))
            weights, faces = self._weights * urgency, round(self.plan.crops_per_step * self.face_share)
            sides = [(weights * self.is_face, faces), (weights * ~self.is_face, self.plan.crops_per_step - faces)]
            # A tiny corpus may have no background of its own, and then the faces' surroundings have to do.
            shares = [((side if side.any() else weights), count) for side, count in sides]
            chosen = [self.rng.choice(len(p), (BATCHES_PER_CHOICE, count), p=p / p.sum()) for p, count in shares]
            self._queue = list(np.hstack(chosen))
        return self.render(self._queue.pop())


def place_losses(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """For each of the box's and the landmarks' values that is known."""
    known = targets[:, 1:]
    losses = functional.smooth_l1_loss(
        outputs[:, 1 : targets.shape[1]], known.nan_to_num(), beta=0.03, reduction="none"
    )
    return losses * known.isfinite()

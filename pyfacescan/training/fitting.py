"""One round of a network's training, which can be stopped and taken up again."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from .batches import Batch, Batches
from .network import Network
from .progress import Advance

STEPS_PER_CHECKPOINT = 500


@dataclass(frozen=True)
class Round:
    steps: int
    learning_rate: float = 3e-3
    crops_per_step: int = 192
    views_per_crop: int = 1


def _loss(outputs: torch.Tensor, targets: torch.Tensor, landmark_weight: float) -> torch.Tensor:
    score = functional.binary_cross_entropy_with_logits(outputs[:, 0], targets[:, 0])
    places = functional.smooth_l1_loss(outputs[:, 1:15], targets[:, 1:].nan_to_num(), beta=0.03, reduction="none")
    places = places * targets[:, 1:].isfinite()
    return score + (1.2 * places[:, :4].sum() + landmark_weight * places[:, 4:].sum()) / len(outputs)


def _learn(
    network: Network, optimisers: Sequence[torch.optim.Optimizer], batch: Batch, rate: float
) -> NDArray[np.float32]:
    """One step. Returns how wrong each score was."""
    outputs, targets = network(batch.patches), torch.from_numpy(batch.targets)
    _loss(outputs, targets, 0.5 if network.design.landmarks else 0.1).backward()  # type: ignore[no-untyped-call]
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        optimiser.zero_grad()
    errors: NDArray[np.float32] = (outputs[:, 0].detach().sigmoid() - targets[:, 0]).abs().numpy()
    return errors


def fit(network: Network, batches: Batches, plan: Round, checkpoint: Path, advance: Advance) -> None:
    """Trains in place. A run that is resumed from `checkpoint` ends with the same weights as one that never stopped."""
    others = [*network.norms.parameters(), *network.head.parameters()]
    optimisers = [
        torch.optim.Muon(network.kernels.parameters(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0.0, fused=True),
    ]
    parts: list[torch.nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    first = 0
    if checkpoint.exists():
        first, states, errors = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        batches.errors = errors.numpy()
        advance(first / plan.steps)
    network.train()
    draw = partial(batches.draw, plan.crops_per_step, plan.views_per_crop)
    with ThreadPoolExecutor(1) as renderer:
        for start in range(first, plan.steps, STEPS_PER_CHECKPOINT):
            unfinished = checkpoint.with_suffix(".part")
            torch.save((start, [part.state_dict() for part in parts], torch.from_numpy(batches.errors)), unfinished)
            unfinished.replace(checkpoint)
            batches.reseed(start)
            batch = draw()
            for step in range(start, min(start + STEPS_PER_CHECKPOINT, plan.steps)):
                upcoming = renderer.submit(draw)
                rate = plan.learning_rate * min((step + 1) / 50, 1, 1.3 * (1 - step / plan.steps))
                errors = _learn(network, optimisers, batch, rate)
                learnt, batch = batch, upcoming.result()
                batches.report(learnt, errors)  # only now that nothing is being drawn, so timing has no say
                advance(1 / plan.steps)

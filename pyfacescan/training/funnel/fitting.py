"""One round of a network's training, which can be stopped and taken up again."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from ...storage.atomic import replacing
from ..progress import Advance
from .lessons import Lessons
from .muon import Muon
from .network import Network

STEPS_PER_CHECKPOINT = 500
ROUNDED_SHARE = 0.1
"""Of a round's steps: the last ones, which are taken with the engine's rounding."""


def fit(network: Network, lessons: Lessons, checkpoint: Path, advance: Advance) -> None:
    """Trains in place. A run that is resumed from `checkpoint` ends with the same weights as one that never stopped."""
    plan = lessons.plan
    network.freeze(plan.frozen_layers)
    kernels = [kernel for kernel in network.kernels if kernel.requires_grad]
    others = [parameter for name, parameter in network.named_parameters() if not name.startswith("kernels")]
    optimisers = [Muon(kernels), torch.optim.AdamW(others, weight_decay=0.0, fused=True)]
    parts: list[torch.nn.Module | torch.optim.Optimizer] = [network, *optimisers]
    first, first_rounded = 0, int(plan.steps * (1 - ROUNDED_SHARE))
    if checkpoint.exists():
        first, states, errors = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        lessons.errors = errors.numpy()
        advance(first / plan.steps)
    network.train()
    with ThreadPoolExecutor(1) as renderer:
        for start in range(first, plan.steps, STEPS_PER_CHECKPOINT):
            with replacing(checkpoint) as temporary:
                torch.save((start, [part.state_dict() for part in parts], torch.from_numpy(lessons.errors)), temporary)
            lessons.reseed(start)
            batch = lessons.draw()
            for step in range(start, min(start + STEPS_PER_CHECKPOINT, plan.steps)):
                if step == first_rounded:
                    network.start_rounding(lambda: lessons.mark(network, lessons.draw()))
                upcoming = renderer.submit(lessons.draw)
                loss, errors = lessons.mark(network, batch)
                loss.backward()  # type: ignore[no-untyped-call]
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = plan.rate(step) / (3 if network.is_rounding else 1)
                    optimiser.step()
                    optimiser.zero_grad()
                learnt, batch = batch, upcoming.result()
                lessons.report(learnt, errors.numpy())  # only now that nothing is being drawn, so timing has no say
                advance(1 / plan.steps)

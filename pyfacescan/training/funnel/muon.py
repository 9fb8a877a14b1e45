"""The Muon optimiser (Jordan et al. 2024). PyTorch's own works in bfloat16, twenty times slower without AVX-512."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

from .network import fastest_precision

MOMENTUM, WEIGHT_DECAY = 0.95, 0.05
_QUINTIC = 3.4445, -4.775, 2.0315  # five rounds of it take a singular value from near 0 to near 1


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = (matrix / matrix.norm().clamp(min=1e-7)).to(fastest_precision())
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """For matrices. Its steps are as long as AdamW's at the same learning rate."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})
        for matrix in self.param_groups[0]["params"]:
            self.state[matrix]["velocity"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            velocity = self.state[matrix]["velocity"]
            direction = _orthogonalised(matrix.grad.lerp(velocity.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM))
            matrix.mul_(1 - group["lr"] * WEIGHT_DECAY)
            matrix.sub_(direction, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)

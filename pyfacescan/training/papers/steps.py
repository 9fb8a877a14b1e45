"""The steps of a training run. Each is seeded by its name and leaves its result on disk, so a run can be resumed."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..progress import Advance, BeginStep

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Steps:
    work: Path
    begin_step: BeginStep
    seed: int = 0
    effort: float = 1.0
    """Scales the numbers of scenes and windows."""

    def __post_init__(self) -> None:
        if not self.effort > 0:
            raise ValueError(f"effort is {self.effort!r}; a number above 0 is wanted")

    def scaled(self, count: int) -> int:
        return max(round(count * self.effort), min(count, 50))

    def take(self, name: str, compute: Callable[[np.random.Generator, Advance], Arrays]) -> Arrays:
        path = self.work / f"{name.replace(' ', '-')}-seed{self.seed}-effort{self.effort:g}.npz"
        if not path.exists():
            arrays: dict[str, Any] = compute(
                np.random.default_rng([self.seed, zlib.crc32(name.encode())]), self.begin_step(name)
            )
            self.work.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".part.npz")
            np.savez(unfinished, **arrays)
            unfinished.replace(path)
        with np.load(path) as saved:
            return dict(saved)

"""The steps of a training run. Each is seeded by its name and has a folder of its own, so a run can be resumed."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..storage.atomic import write_whole
from .progress import Advance, BeginStep

Arrays = dict[str, NDArray[Any]]
_PLAN = "plan.txt"


def claim(folder: Path, plan: str) -> None:
    """Marks a folder as the work of `plan`, or refuses one that holds anything else."""
    folder.mkdir(parents=True, exist_ok=True)
    mark = folder / _PLAN
    if not any(folder.iterdir()):
        write_whole(mark, plan.encode())
    elif not mark.exists() or mark.read_bytes() != plan.encode():
        raise ValueError(f"{folder} holds other files, or the work of other labels or options; choose a new folder")


def checksum_of_plan(folder: Path) -> int:
    return zlib.crc32((folder / _PLAN).read_bytes())


@dataclass(frozen=True)
class Steps:
    work: Path
    begin_step: BeginStep
    seed: int = 0
    effort: float = 1.0
    """Scales the numbers of scenes, samples and steps."""

    def __post_init__(self) -> None:
        if not self.effort > 0:
            raise ValueError(f"effort is {self.effort!r}; a number above 0 is wanted")

    def scaled(self, count: int, least: int = 50) -> int:
        return max(round(count * self.effort), min(count, least))

    def fill(self, name: str, plan: object, make: Callable[[Path, np.random.Generator, Advance], None]) -> Path:
        """The step's folder, which `make` fills unless it has before. `plan` is all that the result hangs on."""
        folder = self.work / name.replace(" ", "-")
        claim(folder, repr((plan, self.seed, self.effort)))
        if not (done := folder / "done").exists():
            make(folder, np.random.default_rng([self.seed, zlib.crc32(name.encode())]), self.begin_step(name))
            for path in folder.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())  # or a power cut could leave the mark and not the work
            done.touch()
        return folder

    def take(self, name: str, compute: Callable[[np.random.Generator, Advance], Arrays]) -> Arrays:
        """For a step whose result is a few arrays."""

        def make(folder: Path, rng: np.random.Generator, advance: Advance) -> None:
            arrays: dict[str, Any] = compute(rng, advance)
            np.savez(folder / "arrays.npz", **arrays)

        with np.load(self.fill(name, name, make) / "arrays.npz") as saved:
            return dict(saved)

"""Grows the regression tree that says where in a face a patch lies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..progress import Advance
from ..steps import Arrays
from .mct_cascade import SIDE, Windows

DEPTHS = {10: 15, 14: 14, 17: 12}
PAIRS_TRIED = 200
FEW_SAMPLES, SMALL_VARIANCE = 10, 0.1
SAMPLES_AT_ONCE = 4096


@dataclass(frozen=True)
class TreeDesign:
    patch: int = 14
    against_mean: bool = False
    """Whether a test compares a pixel with the patch's mean, or with another pixel."""

    @property
    def settings(self) -> dict[str, float]:
        return {"patch": self.patch, "depth": DEPTHS[self.patch], "against_mean": int(self.against_mean)}


def patches_of(faces: Windows, patch: int) -> tuple[NDArray[np.int8], NDArray[np.int64]]:
    """Every patch of every face, (patch, patch, samples), and the row and column at which each lies."""
    reach = SIDE - patch + 1
    views = sliding_window_view(np.ascontiguousarray(faces.transpose(1, 2, 0)), (reach, reach), (0, 1))
    offsets = np.indices((reach, reach)).reshape(2, -1).T
    return views.transpose(0, 1, 3, 4, 2).reshape(patch, patch, -1), offsets.repeat(len(faces), axis=0)


def _best_test(pixels: NDArray[np.int8], targets: NDArray[np.float32], pairs: NDArray[np.int64]) -> int | None:
    """The pair of rows of `pixels` whose comparison leaves the least squared error; None if none divides them.

    `targets` has a column of ones, and then the offsets.
    """
    passed = np.zeros((len(pairs), 3))
    for first in range(0, len(targets), SAMPLES_AT_ONCE):
        part = pixels[:, first : first + SAMPLES_AT_ONCE]
        passed += (part[pairs[:, 0]] <= part[pairs[:, 1]]).astype(np.float32) @ targets[first : first + SAMPLES_AT_ONCE]
    failed = targets.sum(axis=0, dtype=np.float64) - passed
    explained = sum((side[:, 1] ** 2 + side[:, 2] ** 2) / np.maximum(side[:, 0], 1) for side in (passed, failed))
    divides = passed[:, 0] * failed[:, 0] > 0
    return int(np.where(divides, explained, -1).argmax()) if divides.any() else None


def grow_tree(faces: Windows, design: TreeDesign, rng: np.random.Generator, advance: Advance) -> Arrays:
    patches, offsets = patches_of(faces, design.patch)
    area, depth, total = design.patch**2, DEPTHS[design.patch], len(offsets)
    pixels = patches.reshape(area, -1)
    # The mean is one more pixel. Rounding it down changes no comparison with a whole number.
    pixels = np.vstack([pixels, (pixels.sum(axis=0, dtype=np.int32) // area).astype(np.int8)])
    del patches
    with_mean = np.column_stack([np.arange(area), np.full(area, area)])
    tests, leaves = np.zeros((2**depth - 1, 2), np.int64), np.zeros((2**depth, 2), np.uint8)

    waiting = [(0, 0, pixels, np.column_stack([np.ones(total), offsets]).astype(np.float32))]
    while waiting:
        level, place, pixels, targets = waiting.pop()
        variance = targets[:, 1:].var(axis=0, dtype=np.float64).sum() if level < depth else 0
        best = None
        if variance > (SMALL_VARIANCE if len(targets) <= FEW_SAMPLES else 0):
            pairs = with_mean if design.against_mean else rng.integers(area, size=(PAIRS_TRIED, 2))
            best = _best_test(pixels, targets, pairs)
        if best is None:
            below = depth - level
            leaves[place << below : (place + 1) << below] = np.rint(targets[:, 1:].mean(axis=0, dtype=np.float64))
            advance(len(targets) / total)
            continue
        first, second = tests[2**level - 1 + place] = pairs[best]
        passes = pixels[first] <= pixels[second]
        for side, chosen in enumerate((np.flatnonzero(~passes), np.flatnonzero(passes))):
            waiting.append((level + 1, 2 * place + side, pixels.take(chosen, axis=1), targets[chosen]))
    return {"tests": np.stack(np.divmod(tests % area, design.patch), axis=2).astype(np.uint8), "offsets": leaves}

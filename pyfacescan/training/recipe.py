"""What the default model is made of, and the steps that make it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .fitting import Round
from .network import Design
from .trees import TreePlan

SIFT = Design("sift", 16, 2.0, ((4, 2, 16), (3, 2, 16), (3, 1, 64)), shift_error=0.065, size_error=0.15, on_cells=True)
SMALL = Design("small", 24, 1.7, ((4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 1, 64)), shift_error=0.07, size_error=0.13)
MEDIUM = Design(
    "medium", 32, 1.7, ((4, 2, 16), (3, 2, 32), (3, 1, 48), (3, 2, 64), (2, 1, 64)), shift_error=0.07, size_error=0.12
)
LARGE = Design(
    "large",
    56,
    2.1,
    ((4, 2, 16), (3, 2, 48), (3, 1, 64), (3, 2, 96), (3, 1, 128), (3, 1, 128)),
    shift_error=0.05,
    size_error=0.085,
    landmarks=True,
)


@dataclass(frozen=True)
class Mine:
    """Collect false alarms with the trees and the first `depth` networks."""

    depth: int
    count: int
    randomness: float = 0.3
    scene_share: float = 0.3
    """Of the sets that have faces and no extra weight. The others are always searched whole."""


@dataclass(frozen=True)
class Fit:
    """Train network number `network` on the faces and the false alarms mined at these depths."""

    network: int
    depths: range
    round: Round


@dataclass(frozen=True)
class Recipe:
    trees: TreePlan
    networks: tuple[Design, ...]
    passed: tuple[float, ...]
    """For each network but the last, the false alarms a megapixel that it may pass on."""
    carried: tuple[float, ...]
    """For each network, the share of the incoming score that it adds to its own."""
    steps: tuple[Mine | Fit, ...]

    def shortened(self, effort: float) -> Recipe:
        """The same model from a share of the work."""

        def less(count: int, least: int) -> int:
            return max(round(count * effort), least)

        steps = (
            replace(step, count=less(step.count, 200))
            if isinstance(step, Mine)
            else replace(step, round=replace(step.round, steps=less(step.round.steps, 3)))
            for step in self.steps
        )
        sizes = {name: less(getattr(self.trees, name), 1000) for name in ("faces", "backgrounds", "split_samples")}
        sizes["split_trials"] = less(self.trees.split_trials, 30)
        return replace(self, trees=replace(self.trees, **sizes), steps=tuple(steps))  # type: ignore[arg-type]


DEFAULT = Recipe(
    TreePlan(),
    (SIFT, SMALL, MEDIUM, LARGE),
    passed=(280, 50, 6),
    carried=(0, 0, 0.5, 0.35),
    steps=(
        Mine(0, 170_000, randomness=0.7, scene_share=0.1),
        Fit(0, range(1), Round(10_000, 6e-3, 384, views_per_crop=4)),
        Mine(1, 130_000, randomness=0.7),
        Mine(1, 90_000),
        Fit(1, range(1, 2), Round(16_000, 6e-3, 384, views_per_crop=2)),
        Mine(2, 130_000),
        Fit(2, range(3), Round(12_000, 5e-3, 384)),
        Fit(3, range(3), Round(20_000, crops_per_step=224)),
        Mine(3, 130_000),
        Mine(4, 100_000, scene_share=1),
        Fit(3, range(5), Round(30_000, crops_per_step=224)),
    ),
)

"""What the bundled models are made of, and the steps that make them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .lessons import Round
from .network import Design

SCAN = Design("scan", ((4, 2, 16), (3, 2, 32), (3, 1, 48), (3, 1, 96), (1, 1, 96)), trunk_layers=3)
MEDIUM = Design(
    "medium",
    ((4, 2, 16), (3, 2, 32), (3, 1, 48), (3, 2, 64), (2, 1, 64)),
    patch_size=32,
    context=1.7,
    shift_error=0.065,
    size_error=0.11,
)
LARGE = Design(
    "large",
    ((4, 2, 16), (3, 2, 48), (3, 1, 64), (3, 2, 96), (3, 1, 128), (3, 1, 128)),
    patch_size=56,
    context=2.1,
    shift_error=0.05,
    size_error=0.085,
    landmarks=True,
)
LARGER = replace(
    LARGE,
    name="larger",
    layers=(*LARGE.layers[:3], (3, 2, 128), (3, 1, 192), (3, 1, 256)),
    shift_error=0.04,
    size_error=0.07,
    grown_from="large",
)


@dataclass(frozen=True)
class Mine:
    """Collect the false alarms of these networks. Each passes on so many a megapixel."""

    passed: tuple[tuple[Design, float], ...]
    count: int
    randomness: float
    scene_share: float
    """Of the sets that have faces and no extra weight. The others are always searched whole."""
    afresh: bool = False
    """Whether the false alarms so far are dropped."""


@dataclass(frozen=True)
class Fit:
    """Train a network. A verifier sees the faces and all the false alarms so far."""

    design: Design
    round: Round


@dataclass(frozen=True)
class Recipe:
    networks: tuple[Design, ...]
    steps: tuple[Mine | Fit, ...]
    recall_per_ms: float
    """What a millisecond a megapixel must gain, when the cutoffs are set."""


LATE_SHARES = {"grey": 0.35, "swap_red_and_blue": 0.22, "frame": 0.05}
"""What a network has learnt from colour, hair and shoulders, it must in the end manage without."""

FIRST_STEPS = (
    Fit(SCAN, Round(11_000, 8e-3, 128)),
    Mine(((SCAN, 120),), 130_000, randomness=0.7, scene_share=0.1),
    Fit(MEDIUM, Round(20_000, 4e-3, 192, views_per_crop=2)),
    Mine(((SCAN, 200), (MEDIUM, 30)), 130_000, randomness=0.5, scene_share=0.2),
    Fit(LARGE, Round(24_000, 2.5e-3, 224)),
)
LATE_STEPS = (
    Mine(((SCAN, 200), (MEDIUM, 50), (LARGE, 50)), 220_000, randomness=1.2, scene_share=0, afresh=True),
    Fit(LARGE, Round(26_000, 1.2e-3, 224, shares=LATE_SHARES, frozen_layers=2)),
    Fit(MEDIUM, Round(9_000, 1.5e-3, 192, views_per_crop=2, shares=LATE_SHARES, frozen_layers=1)),
    Fit(SCAN, Round(24_000, 3e-3, 128, shares=LATE_SHARES)),
)
DEFAULT = Recipe((SCAN, MEDIUM, LARGE), FIRST_STEPS + LATE_STEPS, recall_per_ms=0.012)
THOROUGH = Recipe(
    (*DEFAULT.networks, LARGER),
    (*DEFAULT.steps, Fit(LARGER, Round(4_000, 8e-4, 224, shares=LATE_SHARES, frozen_layers=3))),
    recall_per_ms=0.002,
)
RECIPES = {"default": DEFAULT, "thorough": THOROUGH}

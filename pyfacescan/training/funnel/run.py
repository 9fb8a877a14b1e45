"""Carries out a recipe."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...model import Model
from ..data.corpus import Corpus, visit
from ..data.crops import Crops, cut_scene, write_crops
from ..progress import Advance
from ..steps import Steps, checksum_of_plan
from .assembly import add_passing, joined
from .fitting import fit
from .mining import mine
from .network import Design, Network
from .patch_lessons import PatchLessons
from .recipe import Fit, Mine, Recipe
from .scan_lessons import ScanLessons
from .tuning import tuned


@dataclass
class Run:
    corpus: Corpus
    steps: Steps
    weights: Mapping[str, float] = field(default_factory=dict)
    """How much more than 1 each set counts. The sets of the highest weight are the ones that cutoffs are set on."""
    start_from: Path | None = None
    """A folder of float weights to continue from."""

    def __post_init__(self) -> None:
        if unknown := self.weights.keys() - self.corpus.training.keys():
            raise ValueError(f"there is no set {min(unknown)!r}; the sets are {', '.join(self.corpus.training)}")
        weights = {name: self.weights.get(name, 1.0) for name in self.corpus.training}
        self.scenes = [(label, weights[name]) for name, labels in self.corpus.training.items() for label in labels]
        heaviest = [name for name, weight in weights.items() if weight == max(weights.values())]
        self.validation = [label for name in heaviest for label in self.corpus.validation[name]]
        if not any(len(label.faces) for label in self.validation):
            raise ValueError("no face is left for validation: one image in eight is held out, so label more images")
        self.close_crops: list[Path] = []
        self.trained: dict[str, Path] = {}
        """Each network's latest weights."""

    def train(self, recipe: Recipe) -> Model:
        self.take_steps(recipe.steps)
        networks = [self.network(design) for design in recipe.networks]
        (folder := self.steps.work / "weights").mkdir(exist_ok=True)
        for network in networks:
            network.save(folder / f"{network.design.name}.npz")
        model = joined([network.stage() for network in networks])
        return tuned(model, self.validation, recipe.recall_per_ms, self.steps.begin_step("cutoffs"))

    def take_steps(self, steps: Sequence[Mine | Fit]) -> None:
        """A step hangs on its inputs alone, so a recipe that adds to another finds that one's steps done."""
        faces = self.steps.fill("faces", (), self._cut_faces)
        self.wide_crops, self.close_crops = faces / "wide.npy", [faces / "close.npy"]
        taken: Counter[str] = Counter()
        for step in steps:
            if isinstance(step, Mine):
                subject, make = "false alarms", partial(self._mine, step)
                inputs = [self.trained[design.name] for design, _ in step.passed]
            else:
                subject, make = step.design.name, partial(self._fit, step)
                inputs = [*self._earlier_weights(step.design), *self._crops_for(step.design)]
            taken[subject] += 1
            plan = step, [checksum_of_plan(path.parent) for path in inputs]
            folder = self.steps.fill(f"{subject} {taken[subject]}", plan, make)
            if isinstance(step, Mine):
                kept = [faces / "close.npy"] if step.afresh else self.close_crops
                self.close_crops = [*kept, folder / "close.npy"]
            else:
                self.trained[subject] = folder / "weights.npz"

    def _earlier_weights(self, design: Design) -> list[Path]:
        return [self.trained[name] for name in (design.name, design.grown_from) if name in self.trained][:1]

    def _crops_for(self, design: Design) -> list[Path]:
        return [self.wide_crops] if design.trunk_layers else self.close_crops

    def network(self, design: Design) -> Network:
        network = Network(design, self.steps.seed)
        network.load(self.trained[design.name])
        return network

    def _cut_faces(self, folder: Path, rng: np.random.Generator, advance: Advance) -> None:
        write_crops([folder / "close.npy", folder / "wide.npy"], visit(self.scenes, cut_scene, rng, advance))

    def _mine(self, step: Mine, folder: Path, rng: np.random.Generator, advance: Advance) -> None:
        model = Model(())
        for design, passed in step.passed:
            model = add_passing(model, self.network(design).stage(), passed, self.validation)
        # A false alarm in a set that counts for more is more typical, and also less likely to be an unlabelled face.
        scenes = [
            (label, weight**0.5)
            for label, weight in self.scenes
            if weight > 1 or not len(label.faces) or len(self.scenes) < 5_000 or rng.random() < step.scene_share
        ]
        found = mine(model, scenes, self.steps.scaled(step.count, 200), step.randomness, rng, advance)
        write_crops([folder / "close.npy"], ([crops] for crops in found))

    def _fit(self, step: Fit, folder: Path, rng: np.random.Generator, advance: Advance) -> None:
        design, plan = step.design, replace(step.round, steps=self.steps.scaled(step.round.steps, 3))
        network, seed = Network(design, self.steps.seed), int(rng.integers(1 << 62))
        given = list(self.start_from.glob(f"{design.name}.npz")) if self.start_from else []
        if starts := given if given and design.name not in self.trained else self._earlier_weights(design):
            network.start_from(starts[0])
        lessons = ScanLessons if design.trunk_layers else PatchLessons
        checkpoint = folder / "checkpoint"
        fit(network, lessons(Crops(self._crops_for(design)), design, seed, plan), checkpoint, advance)
        network.save(folder / "weights.npz")
        checkpoint.unlink()

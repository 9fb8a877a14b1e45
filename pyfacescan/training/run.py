"""Carries out a recipe. Each step leaves its result in the work folder, so a run goes on where the last one stopped."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..evaluation import Evaluation
from ..evaluation.labels import Label
from ..model import Model, Stage
from . import assembly
from .batches import Batches
from .corpus import Corpus
from .crops import Crop, Crops, cut_anywhere, cut_faces, write_crops
from .fitting import fit
from .mining import mine
from .network import Network
from .progress import BeginStep
from .recipe import Fit, Mine, Recipe
from .trees import train_trees

MINING_LENIENCY = 2
"""Mining passes more on than the finished model will, so that a change of cutoff meets nothing new."""


@dataclass
class Run:
    corpus: Corpus
    recipe: Recipe
    work: Path
    begin_step: BeginStep
    seed: int = 0
    weights: Mapping[str, float] = field(default_factory=dict)
    """How much more than 1 each set counts. The sets of the highest weight are the ones that cutoffs are set on."""
    start_from: Path | None = None
    """A folder of float weights to continue from."""

    def __post_init__(self) -> None:
        if unknown := self.weights.keys() - self.corpus.training.keys():
            raise ValueError(f"there is no set {min(unknown)!r}; the sets are {', '.join(self.corpus.training)}")
        self.scenes = [(label, self._weight(name)) for name, labels in self.corpus.training.items() for label in labels]
        heaviest = max(map(self._weight, self.corpus.training))
        sets = (labels for name, labels in self.corpus.validation.items() if self._weight(name) == heaviest)
        self.validation = [label for labels in sets for label in labels]
        if not any(len(label.faces) for label in self.validation):
            raise ValueError("no face is left for validation: one image in eight is held out, so label more images")

    def train(self) -> tuple[Model, Evaluation]:
        self.work.mkdir(parents=True, exist_ok=True)
        if not (faces := self.work / "faces.npy").exists():
            write_crops(faces, self._faces())
        if not (trees := self.work / "trees.npz").exists():
            labels, advance = [label for label, _ in self.scenes], self.begin_step("trees")
            Model((train_trees(Crops([faces]), labels, self.recipe.trees, self._rng(-1), advance),)).save(trees)
        for number in range(len(self.recipe.steps)):
            self.take_step(number)
        advance = self.begin_step("cutoffs")
        done, last = len(self.recipe.steps), len(self.recipe.networks) - 1
        result = assembly.finish(self.front(last, done), self.quantised(last, done), self.validation)
        for index, design in enumerate(self.recipe.networks):
            (self.work / "weights").mkdir(exist_ok=True)
            self._network(index, done).save(self.work / "weights" / f"{design.name}.npz")
        advance(1)
        return result

    def take_step(self, number: int) -> None:
        step, result = self.recipe.steps[number], self._result(number)
        if result.exists():
            return
        advance = self.begin_step(result.stem)
        if isinstance(step, Mine):
            stages = self.front(max(step.depth - 1, 0), number, MINING_LENIENCY)
            if step.depth:
                stages += (self.quantised(step.depth - 1, number), assembly.merge("merging", assembly.FAIR_IOU))
            scenes, rng = self._scenes_to_mine(step, self._rng(number)), self._rng(number)
            write_crops(result, mine(Model(stages), scenes, step.count, step.randomness, rng, advance))
        else:
            network, checkpoint = self._network(step.network, number), result.with_suffix(".checkpoint")
            batches = Batches(self._crops(step.depths, number), network.design, self.seed + 1000 * number)
            fit(network, batches, step.round, checkpoint, advance)
            network.save(result)
            checkpoint.unlink()

    def front(self, networks: int, before: int, leniency: float = 1) -> tuple[Stage, ...]:
        """The trees and the first networks, as they stood before a step."""
        stages = Model.load(self.work / "trees.npz").stages
        for index in range(networks):
            passed = self.recipe.passed[index] * leniency
            stages = assembly.extend(stages, self.quantised(index, before), passed, self.validation)
        return stages

    def quantised(self, index: int, before: int) -> Stage:
        network = self._network(index, before)
        batches = Batches(self._crops(range(index + 1), before, whole=False), network.design, self.seed)
        return network.quantised(batches.draw(1024).patches).with_settings(carry=self.recipe.carried[index])

    def _network(self, index: int, before: int) -> Network:
        network = Network(self.recipe.networks[index], self.seed)
        steps = enumerate(self.recipe.steps[:before])
        if rounds := [number for number, step in steps if isinstance(step, Fit) and step.network == index]:
            network.load(self._result(rounds[-1]))
        elif self.start_from:
            network.load(self.start_from / f"{network.design.name}.npz")
        return network

    def _crops(self, depths: range, before: int, whole: bool = True) -> Crops:
        steps = enumerate(self.recipe.steps[:before])
        mined = [self._result(number) for number, step in steps if isinstance(step, Mine) and step.depth in depths]
        return Crops([self.work / "faces.npy", *mined], whole)

    def _faces(self) -> Iterator[Crop]:
        advance = self.begin_step("faces")
        rng = self._rng(-1)
        for label, weight in self.scenes:
            yield from cut_faces(label, weight)
            if rng.random() < 0.3:
                yield from cut_anywhere(label, rng)
            advance(1 / len(self.scenes))

    def _scenes_to_mine(self, step: Mine, rng: np.random.Generator) -> list[tuple[Label, float]]:
        # A false alarm in a set that counts for more is more typical, and also less likely to be an unlabelled face.
        return [
            (label, weight**0.5)
            for label, weight in self.scenes
            if weight > 1 or not len(label.faces) or rng.random() < step.scene_share
        ]

    def _result(self, number: int) -> Path:
        step = self.recipe.steps[number]
        name = "false-alarms.npy" if isinstance(step, Mine) else f"{self.recipe.networks[step.network].name}.npz"
        return self.work / f"{number + 1}-{name}"

    def _weight(self, name: str) -> float:
        return self.weights.get(name, 1.0)

    def _rng(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, number + 1])

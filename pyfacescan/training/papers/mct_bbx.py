"""Trains `mct-bbx`, and the other cascades and offset trees that its paper compares."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ... import _core
from ...evaluation.labels import Label
from ...luma import pixels_of
from ...model import Model, Stage
from ..data.corpus import Corpus
from ..progress import Advance, BeginStep
from ..steps import Arrays, Steps
from .calibration import calibrated
from .mct_cascade import SIDE, VOTE_UNIT, Windows, add_step, open_cascade
from .offset_tree import TreeDesign, grow_tree
from .windows import FACE_ASPECT, Sample, all_scenes, at_most, face_samples, false_alarms

WINDOW_PER_FACE = 1.1
SCALE_STEP = 1.15
FIRST_SCALE = 1.08
"""With it the window of a 16 px face is 19 px, so that no cell is smaller than a pixel."""
GRID_SPACING = 4
SHIPPED_TREE = TreeDesign(patch=14, against_mean=False)

FACE_SCENES, TREE_FACES = 30_000, 40_000
ALARMS_PER_SCENE = 60


@dataclass(frozen=True)
class CascadeStep:
    lookups: int
    faces_lost: float
    scenes: int
    """Searched for the false alarms of the steps before, on a grid of this spacing."""
    spacing: int


CASCADE = (
    CascadeStep(8, 0.02, 1_500, 19),
    CascadeStep(16, 0.015, 2_000, 7),
    CascadeStep(40, 0.015, 3_000, 3),
    CascadeStep(96, 0.015, 5_000, 2),
    CascadeStep(160, 0.1, 9_000, 1),
)


def scan_stage(cascade: Arrays, tree: Arrays | None = None, design: TreeDesign = SHIPPED_TREE) -> Stage:
    settings = {
        "first_scale": FIRST_SCALE,
        "scale_step": SCALE_STEP,
        "window_per_face": WINDOW_PER_FACE,
        "face_aspect": FACE_ASPECT,
        "score_scale": VOTE_UNIT,
        "score_offset": 0.0,
        "grid_spacing": GRID_SPACING,
        "use_offsets": int(tree is not None),
        **design.settings,
    }
    if tree is None:
        settings["depth"] = 0
        tree = {"tests": np.zeros((0, 2, 2), np.uint8), "offsets": np.zeros((1, 2), np.uint8)}
    return Stage("mct", "mct scan", settings, {**cascade, **tree})


def _describe(samples: Iterable[Sample], margin: int) -> Windows:
    sides = [1, 1, WINDOW_PER_FACE]
    return np.concatenate([_core.mct_windows(pixels_of(scene), faces * sides, margin) for scene, faces in samples])


def _cut(faces: Windows, shifted: bool, rng: np.random.Generator) -> Windows:
    """Windows from faces that have a margin of one cell: in the middle, or up to one cell off it each way."""
    places = rng.integers(9, size=len(faces)) if shifted else np.full(len(faces), 4)
    windows = np.empty((len(faces), SIDE, SIDE), np.int8)
    for place, (top, left) in enumerate(np.ndindex(3, 3)):
        windows[places == place] = faces[places == place, top : top + SIDE, left : left + SIDE]
    return windows


@dataclass
class MctTraining:
    corpus: Corpus
    steps: Steps

    def cascade(self, shifted: bool) -> Arrays:
        cascade, faces = None, (self._training_faces, self.validation_faces)
        for number, step in enumerate(CASCADE, 1):
            name = f"{'shifted' if shifted else 'unshifted'} cascade {number}"
            cascade = self.steps.take(name, partial(self._grow, cascade, step, faces, shifted))
        assert cascade is not None
        return cascade

    def tree(self, design: TreeDesign) -> Arrays:
        faces = self._training_faces

        def grow(rng: np.random.Generator, advance: Advance) -> Arrays:
            chosen = at_most(self.steps.scaled(TREE_FACES), len(faces), rng)
            return grow_tree(_cut(faces[chosen], False, rng), design, rng, advance)

        return self.steps.take(f"tree of {design.patch} px by {'mean' if design.against_mean else 'pairs'}", grow)

    @cached_property
    def validation_faces(self) -> Windows:
        """With a margin of one cell."""
        return self._faces("validation faces", all_scenes(self.corpus.validation))

    @cached_property
    def _training_faces(self) -> Windows:
        return self._faces("faces", all_scenes(self.corpus.training))

    def _faces(self, name: str, labels: Sequence[Label]) -> Windows:
        def read(rng: np.random.Generator, advance: Advance) -> Arrays:
            samples = face_samples(labels, self.steps.scaled(FACE_SCENES), rng, advance)
            between_scales = (
                (scene, faces * SCALE_STEP ** (rng.uniform(-0.5, 0.5, (len(faces), 1)) * [0, 0, 1]))
                for scene, faces in samples
            )
            return {"windows": _describe(between_scales, margin=1)}

        faces = self.steps.take(name, read)["windows"]
        return np.concatenate([faces, faces[:, :, ::-1]])

    def _grow(
        self,
        cascade: Arrays | None,
        step: CascadeStep,
        uncut: tuple[Windows, Windows],
        shifted: bool,
        rng: np.random.Generator,
        advance: Advance,
    ) -> Arrays:
        def advance_half(share: float) -> None:
            advance(share / 2)

        faces, held_out = (_cut(windows, shifted, rng) for windows in uncut)
        model = Model((scan_stage(cascade or open_cascade()).with_settings(grid_spacing=step.spacing),))
        labels, scenes = all_scenes(self.corpus.training), self.steps.scaled(step.scenes)
        samples = false_alarms(
            model, labels, scenes, lambda sizes, _: at_most(ALARMS_PER_SCENE, len(sizes), rng), rng, advance_half
        )
        others = _describe(samples, margin=0)
        others = np.concatenate([others, others[:, :, ::-1]])
        return add_step(cascade, step.lookups, faces, others, held_out, step.faces_lost, rng, advance_half)


def train_mct_bbx(corpus: Corpus, work: Path, begin_step: BeginStep, seed: int = 0, effort: float = 1.0) -> Model:
    training = MctTraining(corpus, Steps(work / "mct-bbx", begin_step, seed, effort))
    scan = scan_stage(training.cascade(shifted=True), training.tree(SHIPPED_TREE))
    return calibrated(scan, corpus, begin_step("threshold"))

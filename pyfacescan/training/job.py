"""One training job: which design, from what, and the work folder that belongs to it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import torch

from ..evaluation import Evaluation
from ..model import Model
from . import papers
from .data.corpus import Corpus
from .funnel.recipe import RECIPES
from .funnel.run import Run
from .progress import BeginStep
from .scoring import evaluate
from .steps import Steps, claim

PAPERS = {"sgi-svm": papers.train_sgi_svm, "mct-bbx": papers.train_mct_bbx}


@dataclass(frozen=True)
class Job:
    labels: Path
    design: str = "default"
    seed: int = 0
    effort: float = 1.0
    weights: Mapping[str, float] = field(default_factory=dict)
    start_from: Path | None = None

    def run(self, work: Path, begin_step: BeginStep) -> tuple[Model, Evaluation]:
        """The model, and its result on the held-out images."""
        if self.design in RECIPES:
            run = self.start(work, begin_step)
            model = run.train(RECIPES[self.design])
            return model, evaluate(model, run.validation)
        if self.weights or self.start_from:
            raise ValueError(f"set weights and float weights apply to the default design, not to {self.design}")
        corpus = Corpus.read(self.labels)
        # The papers' recipes are the constants in their code.
        self._claim(work, corpus, Path(papers.__file__).parent.glob("*.py"))
        model = PAPERS[self.design](corpus, work, begin_step, self.seed, self.effort)
        return model, evaluate(model, [label for labels in corpus.validation.values() for label in labels])

    def start(self, work: Path, begin_step: BeginStep) -> Run:
        """A run of the funnel's recipes, which can share one work folder."""
        # The result then does not depend on the cores; a second thread renders batches.
        torch.set_num_threads(1)
        cv2.setNumThreads(1)
        starts = list(self.start_from.glob("*.npz")) if self.start_from else []
        if self.start_from and not starts:
            raise FileNotFoundError(f"{self.start_from} holds no float weights")
        corpus = Corpus.read(self.labels)
        run = Run(corpus, Steps(work, begin_step, self.seed, self.effort), self.weights, self.start_from)
        self._claim(work, corpus, starts)
        return run

    def _claim(self, work: Path, corpus: Corpus, files: Iterable[Path]) -> None:
        """Steps are skipped when their results exist, so those must be this job's."""
        checksums = [zlib.crc32(path.read_bytes()) for path in sorted(files)]
        claim(work, repr((corpus.checksum, checksums, self.seed, self.effort, sorted(self.weights.items()))))

"""One training job: which design, from what, and the work folder that belongs to it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from ..evaluation import Evaluation
from ..model import Model
from .assembly import evaluate
from .corpus import Corpus
from .papers import train_mct_bbx, train_sgi_svm
from .progress import BeginStep
from .recipe import DEFAULT
from .run import Run

PAPERS = {"sgi-svm": train_sgi_svm, "mct-bbx": train_mct_bbx}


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
        corpus = Corpus.read(self.labels)
        torch.set_num_threads(1)  # the result then does not depend on the cores; another thread renders batches
        if self.design == "default":
            run = Run(
                corpus, DEFAULT.shortened(self.effort), work, begin_step, self.seed, self.weights, self.start_from
            )
            self._claim(work, corpus)
            return run.train()
        if self.weights or self.start_from:
            raise ValueError(f"set weights and float weights apply to the default design, not to {self.design}")
        self._claim(work, corpus)
        model = PAPERS[self.design](corpus, work, begin_step, self.seed, self.effort)
        return model, evaluate(model, [label for labels in corpus.validation.values() for label in labels])

    def _claim(self, work: Path, corpus: Corpus) -> None:
        """Steps are skipped when their results exist, so those must be this job's."""
        sets = [[label.fields for label in labels] for labels in corpus.training.values()]
        options = {**asdict(self), "labels": zlib.crc32(json.dumps(sets).encode())}
        claim, text = work / "job.json", json.dumps(options, default=str)
        work.mkdir(parents=True, exist_ok=True)
        if not any(work.iterdir()):
            claim.write_text(text)
        elif not claim.exists() or claim.read_text() != text:
            raise ValueError(f"{work} holds other files, or the work of other labels or options; choose a new folder")

"""Sets all of a model's cutoffs together, for the recall and the time of the whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._core import Profile
from ...detector import Detector, log_odds
from ...evaluation import Evaluation
from ...evaluation.labels import Label
from ...model import Model, Stage
from ..candidates import candidates_of
from ..data.corpus import greyed, read_colour
from ..progress import Advance
from ..scoring import ALARMS_PER_IMAGE, MIN_FACE

RATES = (0.05, 0.1, 0.2, 0.4, 1)
"""Recall is averaged over these rates of false alarms. At any one of them it is too noisy to steer by."""
STEPS = {"gate_cutoff": 0.6, "cutoff": 0.6, "carry": 0.2, "iou": 0.08, "covered": 0.1}
LEAST_GAIN = 3e-4
MOST_SCENES = 600
DOUBT = (-1.5, 2.0)
"""The log-odds, around the default threshold, that earn a second look."""
# Time is reckoned from the work, and not measured, so that the same labels give the same model.
MULTIPLIES_PER_MS, SAMPLES_PER_MS, MERGES_PER_MS = 4.3e8, 8e5, 1.5e4


def _ms_per_candidate(stage: Stage) -> float:
    """Of a scan, for each window that passes its gate."""
    if stage.kind == "merge":
        return 1 / MERGES_PER_MS
    strides = stage.arrays["strides"].tolist()
    kernels = [stage.arrays[f"weights{index}"] for index in range(len(strides))]
    if stage.kind == "dense":
        return sum(kernel.size for kernel in kernels[int(stage.settings["trunk_layers"]) :]) / MULTIPLIES_PER_MS
    side = stage.settings["patch_size"]
    ms = side**2 / SAMPLES_PER_MS
    for kernel, stride in zip(kernels, strides, strict=True):
        side = (side - kernel.shape[2]) // stride + 1
        ms += side**2 * kernel.size / MULTIPLIES_PER_MS
    return ms


class Trials:
    """Judges settings on scenes that it keeps in memory, every fourth of them in grey."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self.labels = labels[:MOST_SCENES]
        scenes = map(read_colour, self.labels)
        self.scenes = [scene if number % 4 else greyed(scene) for number, scene in enumerate(scenes, 1)]
        self.megapixels = sum(scene.shape[0] * scene.shape[1] for scene in self.scenes) / 1e6
        self._gated: dict[float, int] = {}

    def run(self, model: Model) -> tuple[Evaluation, float]:
        """The matches, and the milliseconds a megapixel that depend on the cutoffs."""
        detector, evaluation = Detector(model, MIN_FACE, threshold=0.0, threads=2), Evaluation(MIN_FACE)
        profile, left = Profile(), np.zeros(len(model.stages))
        for label, scene in zip(self.labels, self.scenes, strict=True):
            faces = detector.detect(scene, profile=profile)
            evaluation.add(label, faces.xyxy, faces.scores)
            stages = profile.stages
            left += [stages[stage.name][1] or 0 for stage in model.stages]
        given = [self._past_gate(model.stages[0]), *left[:-1]]
        return evaluation, float(np.dot(given, [_ms_per_candidate(stage) for stage in model.stages]) / self.megapixels)

    def _past_gate(self, scan: Stage) -> int:
        if (cutoff := scan.settings["gate_cutoff"]) not in self._gated:
            model = Model((scan.with_settings(cutoff=-1000),))
            self._gated[cutoff] = 5 * sum(len(candidates_of(model, scene, MIN_FACE)) for scene in self.scenes[::5])
        return self._gated[cutoff]


def _changed(model: Model, index: int, stage: Stage) -> Model:
    return replace(model, stages=(*model.stages[:index], stage, *model.stages[index + 1 :]))


def _centred(model: Model, evaluation: Evaluation) -> Model:
    """With the last network's scores moved, so that the default threshold is one half."""
    index, cutoff = len(model.stages) - 2, evaluation.cutoff(ALARMS_PER_IMAGE)
    last = model.stages[index]
    layer = len(last.arrays["strides"]) - 1
    biases = last.arrays[f"biases{layer}"].copy()
    if 0 < cutoff < 1:
        biases[0] -= np.clip(round((log_odds(cutoff) + 1e-3) / last.arrays[f"scales{layer}"][0]), -1e8, 1e8)
    last = replace(last, arrays={**last.arrays, f"biases{layer}": biases})
    return _changed(model, index, last.with_settings(doubt_low=DOUBT[0], doubt_high=DOUBT[1]))


def tuned(model: Model, labels: Sequence[Label], recall_per_ms: float, advance: Advance) -> Model:
    """Moves one setting at a time for as long as that gains, first in whole steps and then in halves."""
    trials = Trials(labels)

    def worth(model: Model) -> float:
        evaluation, ms = trials.run(model)
        return float(np.mean([evaluation.recall_at(rate) for rate in RATES])) - recall_per_ms * ms

    places = [(index, key) for index, stage in enumerate(model.stages) for key in STEPS if key in stage.settings]
    places = [(index, key) for index, key in places if -1000 < model.stages[index].settings[key] != 1]
    for pace in (1, 0.5):
        best = worth(model := _centred(model, trials.run(model)[0]))
        for index, key in places:
            for step in (pace * STEPS[key], -pace * STEPS[key]):
                before = model
                while 0 <= (value := round(model.stages[index].settings[key] + step, 3)) <= 1 or "cutoff" in key:
                    trial = _changed(model, index, model.stages[index].with_settings(**{key: value}))
                    if (result := worth(trial)) < best + LEAST_GAIN:
                        break
                    model, best = trial, result
                if model is not before:
                    break
            advance(0.5 / len(places))
    return _centred(model, trials.run(model)[0])

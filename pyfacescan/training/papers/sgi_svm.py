"""Trains `sgi-svm`: for each band of face sizes, a linear SVM on hard negatives and the small ones in front of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from ... import _core
from ...evaluation.labels import Floats, Label
from ...luma import pixels_of
from ...model import Model, Stage
from ..data.corpus import Corpus
from ..progress import Advance, BeginStep
from ..steps import Arrays, Steps
from .calibration import calibrated
from .windows import FACE_ASPECT, Sample, all_scenes, at_most, face_samples, false_alarms

CELLS, FEATURES = 61, 5
WINDOW_PER_FACE = 1.0
SCALE_STEP = 1.05
CONTRAST_FLOOR = 3.0
"""Cells are divided by their contrast. Otherwise print, with its strong gradients, outscores faces."""
BAND_SIZES = (28, 40, 60, 110)
"""A large face has finer detail, and so other gradients: each band of sizes has its own weights."""
BANDS = range(len(BAND_SIZES) + 1)

FACE_SCENES = 14_000
FACES_PER_BAND = 14_000
MINING_ROUNDS = ((400, 20), (800, 8), (2_000, 5), (4_000, 4), (5_000, 3))
"""Scenes, and the most false alarms kept from each for each band. The first round's are random windows."""
MINING_MARGIN = -0.9
PENALTY = 0.01
GATE_CELLS = (8, 20)
GATE_LOSS = 0.015
"""The share of the faces that the full SVM accepts and that each gate may reject."""
LOWEST_MARGIN = -0.75

Windows = NDArray[np.float32]
"""(samples, cells, features)."""


def fit_svm(faces: Windows, others: Windows, penalty: float = PENALTY) -> tuple[Floats, float]:
    """Weights and bias for the features as they are. The SVM sees all but the correlations standardised."""
    samples = np.concatenate([faces, others]).reshape(len(faces) + len(others), -1)
    scaler = StandardScaler().fit(samples)
    is_correlation = np.arange(samples.shape[1]) % FEATURES == FEATURES - 1
    means, deviations = np.where(is_correlation, 0, scaler.mean_), np.where(is_correlation, 1, scaler.scale_)
    svm = LinearSVC(C=penalty, dual=False, tol=3e-3, intercept_scaling=10)
    svm.fit((samples - means) / np.maximum(deviations, 1e-2), np.arange(len(samples)) < len(faces))
    weights = svm.coef_[0] / np.maximum(deviations, 1e-2)
    return weights.reshape(-1, FEATURES), float(svm.intercept_[0] - weights @ means)


def _margins(windows: Windows, weights: Floats, bias: float) -> Floats:
    return np.asarray(np.tensordot(windows, weights.astype(np.float32)) + bias, np.float64)


def _stage(svms: Sequence[Arrays], cutoff: float) -> Stage:
    """Each SVM has its `cells`, and `weights` and `biases` by band. The last one is the paper's."""
    settings = {
        "first_scale": 1.0,
        "scale_step": SCALE_STEP,
        "window_per_face": WINDOW_PER_FACE,
        "face_aspect": FACE_ASPECT,
        "score_scale": 1.0,
        "score_offset": 0.0,
        "contrast_floor": CONTRAST_FLOOR,
        "early_exit": 1,
        "cutoff": cutoff,
    }
    arrays: Arrays = {
        "band_sizes": np.array(BAND_SIZES, np.float32),
        "ends": np.cumsum([len(svm["cells"]) for svm in svms], dtype=np.int32),
        "cells": np.concatenate([svm["cells"] for svm in svms]).astype(np.uint8),
        "weights": np.concatenate([svm["weights"] for svm in svms], axis=1).astype(np.float32),
        "biases": np.column_stack([svm["biases"] for svm in svms]).astype(np.float32),
    }
    return Stage("sgi", "sgi scan", settings, arrays)


def _describe(samples: Iterable[Sample]) -> Arrays:
    windows, sizes = [], []
    for scene, faces in samples:
        fitting = faces[faces[:, 2] * WINDOW_PER_FACE <= min(scene.shape)]
        windows.append(_core.sgi_windows(pixels_of(scene), fitting * [1, 1, WINDOW_PER_FACE], CONTRAST_FLOOR))
        sizes.append(fitting[:, 2])
    return {"windows": np.concatenate(windows), "bands": np.digitize(np.concatenate(sizes), BAND_SIZES)}


def _of_band(found: Arrays, band: int) -> Windows:
    """A band that a small corpus leaves nearly empty borrows from all."""
    own = found["bands"] == band
    return found["windows"][own] if own.sum() >= 20 else found["windows"]


def _faces(labels: Sequence[Label], steps: Steps, rng: np.random.Generator, advance: Advance) -> Arrays:
    def as_scanned(scene: NDArray[np.uint8], faces: Floats) -> Sample:
        """Off by what the best of a few scales' nearest windows is, and mirrored half of the time."""
        moved = faces + rng.normal(0, [0.02, 0.02, 0.025], faces.shape) * faces[:, 2:]
        return (scene[:, ::-1], moved * [-1, 1, 1] + [scene.shape[1], 0, 0]) if rng.random() < 0.5 else (scene, moved)

    found = _describe(as_scanned(*sample) for sample in face_samples(labels, steps.scaled(FACE_SCENES), rng, advance))
    kept = np.concatenate([at_most(FACES_PER_BAND, np.flatnonzero(found["bands"] == band), rng) for band in BANDS])
    return {key: values[kept] for key, values in found.items()}


def _mine(
    svm: Arrays, labels: Sequence[Label], scenes: int, most: int, rng: np.random.Generator, advance: Advance
) -> Arrays:
    def choose(sizes: Floats, margins: Floats) -> NDArray[np.int64]:
        ranked = np.argsort(-margins if trained else rng.random(len(sizes)), kind="stable")
        bands = np.digitize(sizes[ranked], BAND_SIZES)
        return np.concatenate([ranked[bands == band][:most] for band in BANDS])

    trained = svm["weights"].any()
    scan = _stage([svm], MINING_MARGIN).with_settings(scale_step=1.1 if trained else 1.4)
    return _describe(false_alarms(Model((scan,)), labels, scenes, choose, rng, advance))


def _refit(faces: Arrays, alarms: Sequence[Arrays], _: np.random.Generator, advance: Advance) -> Arrays:
    """Every round's negatives are kept: an SVM fitted to the hardest alone accepts what is least like them."""
    fits = []
    for band in BANDS:
        others = np.concatenate([_of_band(found, band) for found in alarms])
        fits.append(fit_svm(_of_band(faces, band), others))
        advance(1 / len(BANDS))
    return _svm(np.arange(CELLS), fits)


def _svm(cells: NDArray[Any], fits: Sequence[tuple[Floats, float]]) -> Arrays:
    return {"cells": cells, "weights": np.array([fit[0] for fit in fits]), "biases": np.array([fit[1] for fit in fits])}


def _telling_cells(faces: Windows, others: Windows, count: int) -> NDArray[np.int64]:
    """One by one, the cell that adds most to Fisher's separation of the two."""
    flat = [windows.reshape(len(windows), -1) for windows in (faces, others)]
    gap = flat[0].mean(axis=0) - flat[1].mean(axis=0)
    scatter = np.cov(flat[0].T) + np.cov(flat[1].T) + 1e-4 * np.eye(len(gap))
    chosen: list[int] = []

    def separation(cell: int) -> float:
        features = np.arange(CELLS * FEATURES).reshape(CELLS, FEATURES)[[*chosen, cell]].ravel()
        return float(gap[features] @ np.linalg.solve(scatter[np.ix_(features, features)], gap[features]))

    while len(chosen) < count:
        chosen.append(max((cell for cell in range(CELLS) if cell not in chosen), key=separation))
    return np.sort(chosen)


def _gate(svm: Arrays, faces: Arrays, alarms: Arrays, count: int, _: np.random.Generator, advance: Advance) -> Arrays:
    """A small SVM whose margin is above zero for nearly all the faces that the full one accepts."""
    cells, fits = _telling_cells(_of_band(faces, 1), _of_band(alarms, 1), count), []
    for band in BANDS:
        own = _of_band(faces, band)
        margins = _margins(own, svm["weights"][band], svm["biases"][band])
        accepted = own[margins >= min(LOWEST_MARGIN, np.median(margins))][:, cells]
        weights, _bias = fit_svm(accepted, _of_band(alarms, band)[:, cells])
        fits.append((weights, -float(np.quantile(_margins(accepted, weights, 0), GATE_LOSS))))
        advance(1 / len(BANDS))
    return _svm(cells, fits)


def train_sgi_svm(corpus: Corpus, work: Path, begin_step: BeginStep, seed: int = 0, effort: float = 1.0) -> Model:
    steps, labels = Steps(work / "sgi-svm", begin_step, seed, effort), all_scenes(corpus.training)
    faces = steps.take("faces", partial(_faces, labels, steps))
    svm = _svm(np.arange(CELLS), [(np.zeros((CELLS, FEATURES)), 0.0) for _ in BANDS])
    alarms = []
    for number, (scenes, most) in enumerate(MINING_ROUNDS, 1):
        alarms.append(steps.take(f"negatives {number}", partial(_mine, svm, labels, steps.scaled(scenes), most)))
        svm = steps.take(f"svm {number}", partial(_refit, faces, alarms))
    gates = [steps.take(f"gate of {count}", partial(_gate, svm, faces, alarms[0], count)) for count in GATE_CELLS]
    return calibrated(_stage([*gates, svm], LOWEST_MARGIN), corpus, begin_step("threshold"))

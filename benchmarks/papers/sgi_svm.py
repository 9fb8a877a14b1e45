"""Miyama's two experiments, and the accuracy of the bundled `sgi-svm`. It needs OpenCV 4, and about a minute.

    python -m benchmarks.papers.sgi_svm CBCL.npz PHOTOGRAPH CMU-MIT.jsonl [--only timing] [--plots docs/images]

The photograph is at least 984x602, and its middle is used.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from benchmarks.papers.report import best_seconds, haar_cascade, opencv, plots, print_titled
from pyfacescan import Detector, _core, features
from pyfacescan.evaluation.labels import read_labels
from pyfacescan.luma import pixels_of
from pyfacescan.model import Model
from pyfacescan.training.papers.sgi_svm import CONTRAST_FLOOR, fit_svm
from pyfacescan.training.scoring import evaluate

WINDOW, SCALES, SCALE_STEP = 24, 32, 1.05
PHOTO_WIDTH, PHOTO_HEIGHT = 984, 602
PAPER_PENALTY = 0.01
SPLITS = 10
FALSE_POSITIVE_RATES = np.logspace(-4, -1, 31)
PAPER_RATE = 0.001
HOG_HITS = 300

Describe = Callable[[np.ndarray], np.ndarray]
Fit = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, float]]


def hog_descriptor() -> Any:
    return opencv.HOGDescriptor((WINDOW, WINDOW), (8, 8), (4, 4), (4, 4), 9, _nlevels=SCALES)


def fit_hog(faces: np.ndarray, others: np.ndarray, penalty: float = PAPER_PENALTY) -> tuple[np.ndarray, float]:
    svm = LinearSVC(C=penalty, dual=False, intercept_scaling=10)
    svm.fit(np.vstack([faces, others]), np.arange(len(faces) + len(others)) < len(faces))
    return svm.coef_[0], float(svm.intercept_[0])


def sgi_cells(image: np.ndarray, overlapping: bool = True) -> np.ndarray:
    return np.vstack([features.sgi(image, 4, over).reshape(-1, 5) for over in (False, True)[: 1 + overlapping]])


def bundled_cells(image: np.ndarray) -> np.ndarray:
    whole = np.array([[WINDOW / 2, WINDOW / 2, WINDOW]])
    return _core.sgi_windows(pixels_of(image), whole, CONTRAST_FLOOR).squeeze(0)


def described(images: np.ndarray, describe: Describe) -> np.ndarray:
    return np.array([describe(opencv.resize(image, (WINDOW, WINDOW))) for image in images])


def miss_rates(classifier: tuple[np.ndarray, float], faces: np.ndarray, others: np.ndarray) -> np.ndarray:
    """At each of FALSE_POSITIVE_RATES, which the paper counts against all windows, faces included."""
    face_scores, other_scores = (part.reshape(len(part), -1) @ classifier[0].ravel() for part in (faces, others))
    bars = np.sort(other_scores)[::-1][(FALSE_POSITIVE_RATES * (len(faces) + len(others)) + 1e-6).astype(int)]
    return np.asarray((face_scores <= bars[:, None]).mean(axis=1))


def classifier_experiment(cbcl: dict[str, np.ndarray], folder: Path) -> None:
    fit_sgi = partial(fit_svm, penalty=PAPER_PENALTY)
    methods: dict[str, tuple[Describe, Fit, str]] = {
        "SGI": (sgi_cells, fit_sgi, "0.3%"),
        "SGI without overlapping cells": (partial(sgi_cells, overlapping=False), fit_sgi, "1.3%"),
        "HOG": (hog_descriptor().compute, fit_hog, "1.1%"),
        "HOG, C = 1": (hog_descriptor().compute, partial(fit_hog, penalty=1), ""),
        "SGI, cells divided by contrast": (bundled_cells, fit_sgi, ""),
    }
    rows, at_paper_rate = [], np.abs(FALSE_POSITIVE_RATES - PAPER_RATE).argmin()
    with plots(folder / "sgi-svm-det.png", 2) as axes:
        for name, (describe, fit, paper) in methods.items():
            sets = {key: described(images, describe) for key, images in cbcl.items()}
            training, held_out = (sets["train_faces"], sets["train_nonfaces"]), []
            for rng in map(np.random.default_rng, range(SPLITS)):
                first, second = zip(*(np.array_split(rng.permutation(part), 2) for part in training), strict=True)
                held_out.append(miss_rates(fit(*first), *second))
            tested = miss_rates(fit(*training), sets["test_faces"], sets["test_nonfaces"])
            for plot, curve in zip(axes, (np.mean(held_out, axis=0), tested), strict=True):
                plot.loglog(FALSE_POSITIVE_RATES, np.where(curve > 0, curve, np.nan), label=name)
            misses = np.array(held_out)[:, at_paper_rate]
            ours = f"{misses.mean():.1%} ± {misses.std(ddof=1):.1%}", f"{tested[at_paper_rate]:.0%}"
            rows.append([name, training[0][0].size, paper, *ours])
        for plot, title in zip(axes, ("Held-out half of CBCL's training set", "CBCL's test set"), strict=True):
            plot.set(title=title, xlabel="false positives per window", ylabel="miss rate")
    heads = ["Descriptor", "Features", "Paper", "Held-out half", "CBCL's test set"]
    print_titled(f"Miss rate at {PAPER_RATE} false positives per window", heads, rows)


def with_resizing(model: Model, photo: np.ndarray) -> Callable[[], object]:
    """The same scan, at 4 px cells alone, on each level of a pyramid."""
    scan, settings = Model(model.stages[:1]).engine, _core.Settings(WINDOW, WINDOW)

    def detect() -> object:
        found = []
        for factor in SCALE_STEP ** np.arange(SCALES):
            level = opencv.resize(photo, None, fx=1 / factor, fy=1 / factor) if factor > 1 else photo
            found.append(scan.candidates(pixels_of(level), settings) * [factor, factor, factor, factor, 1])
        rows = np.vstack(found)
        rows[:, :2] -= rows[:, 2:4] / 2
        return opencv.dnn.NMSBoxes(rows[:, :4], np.exp(rows[:, 4]), 0, 0.3)

    return detect


def hog_scan(cbcl: dict[str, np.ndarray], photo: np.ndarray) -> Callable[[], object]:
    """Its threshold passes few windows, since OpenCV's merging takes time by the square of their number."""
    hog = hog_descriptor()
    weights, bias = fit_hog(described(cbcl["train_faces"], hog.compute), described(cbcl["train_nonfaces"], hog.compute))
    hog.setSVMDetector(np.append(weights, bias).astype(np.float32))
    detect = partial(hog.detectMultiScale, photo, winStride=(4, 4), padding=(0, 0), scale=SCALE_STEP)
    margins = np.sort(np.ravel(detect(hitThreshold=0, groupThreshold=0)[1]))
    return partial(detect, hitThreshold=float(margins[-HOG_HITS]) if len(margins) > HOG_HITS else 0)


def on_target(target: str, run: Callable[[], object]) -> None:
    before = _core.simd_target()
    _core.use_simd_target(target)
    run()
    _core.use_simd_target(before)


def timing_experiment(cbcl: dict[str, np.ndarray], path: Path) -> None:
    whole = opencv.imread(str(path), opencv.IMREAD_GRAYSCALE)
    if whole is None or whole.shape[0] < PHOTO_HEIGHT or whole.shape[1] < PHOTO_WIDTH:
        raise SystemExit(f"{path} is not a photograph of at least {PHOTO_WIDTH}x{PHOTO_HEIGHT}")
    top, left = (whole.shape[0] - PHOTO_HEIGHT) // 2, (whole.shape[1] - PHOTO_WIDTH) // 2
    photo = whole[top : top + PHOTO_HEIGHT, left : left + PHOTO_WIDTH].copy()

    early = Model.load("sgi-svm").with_settings(first_scale=1, scale_step=SCALE_STEP)
    full = early.with_settings(early_exit=0)

    def resize_free(model: Model) -> Callable[[], object]:
        return partial(Detector(model, WINDOW, WINDOW * SCALE_STEP ** (SCALES - 1), 0.0, threads=1).detect, photo)

    runs: dict[str, Callable[[], object]] = {
        "SGI, resize-free": resize_free(full),
        "SGI with resizing": with_resizing(full, photo),
        "HOG": hog_scan(cbcl, photo),
        "Haar cascade": partial(haar_cascade().detectMultiScale, photo, 1.1, minSize=(WINDOW, WINDOW)),
        "SGI, resize-free, with the early exit": resize_free(early),
    }
    if _core.simd_target() == "avx512":
        runs["SGI, resize-free, held to AVX2"] = partial(on_target, "avx2", resize_free(full))
    seconds = best_seconds(runs, rounds=20)
    paper = dict(zip(runs, ("88.9 | 1", "176.4 | 1.98", "325.1 | 3.66", "285.0 | 3.21"), strict=False))
    rows = (
        [name, paper.get(name, " | "), f"{1e3 * time:.1f}", f"{time / seconds['SGI, resize-free']:.2f}"]
        for name, time in seconds.items()
    )
    print_titled(
        "Time from the grey image to merged boxes", ["Method", "Paper, ms", "Ratio", "Ours, ms", "Ratio"], rows
    )


def bundled_accuracy(stills: Path) -> None:
    model, labels, rows = Model.load("sgi-svm"), read_labels(stills), []
    for name, early_exit in (("As bundled, with the early exit", 1), ("Every window in full", 0)):
        found = evaluate(model.with_settings(early_exit=early_exit), labels)
        alarms = (found.alarm_scores > model.threshold).sum() / len(labels)
        recalls = found.recall_at(1), found.recall_at(0.1), found.recall_above(model.threshold)
        rows.append([name, *(f"{recall:.3f}" for recall in recalls), f"{alarms:.2f}"])
    heads = ["Scan", "Recall at 1 false alarm per image", "At 0.1", "At the default threshold", "False alarms there"]
    print_titled(f"sgi-svm on {stills.stem}", heads, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("cbcl", "photograph", "stills"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", choices=["classifier", "timing", "accuracy"])
    parser.add_argument("--plots", type=Path, default=Path("docs/images"))
    args = parser.parse_args()
    haar_cascade()
    cbcl = dict(np.load(args.cbcl))
    if args.only in (None, "classifier"):
        classifier_experiment(cbcl, args.plots)
    if args.only in (None, "timing"):
        timing_experiment(cbcl, args.photograph)
    if args.only in (None, "accuracy"):
        bundled_accuracy(args.stills)


if __name__ == "__main__":
    main()

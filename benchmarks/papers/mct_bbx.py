"""Venkatesh and Marcel's figures 4 and 6 to 9, and the accuracy of the bundled `mct-bbx`. It needs OpenCV 4.

    python -m benchmarks.papers.mct_bbx CMU-MIT.jsonl CORPUS WORK [--only timing] [--plots docs/images]

The shift-trained cascade is the bundled one. The other cascade and the six trees are trained from CORPUS on the first
run, which takes about five minutes, and are kept in WORK.
"""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from benchmarks.papers.report import best_seconds, haar_cascade, opencv, plots, print_titled
from pyfacescan import _core
from pyfacescan.detector import log_odds
from pyfacescan.evaluation.labels import read_labels
from pyfacescan.luma import pixels_of
from pyfacescan.model import Model
from pyfacescan.training.data.corpus import Corpus, read_grey
from pyfacescan.training.papers.calibration import evaluate_margins, merged
from pyfacescan.training.papers.mct_bbx import SCALE_STEP, SHIPPED_TREE, MctTraining, scan_stage
from pyfacescan.training.papers.mct_cascade import VOTE_UNIT, open_cascade
from pyfacescan.training.papers.offset_tree import DEPTHS, TreeDesign, patches_of
from pyfacescan.training.papers.windows import EYE_DISTANCE, EYES_ABOVE_CENTRE
from pyfacescan.training.progress import Advance
from pyfacescan.training.scoring import evaluate
from pyfacescan.training.steps import Arrays, Steps

JESORSKY = 0.6
MIN_FACE = 20
SPACINGS = range(1, 13)
TEST_FACES = 10_000
ERRORS = np.arange(11)
HAAR_WINDOW = 20
CASCADES = {"shifted": True, "unshifted": False}

Curve = np.ndarray
"""Detection rate and false alarms per image, for each of SPACINGS."""


class Stills:
    def __init__(self, path: Path) -> None:
        self.labels = read_labels(path)
        self.images = [read_grey(label) for label in self.labels]

    def search(self, model: Model) -> list[np.ndarray]:
        settings = _core.Settings(MIN_FACE)
        return [model.engine.candidates(pixels_of(image), settings) for image in self.images]

    def judge(self, found: Iterable[np.ndarray], threshold: float = -np.inf) -> tuple[float, float]:
        """The detection rate and false alarms per image, from each image's rows of centre, width, height and score."""
        hits = faces = detections = 0
        for label, rows in zip(self.labels, found, strict=True):
            x, y, width, height, _ = rows[rows[:, 4] >= threshold].T
            sizes = np.sqrt(width * height)
            eyes = (x + 1j * (y - EYES_ABOVE_CENTRE * sizes))[:, None] + np.outer(sizes, [-0.5, 0.5]) * EYE_DISTANCE
            truth = np.reshape(label.fields["eyes"], (-1, 2, 2)) @ [1, 1j]
            errors = abs(eyes[:, None] - truth).max(axis=2) / abs(truth[:, 0] - truth[:, 1])
            hits += len({row.argmin() for row in errors if (row <= JESORSKY).any()})
            faces, detections = faces + len(truth), detections + len(eyes)
        return hits / faces, (detections - hits) / len(self.labels)

    def curve(self, model: Model) -> Curve:
        return np.array([self.judge(self.search(model.with_settings(grid_spacing=step))) for step in SPACINGS]).T


@dataclass
class Variants:
    training: MctTraining

    def cascade(self, shifted: bool, strict: bool) -> Arrays:
        bundled = Model.load("mct-bbx").stages[0].arrays
        cascade = {key: bundled[key] for key in open_cascade()} if shifted else self.training.cascade(shifted)
        name = f"{'shifted' if shifted else 'unshifted'} cutoffs"
        return cascade | self.training.steps.take(name, partial(self._cutoffs, cascade)) if strict else cascade

    def _cutoffs(self, cascade: Arrays, _: np.random.Generator, advance: Advance) -> Arrays:
        """The last one is raised to where the densest plain grid has one false alarm per validation image."""
        dense = merged(scan_stage(cascade).with_settings(grid_spacing=1))
        bar = evaluate_margins(dense, self.training.corpus.crowded, advance).cutoff(1) / VOTE_UNIT + 1
        return {"cutoffs": np.append(cascade["cutoffs"][:-1], max(bar, cascade["cutoffs"][-1])).astype(np.int32)}

    def model(self, shifted: bool, patch: int | None, strict: bool = True) -> Model:
        if patch is None:
            return merged(scan_stage(self.cascade(shifted, strict)))
        design = replace(SHIPPED_TREE, patch=patch)
        return merged(scan_stage(self.cascade(shifted, strict), self.training.tree(design), design))

    def compared(self, strict: bool = True) -> dict[str, Model]:
        """Those of figures 6, 8 and 9."""
        return {
            f"{cascade}, {grid}": self.model(shifted, patch, strict)
            for cascade, shifted in CASCADES.items()
            for grid, patch in (("offset tree", SHIPPED_TREE.patch), ("plain grid", None))
        }


def draw(plot: Axes, name: str, xs: ArrayLike, ys: ArrayLike) -> None:
    colour = {"shifted": "C0", "unshifted": "C1", "OpenCV": "C2"}.get(name.partition(",")[0])
    plot.plot(xs, ys, "--" if "plain" in name else "-", marker=".", color=colour, label=name)


def offset_errors(training: MctTraining, folder: Path) -> None:
    faces = np.random.default_rng(0).permutation(training.validation_faces)[:TEST_FACES, 1:-1, 1:-1]
    rows = []
    with plots(folder / "mct-bbx-offsets.png", 1) as (plot,):
        for colour, patch in enumerate(DEPTHS):
            patches, offsets = patches_of(faces, patch)
            for against_mean, test in enumerate(("pixel against pixel", "pixel against mean")):
                design = TreeDesign(patch, bool(against_mean))
                stage = scan_stage(open_cascade(), training.tree(design), design)
                parts = np.array_split(patches.transpose(0, 2, 1), 10, axis=1)
                estimates = np.vstack([_core.patch_offsets(stage, part) for part in parts])
                shares = (((estimates - offsets) ** 2).sum(axis=1) <= ERRORS[:, None]).mean(axis=1)
                plot.plot(ERRORS, shares, "--" if against_mean else "-", color=f"C{colour}", label=f"{patch}, {test}")
                rows.append([patch, test, *(f"{shares[error]:.2f}" for error in (0, 2, 8))])
        plot.set(title="Figure 4", xlabel="squared error of the offset, λ", ylabel="share of patches within λ")
    print_titled(
        "Share of validation patches by the offset's error", ["Patch", "Test", "λ = 0", "λ ≤ 2", "λ ≤ 8"], rows
    )


def haar_curve(stills: Stills) -> Curve:
    """OpenCV tries every second window of one pyramid level, so even spacings can be picked from its raw hits."""
    cascade, window, hits = haar_cascade(), (HAAR_WINDOW, HAAR_WINDOW), []
    for image in stills.images:
        factor, rows = MIN_FACE / HAAR_WINDOW, [np.empty((0, 3))]
        while min(image.shape) >= factor * HAAR_WINDOW:
            level = opencv.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=opencv.INTER_AREA)
            corners = np.reshape(cascade.detectMultiScale(level, 1.1, 0, minSize=window, maxSize=window), (-1, 4))
            rows.append(np.column_stack([corners[:, :2], np.full(len(corners), factor)]))
            factor *= SCALE_STEP
        hits.append(np.vstack(rows))

    def on_grid(rows: np.ndarray, spacing: int) -> np.ndarray:
        x, y, factor = rows[(rows[:, :2] % spacing == 0).all(axis=1)].T
        boxes = np.column_stack([x, y, np.full((len(x), 2), HAAR_WINDOW)]) * factor[:, None]
        boxes = boxes[np.array(opencv.dnn.NMSBoxes(boxes, np.ones(len(boxes)), 0, 0.3), int)]
        return np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:], np.zeros(len(boxes))])

    return np.array([stills.judge(on_grid(rows, spacing) for rows in hits) for spacing in SPACINGS[1::2]]).T


def detection_rates(variants: Variants, stills: Stills, folder: Path) -> None:
    curves = {name: stills.curve(model) for name, model in variants.compared().items()}
    by_patch = {patch: stills.curve(variants.model(True, patch)) for patch in DEPTHS}
    seventh_lines = {f"patch of {patch}": curve for patch, curve in by_patch.items()}
    other_patches = {f"shifted, patch of {patch}": by_patch[patch] for patch in DEPTHS if patch != SHIPPED_TREE.patch}
    haar = haar_curve(stills)
    with plots(folder / "mct-bbx-spacing.png", 2) as (sixth, seventh):
        for plot, title, lines in ((sixth, "Figure 6", curves), (seventh, "Figure 7", seventh_lines)):
            for name, (rates, _) in lines.items():
                draw(plot, name, SPACINGS, rates)
            plot.set(title=title, xlabel="grid spacing", ylabel="detection rate", ylim=(0, 1))
        draw(sixth, "OpenCV, plain grid", SPACINGS[1::2], haar[0])
    with plots(folder / "mct-bbx-alarms.png", 1) as (ninth,):
        # With their cutoffs as trained: the strict ones leave too few false alarms to compare.
        lenient = {name: stills.curve(model) for name, model in variants.compared(strict=False).items()}
        for name, (rates, alarms) in (lenient | {"OpenCV, plain grid": haar}).items():
            draw(ninth, name, alarms, rates)
        ninth.set(title="Figure 9", xlabel="false alarms per image", ylabel="detection rate", xscale="log")
    even = {name: curve[:, 1::2] for name, curve in (curves | other_patches).items()} | {"OpenCV, plain grid": haar}
    rows = ([name, *(f"{rate:.2f} ({alarms:.2f})" for rate, alarms in curve.T)] for name, curve in even.items())
    print_titled("Detection rate (false alarms per image) by grid spacing", ["Scan", *SPACINGS[1::2]], rows)


def timing(variants: Variants, stills: Stills, folder: Path) -> None:
    def spacings(name: str) -> range:
        return SPACINGS if "plain" in name else SPACINGS[1:]  # a tree at every pixel is slow, and of no use

    models = {
        (name, spacing): model.with_settings(grid_spacing=spacing)
        for name, model in variants.compared().items()
        for spacing in spacings(name)
    }
    emptiest = models["shifted, plain grid", 1].with_settings(grid_spacing=19)
    runs = {key: partial(stills.search, model) for key, model in {**models, ("planes", 19): emptiest}.items()}
    milliseconds = {key: 1e3 * time / len(stills.images) for key, time in best_seconds(runs, rounds=3).items()}
    curves = {}
    with plots(folder / "mct-bbx-time.png", 1) as (plot,):
        for name in variants.compared():
            rates = [stills.judge(runs[name, spacing]())[0] for spacing in spacings(name)]
            curves[name] = np.array(rates), np.array([milliseconds[name, spacing] for spacing in spacings(name)])
            draw(plot, name, curves[name][1], curves[name][0])
        plot.set(title="Figure 8", xlabel="ms per image", ylabel="detection rate", xscale="log")
        plot.set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
        plot.minorticks_off()

    def time_for(name: str, rate: float) -> float:
        """Between the two spacings that enclose the rate."""
        rates, times = (values[::-1] for values in curves[name])
        return float(np.exp(np.interp(rate, np.maximum.accumulate(rates), np.log(times), right=np.nan)))

    rows, shared = [], milliseconds["planes", 19]
    for cascade in CASCADES:
        for rate in (0.7, 0.8, 0.85):
            plain, tree = (time_for(f"{cascade}, {grid}", rate) for grid in ("plain grid", "offset tree"))
            figures = plain, tree, plain / tree, (plain - shared) / (tree - shared)
            rows.append([cascade, rate, *(f"{figure:.2f}" for figure in figures)])
    heads = ["Cascade", "Detection rate", "Plain grid, ms", "Offset tree, ms", "Ratio", "Ratio without the planes"]
    print_titled(f"Time per image at equal detection rate; the planes take {shared:.2f} ms of each", heads, rows)


def bundled_accuracy(stills: Stills) -> None:
    model, rows = Model.load("mct-bbx"), []
    spacing = int(model.stages[0].settings["grid_spacing"])
    for name, settings in {
        f"As bundled: offset tree, spacing {spacing}": {},
        "Offset tree, spacing 6": {"grid_spacing": 6},
        "Plain grid, spacing 6": {"grid_spacing": 6, "use_offsets": 0},
    }.items():
        variant = model.with_settings(None, **settings)
        found = evaluate(variant, stills.labels)
        by_eyes = stills.judge(stills.search(variant), log_odds(model.threshold))
        rows.append(
            [name, f"{found.recall_at(1):.3f}", f"{found.recall_at(0.1):.3f}", "{:.3f} ({:.2f})".format(*by_eyes)]
        )
    heads = ["Scan", "Recall at 1 false alarm per image", "At 0.1", "Detection rate (false alarms) by default"]
    print_titled("mct-bbx", heads, rows)


def begin_step(name: str) -> Advance:
    print(f"training: {name}", file=sys.stderr, flush=True)
    return lambda share: None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("stills", "corpus", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", choices=["offsets", "rates", "timing", "accuracy"])
    parser.add_argument("--plots", type=Path, default=Path("docs/images"))
    args = parser.parse_args()
    stills = Stills(args.stills)
    variants = Variants(MctTraining(Corpus.read(args.corpus), Steps(args.work / "mct-bbx", begin_step)))
    parts = {
        "offsets": partial(offset_errors, variants.training, args.plots),
        "rates": partial(detection_rates, variants, stills, args.plots),
        "timing": partial(timing, variants, stills, args.plots),
        "accuracy": partial(bundled_accuracy, stills),
    }
    for name in [args.only] if args.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()

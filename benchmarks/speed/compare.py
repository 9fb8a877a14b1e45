"""pyfacescan beside Haar, OpenCV's YuNet and the tuned YuNet, on stills and clips: recall against time, on one thread.

    python -m benchmarks.speed.compare WEIGHTS --stills SET.jsonl --clips FOLDER --haar-python PYTHON --plot FILE.png

peers.py says what the peers need. The tuned YuNet is the large one, on shrunken images, on the faster of OpenVINO and
ONNX Runtime. Each clip has a label file of the same name beside it, with a line for each frame. Decoding is not timed.
The two slow peers see a sample unless --thorough is given, and our recall on the same sample stands beside theirs.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import av
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks import peers
from benchmarks.speed.timing import mean_ms, timed
from benchmarks.tables import print_table
from pyfacescan import Detector, Faces, Tracker, simd_target
from pyfacescan.assessment.survey import picture_of, read_set
from pyfacescan.evaluation import Evaluation
from pyfacescan.evaluation.labels import Label

OURS, TRACKER, OPENCV, HAAR = "pyfacescan", "pyfacescan, tracking", "YuNet in OpenCV", "Haar"
FALSE_ALARMS, BATCH, CLIP_MIN_FACE = 0.1, 16, 40
STILL_SHRINKS, CLIP_SHRINKS = (1, 0.7, 0.5, 0.4, 0.33, 0.25, 0.18), (0.33, 0.25, 0.18)
STILL_SAMPLES, CLIP_SAMPLES = {OPENCV: 4, HAAR: 12}, {OPENCV: 25, HAAR: 50}


@dataclass
class Entrant:
    name: str
    find: Callable[[Any], Faces]
    evaluation: Evaluation
    every: int = 1
    shrink: float | None = None
    seconds: list[float] = field(default_factory=list)

    def run(self, labels: list[Label], images: list[Any], first_number: int, passes: int) -> None:
        sample = slice(-first_number % self.every, None, self.every)
        for label, (seconds, faces) in zip(labels[sample], timed(self.find, images[sample], passes), strict=True):
            self.seconds.append(seconds)
            self.evaluation.add(label, faces.xyxy, faces.scores)


@dataclass(frozen=True)
class Row:
    name: str
    shrink: float | None
    images: int
    recall: float
    our_recall: float
    """On the same images."""
    alarms: float
    iou: float
    ms: float


@dataclass(frozen=True)
class Field:
    """The peers."""

    weights: Path
    haar: Callable[[int], peers.Find] | None
    thorough: bool

    def entrants(
        self, shrinks: tuple[float, ...], samples: dict[str, int], min_face: int, trial: list[peers.Picture]
    ) -> Iterator[Entrant]:
        runtimes = peers.on_openvino(self.weights), peers.on_onnx_runtime(self.weights)
        for shrink in shrinks:
            find = min((peers.yunet(each, shrink) for each in runtimes), key=partial(mean_ms, inputs=trial, passes=2))
            yield Entrant(f"Tuned YuNet at {shrink:g}", find, Evaluation(min_face), shrink=shrink)
        slow = {OPENCV: peers.yunet_opencv(self.weights)} | ({HAAR: self.haar(min_face)} if self.haar else {})
        for name, find in slow.items():
            yield Entrant(name, find, Evaluation(min_face), 1 if self.thorough else samples[name])


def sampled(entrant: Entrant, every: int) -> Evaluation:
    return Evaluation(entrant.evaluation.min_face, entrant.evaluation.images[::every])


def race_on_stills(labels: list[Label], rivals: Field, min_face: int) -> list[Row]:
    ours = Entrant(OURS, Detector(min_face=min_face, threshold=0.0, threads=1).detect, Evaluation(min_face))
    trial = [picture_of(label) for label in labels[:4]]
    entrants = [ours, *rivals.entrants(STILL_SHRINKS, STILL_SAMPLES, min_face, trial)]
    for start in range(0, len(labels), BATCH):
        batch = labels[start : start + BATCH]
        images = [picture_of(label) for label in batch]
        for entrant in entrants:
            entrant.run(batch, images, start, 1 if entrant.name == HAAR else 2)
    return [
        Row(
            each.name,
            each.shrink,
            len(each.seconds),
            each.evaluation.recall_at(FALSE_ALARMS),
            sampled(ours, each.every).recall_at(FALSE_ALARMS),
            each.evaluation.alarms_above(each.evaluation.cutoff(FALSE_ALARMS)),
            each.evaluation.median_iou,
            1e3 * fmean(each.seconds),
        )
        for each in entrants
    ]


def race_on_clip(clip: Path, rivals: Field, frames: int) -> list[Entrant]:
    detector = Detector(min_face=CLIP_MIN_FACE, threads=1)
    tracker = Tracker(detector)
    lines = map(json.loads, clip.with_suffix(".jsonl").read_text().splitlines()[:frames])
    with av.open(clip) as container:
        rate = float(container.streams.video[0].guessed_rate or 30)
        entrants = [
            Entrant(TRACKER, lambda frame: tracker.update(frame, number / rate), Evaluation(CLIP_MIN_FACE)),
            Entrant(OURS, detector.detect, Evaluation(CLIP_MIN_FACE)),
        ]
        for number, (line, frame) in enumerate(zip(lines, container.decode(video=0), strict=False)):
            label, bgr = Label.of_boxes(line["faces"], line.get("ignore", ())), frame.to_ndarray(format="bgr24")
            if not number:
                entrants += rivals.entrants(CLIP_SHRINKS, CLIP_SAMPLES, CLIP_MIN_FACE, [bgr])
            for entrant in entrants:
                passes = 2 if entrant.name == OPENCV and not number else 1  # it sets up its network first
                entrant.run([label], [frame if entrant.name in (OURS, TRACKER) else bgr], number, passes)
    return entrants


def over_clips(races: list[list[Entrant]]) -> Iterator[Row]:
    """Each clip weighs the same. Accuracy is the mean over the clips with faces, time the geometric mean over all."""
    for entries in zip(*races, strict=True):
        scored = [(each, race[0]) for each, race in zip(entries, races, strict=True) if each.evaluation.face_count]
        yield Row(
            entries[0].name,
            entries[0].shrink,
            sum(len(each.seconds) for each in entries),
            fmean(each.evaluation.recall for each, _ in scored),
            fmean(sampled(ours, each.every).recall for each, ours in scored),
            fmean(each.evaluation.alarms_above() for each, _ in scored),
            fmean(each.evaluation.median_iou for each, _ in scored),
            geometric_mean(1e3 * fmean(each.seconds) for each in entries),
        )


def at_equal_recall(rows: list[Row]) -> str:
    """Between two shrinks, the logarithm of the peer's time is taken to be linear in its recall."""
    ours, ladder = rows[0], [row for row in reversed(rows) if row.shrink]
    if ladder[0].recall >= ours.recall:
        return f"Even at {ladder[0].shrink:g} the peer has our recall; we are at most {ladder[0].ms / ours.ms:.2f}x."
    for low, high in pairwise(ladder):
        if high.recall >= ours.recall:
            ms = np.exp(np.interp(ours.recall, [low.recall, high.recall], np.log([low.ms, high.ms])))
            return (
                f"The peer has our recall between shrinks {low.shrink:g} and {high.shrink:g}, in {ms:.2f} ms. "
                f"At equal recall we are {ms / ours.ms:.2f}x its speed."
            )
    best = max(ladder, key=lambda row: row.recall)
    return f"No shrink reaches our recall. We are {best.ms / ours.ms:.2f}x the speed of the best, {best.shrink:g}."


def report(title: str, rows: list[Row], axes: Axes) -> None:
    print(f"{title} ({simd_target()})\n")
    print_table(
        "Detector | Images | Recall | Ours on the same images | False alarms | Median IoU | ms | Time against ours",
        (
            [
                row.name,
                row.images,
                *(f"{x:.3f}" for x in (row.recall, row.our_recall, row.alarms, row.iou, row.ms)),
                f"{row.ms / rows[0].ms:.1f}x",
            ]
            for row in rows
        ),
    )
    print(at_equal_recall(rows), end="\n\n")
    ladder = [row for row in rows if row.shrink]
    axes.plot([row.ms for row in ladder], [row.recall for row in ladder], ".-", c="0.4", label="Tuned YuNet, by shrink")
    for row in rows:
        if row.shrink:
            axes.annotate(f"{row.shrink:g}", (row.ms, row.recall), (3, -10), textcoords="offset points", size=8)
        else:
            note = "" if row.images == rows[0].images else f", on {row.images} images"
            colour = f"C{(OURS, OPENCV, TRACKER, HAAR).index(row.name)}"
            axes.plot(row.ms, row.recall, "s" if note else "o", c=colour, label=row.name + note)
    axes.set_title(title, size=10, parse_math=False)
    axes.set(xscale="log", xlabel="ms per image, one thread", ylabel="recall")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8, loc="best")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--stills", type=Path, nargs="+", default=[])
    parser.add_argument("--clips", type=Path)
    parser.add_argument("--haar-python", type=Path, help="a Python with OpenCV 4; without it Haar is left out")
    parser.add_argument("--min-face", type=int, default=24, help=f"for stills; on clips it is {CLIP_MIN_FACE}")
    parser.add_argument("--every", type=int, default=1, help="use every Nth still and every Nth clip")
    parser.add_argument("--frames", type=int, default=100, help="at most this many of each clip")
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--overwrite", action="store_true")
    args = parser.parse_args()
    if not (count := len(args.stills) + bool(args.clips)):
        parser.error("give --stills, --clips or both")
    if args.plot and args.plot.exists() and not args.overwrite:
        parser.error(f"{args.plot} exists; pass --overwrite to replace it")
    figure = Figure(figsize=(5.2 * count, 4), layout="constrained")
    plots = figure.subplots(1, count, squeeze=False)[0]
    with ExitStack() as stack:
        rivals = Field(
            args.weights, args.haar_python and stack.enter_context(peers.haar(args.haar_python)), args.thorough
        )
        for path, axes in zip(args.stills, plots, strict=False):
            rows = race_on_stills(read_set(path)[:: args.every], rivals, args.min_face)
            report(f"{path.stem}: faces from {args.min_face} px, {FALSE_ALARMS} false alarms per image", rows, axes)
        if args.clips:
            files = sorted(args.clips.iterdir())
            clips = (path for path in files if path.suffix != ".jsonl" and path.with_suffix(".jsonl") in files)
            races = [race_on_clip(clip, rivals, args.frames) for clip in islice(clips, 0, None, args.every)]
            report(f"Clips: faces from {CLIP_MIN_FACE} px, default thresholds", list(over_clips(races)), plots[-1])
    if args.plot:
        figure.savefig(args.plot, dpi=100)


if __name__ == "__main__":
    main()

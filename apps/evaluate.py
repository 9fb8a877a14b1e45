"""`pyfacescan evaluate`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from . import options, terminal

if TYPE_CHECKING:
    from pyfacescan.assessment.summary import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "labels", type=Path, metavar="LABELS", help='one line an image: {"image": PATH, "faces": [[x1, y1, x2, y2]]}'
    )
    parser.add_argument(
        "--false-alarms",
        type=_rate,
        default=0.1,
        metavar="RATE",
        help="find the threshold that allows this many false alarms per image (default: 0.1)",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw recall against false alarms")
    parser.add_argument("--sheet", type=Path, metavar="FILE.png", help="show the worst misses and false alarms")
    parser.add_argument("--overwrite", action="store_true", help="replace existing files, but never an input")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the table")
    options.add_detector_options(parser)


def _rate(text: str) -> float:
    return 0.0 if text in ("0", "0.0") else options.positive(text)


def run(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import Progress

    from pyfacescan.assessment.contact_sheet import contact_sheet_png
    from pyfacescan.assessment.summary import summarise
    from pyfacescan.assessment.survey import read_set, survey
    from pyfacescan.storage.paths import Guard

    detector, labels = options.detector_from(args), read_set(args.labels)
    guard = Guard([args.labels, *(label.image for label in labels)], args.overwrite)
    for path in filter(None, (args.plot, args.sheet)):
        if path.suffix.lower() != ".png":
            raise ValueError(f"{path}: the name of a picture ends in .png")
        guard.check(path)
    with Progress(console=Console(stderr=True), transient=True, disable=not terminal.is_interactive()) as bar:
        task = bar.add_task("Searching", total=len(labels))
        evaluation = survey(labels, detector, lambda: bar.advance(task))
    summary = summarise(evaluation, detector.threshold, args.false_alarms)
    name = terminal.printable(args.labels.name)
    if args.json:
        print(json.dumps(asdict(summary)))
    else:
        _show(summary, name)
    if args.plot:
        from pyfacescan.assessment.plot import plot_png

        guard.save(args.plot, plot_png(evaluation, summary, name))
    if args.sheet:
        guard.save(args.sheet, contact_sheet_png(evaluation, summary.chosen.threshold))
    return 0


def _show(summary: Summary, name: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, highlight=False, emoji=False)
    counts = f"images {summary.images:,}, faces of {summary.min_face:g} px and more {summary.faces:,}"
    overlap = f", median IoU {summary.median_iou:.2f}" if summary.median_iou else ""
    console.print(f"{name}: {counts}{overlap}", style="bold", soft_wrap=True)
    figures = (Column(heading, justify="right") for heading in ("Threshold", "Recall", "False alarms per image"))
    table = Table("", *figures, box=box.SIMPLE_HEAD)
    for point in (summary.current, *summary.rates):
        table.add_row(
            "in use" if point.allowed is None else f"allowing {point.allowed:g}",
            str(point.threshold),
            "-" if point.recall is None else f"{point.recall:.3f}",
            f"{point.false_alarms:.3f}",
            style="bold" if point is summary.chosen else "",
        )
    console.print(table)
    rate = summary.chosen.allowed or 0
    advice = f"For at most {rate:g} false alarms per image on these images, pass --threshold {summary.chosen.threshold}"
    console.print(advice, soft_wrap=True)
    if (alarms := round(summary.chosen.false_alarms * summary.images)) < 10:
        console.print(f"It rests on few false alarms ({alarms}); more images would make it surer.", soft_wrap=True)

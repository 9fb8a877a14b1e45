"""`pyfacescan train`"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from . import terminal
from .options import positive

DESIGNS = ("default", "thorough", "sgi-svm", "mct-bbx")


def _weight(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not SET=NUMBER")
    return name, positive(number)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, help="a label file, or a folder in which each .jsonl file is a set")
    parser.add_argument("--output", type=Path, required=True, metavar="MODEL.npz", help="the model file to write")
    parser.add_argument("--model", choices=DESIGNS, default="default", help="which of the bundled designs to train")
    parser.add_argument(
        "--work", type=Path, metavar="FOLDER", help="where the steps' results wait for a rerun (default: MODEL.work)"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=positive, default=1.0, help="a share of the full recipe's work (default: 1)")
    parser.add_argument(
        "--weight", type=_weight, action="append", default=[], metavar="SET=NUMBER", help="make a set count for more"
    )
    parser.add_argument("--start-from", type=Path, metavar="FOLDER", help="float weights to continue from")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing model file")


def run(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import Progress

    if args.output.exists() and not args.overwrite:
        raise FileExistsError(f"{args.output} exists; add --overwrite to replace it")
    if not args.output.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {args.output.parent}")
    try:
        from pyfacescan.training.job import Job
    except ModuleNotFoundError as error:
        terminal.say(f"training needs {error.name}: install pyfacescan with its `train` extra")
        return 1

    job = Job(args.labels, args.model, args.seed, args.effort, dict(args.weight), args.start_from)
    with Progress(console=Console(stderr=True), disable=not terminal.is_interactive()) as bars:

        def begin_step(name: str) -> Callable[[float], None]:
            if bars.disable:
                terminal.say(f"training: {name}")
            task = bars.add_task(name, total=1)
            return lambda share: bars.advance(task, share)

        model, validation = job.run(args.work or args.output.with_suffix(".work"), begin_step)
    model.save(args.output)
    terminal.say(
        f"wrote {args.output}: recall {validation.recall_at(0.1):.3f} at 0.1 false alarms an image, "
        f"on {len(validation.images):,} held-out images"
    )
    return 0

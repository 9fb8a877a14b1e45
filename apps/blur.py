"""`pyfacescan blur`."""

from __future__ import annotations

import argparse
from contextlib import ExitStack

from . import options, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from pyfacescan.masking.levels import MIN_FACE, MODEL, THRESHOLD

    parser.add_argument("files", nargs="+", metavar="FILE", help="videos, photographs, and folders of them")
    parser.add_argument("--output", required=True, metavar="PATH", help="the copy; for several files, a folder")
    options.add_style_option(parser)
    parser.add_argument("--no-sound", dest="sound", action="store_false", help="leave out the sound, and so the voices")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace existing files, but never an input or --masks"
    )
    group = parser.add_argument_group("checking")
    group.add_argument(
        "--review", metavar="FOLDER", help="write sheets of what was masked, and of the doubtful candidates left"
    )
    group.add_argument(
        "--masks", metavar="FILE", help="save the masks as JSON Lines to edit; if FILE exists, use the masks in it"
    )
    group = parser.add_argument_group("detector")
    group.add_argument("--model", help=f"a bundled model's name, or a model file (default: {MODEL})")
    group.add_argument("--min-face", type=int, metavar="PX", help=f"the smallest face (default: {MIN_FACE})")
    group.add_argument(
        "--threshold", type=float, metavar="SCORE", help=f"0 to 1; lower hides more (default: {THRESHOLD})"
    )
    group.add_argument("--threads", type=int, metavar="N", help="threads for detection (default: all cores)")


def run(args: argparse.Namespace) -> int:
    from pyfacescan.blurring.files import blur_files
    from pyfacescan.masking.levels import wary_detector

    from .progress import progress_bar

    detector = wary_detector(args.model, args.min_face, threshold=args.threshold, threads=args.threads)
    bar = progress_bar()
    task = bar.add_task("", total=1)
    with ExitStack() as stack:
        if terminal.is_interactive():
            stack.enter_context(bar)
        report = blur_files(
            args.files,
            args.output,
            style=args.style,
            sound=args.sound,
            review=args.review,
            masks=args.masks,
            overwrite=args.overwrite,
            detector=detector,
            on_progress=lambda share: bar.update(task, completed=share),
        )
    counts = {"written": len(report.copies), "failed": len(report.failed), "not copied": len(report.passed_over)}
    if sum(counts.values()) > 1:
        terminal.say("files: " + ", ".join(f"{count:,} {what}" for what, count in counts.items() if count))
    return int(bool(report.failed) or any(copy.losses for copy in report.copies))

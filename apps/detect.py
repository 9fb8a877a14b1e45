"""`pyfacescan detect`."""

from __future__ import annotations

import argparse
import sys
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from . import options, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="images, videos, and folders of them")
    parser.add_argument(
        "--files-from", metavar="LIST", help="a file with one of those on a line; - is the standard input"
    )
    parser.add_argument(
        "--every",
        type=options.positive,
        metavar="SECONDS",
        help="search one frame of a video for every so many seconds",
    )
    parser.add_argument("--resume", action="store_true", help="keep a journal, and go on from where it ends")
    parser.add_argument("--ray", metavar="ADDRESS", help="share the files out with Ray: local, auto or HOST:PORT")
    options.add_detector_options(parser, tracking=True)
    outputs = options.add_output_options(
        parser, "write the overlaid image or video; for several, a folder or a path with {name}"
    )
    outputs.add_argument("--table", metavar="PATH", help="write a row for each face, as .csv or .parquet")
    outputs.add_argument(
        "--crops", metavar="FOLDER", help="write each face aligned; of a video, the best of each visit"
    )
    parser.set_defaults(refuse=parser.error)


def run(args: argparse.Namespace) -> int:
    if not (args.files or args.files_from):
        args.refuse("name a FILE, or pass --files-from")

    from pyfacescan.archive.export import export
    from pyfacescan.archive.listing import Listing, names_in
    from pyfacescan.archive.settings import ExportSettings

    from .progress import Tally

    detector = options.detector_from(args)
    settings = ExportSettings(**{field.name: getattr(args, field.name) for field in fields(ExportSettings)})
    if args.files_from == "-":
        args.files += names_in(sys.stdin.buffer.read(), "the standard input")
    elif args.files_from:
        args.files += names_in(Path(args.files_from).read_bytes(), args.files_from)
    listing = Listing(args.files, settings.own_folders)
    bar = terminal.is_interactive() and not ("-" in (settings.jsonl, settings.events) and sys.stdout.isatty())
    list_files = not (settings.jsonl or settings.table or settings.events)
    with closing(Tally(len(listing.paths), bar, list_files)) as tally:
        export(listing, detector, settings, tally)
    tally.summarise(len(listing.failed), listing.passed_over)
    return int(bool(listing.failed))

"""`pyfacescan detect`."""

from __future__ import annotations

import argparse
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from . import options, terminal

if TYPE_CHECKING:
    from pyfacescan.sources.files import FileSource
    from pyfacescan.storage.paths import Guard


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="images, videos, and folders of them")
    options.add_detector_options(parser, tracking=True)
    options.add_output_options(parser, "write the overlaid image or video; for several, a folder or a path with {name}")


def run(args: argparse.Namespace) -> int:
    from pyfacescan.pipeline.batch import results_of, scan
    from pyfacescan.sinks.jsonl import JsonLines
    from pyfacescan.sinks.outlet import Outlet
    from pyfacescan.sources import SourceError
    from pyfacescan.storage.paths import Guard

    from .progress import Tally

    detector = options.detector_from(args)
    stems, failures = _gather(args.files)
    guard = Guard((file.path for file in stems), args.overwrite)
    outputs = _output_paths(args.output, stems, guard) if args.output else {}
    with ExitStack() as stack:
        log = None
        if args.jsonl:
            log = stack.enter_context(closing(JsonLines(args.jsonl, guard, False, args.only_faces)))
        if outputs:
            from pyfacescan.render.overlay import Overlay
            from pyfacescan.sinks.pictures import Stills
            from pyfacescan.sinks.recording.encoded import Recording
            from pyfacescan.storage.paths import Pattern
            from pyfacescan.storage.shelf import Shelf

            stills = stack.enter_context(closing(Outlet(Stills(outputs, guard, Overlay()), wait=True)))
        bar = terminal.is_interactive() and not (args.jsonl == "-" and sys.stdout.isatty())
        tally = stack.enter_context(closing(Tally(len(stems), bar, list_files=not args.jsonl)))
        for file, results in stack.enter_context(closing(scan(list(stems), detector, args.track))):
            with ExitStack() as file_stack:
                sinks = [log.write] if log else []
                if outputs and file.is_still:
                    sinks.append(stills.put)
                elif outputs:
                    shelf = Shelf(Pattern.literal(outputs[file.name]), "", guard)
                    recording = Outlet(Recording(shelf, Overlay(), live=False), wait=True)
                    sinks.append(file_stack.enter_context(closing(recording)).put)
                    results = results_of(file, detector, args.track, on_packet=recording.put)
                try:
                    for result in results:
                        for sink in sinks:
                            sink(result)
                        tally.add(result, file.seconds)
                except SourceError as error:
                    failures += 1
                    terminal.say(f"{file.name}: {error}")
            tally.end_file(file)
    tally.summarise(failures)
    return int(failures > 0)


def _gather(names: list[str]) -> tuple[dict[FileSource, str], int]:
    """Every file with what `{name}` stands for in its output, and the number of arguments that gave none."""
    from pyfacescan.sources.address import redact
    from pyfacescan.sources.files import FileSource, media_in

    stems: dict[FileSource, str] = {}
    failures = 0
    for name in dict.fromkeys(names):
        path = Path(name)
        try:
            if "://" in name:
                raise OSError("`detect` reads files; for a camera use `pyfacescan watch`")
            if path.is_dir():
                found = {FileSource(each): str(each.relative_to(path).with_suffix("")) for each in media_in(path)}
                if not found:
                    raise OSError("there are no images or videos in this folder")
                stems |= found
            else:
                (file := FileSource(path)).check()
                stems[file] = path.stem
        except OSError as error:
            failures += 1
            terminal.say(f"{redact(name)}: {(error.strerror or str(error)).lower()}")
    return stems, failures


def _output_paths(output: str, stems: dict[FileSource, str], guard: Guard) -> dict[str, Path]:
    """Where each file's overlay goes, by the file's name. Whatever would be refused later is refused now."""
    from pyfacescan.render.pictures import PICTURE_FORMATS
    from pyfacescan.sinks.recording.video_file import check_video_path

    is_folder = output.endswith(("/", "\\")) or Path(output).is_dir() or not Path(output).suffix
    if len(stems) > 1 and not (is_folder or "{name}" in output):
        raise ValueError("with several files --output is a folder, or a path with {name} in it")
    paths = {}
    for file, stem in stems.items():
        own_suffix = file.path.suffix if file.path.suffix.lower() in PICTURE_FORMATS else ".jpg"
        suffix = own_suffix if file.is_still else ".mp4"
        if not is_folder:
            path = Path(output.replace("{name}", stem))
        elif "{name}" in Path(output).name:
            path = Path(output.replace("{name}", stem) + suffix)
        else:
            path = Path(output, stem + suffix)
        if not file.is_still:
            check_video_path(path)
        elif path.suffix.lower() not in PICTURE_FORMATS:
            raise ValueError(f"{path}: the name of an image ends in one of {', '.join(PICTURE_FORMATS)}")
        guard.check(path)
        paths[file.name] = path
    return paths

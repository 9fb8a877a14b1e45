"""`pyfacescan watch`."""

from __future__ import annotations

import argparse
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

from . import options, terminal
from .readout import readout

if TYPE_CHECKING:
    from pyfacescan.sources import Camera

PASSWORD_REFUSED = 77  # EX_NOPERM of sysexits.h


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="an RTSP URL, a webcam's number or device, or a file (default: the first webcam)",
    )
    parser.add_argument("--config", metavar="PATH", help="a cameras.toml file that lists cameras")
    options.add_camera_options(parser)
    add_run_arguments(parser)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """All but the choice of sources."""
    parser.add_argument("--duration", type=options.positive, metavar="SECONDS", help="stop after this long")
    parser.add_argument(
        "--max-fps", type=options.positive, metavar="FPS", help="search at most this many frames a second"
    )
    parser.add_argument("--no-window", dest="window", action="store_false", help="show no window")
    parser.add_argument("--mirror", action="store_true", help="flip the window's picture, as a mirror does")
    options.add_detector_options(parser, tracking=True)
    group = options.add_output_options(
        parser, "record the overlaid video; takes {name}, and time codes such as %%Y%%m%%d"
    )
    group.add_argument(
        "--segment", type=options.positive, metavar="SECONDS", help="start a new --output file this often"
    )
    group.add_argument("--snapshots", metavar="FOLDER", help="save a picture of each new face")
    group.add_argument("--keep", type=options.positive, metavar="DAYS", help="delete our older segments and snapshots")
    group.add_argument(
        "--serve", type=_address, metavar="[HOST:]PORT", help="serve a page of the cameras, and /metrics"
    )


def run(args: argparse.Namespace) -> int:
    from pyfacescan.sources import Camera, load_cameras

    cameras = [*(load_cameras(args.config) if args.config else ()), *map(Camera, args.sources)]
    if not cameras:
        from pyfacescan.sources.webcam import first_webcam

        cameras = [Camera(first_webcam())]
    return run_cameras([options.with_camera_options(camera, args) for camera in cameras], args)


def run_cameras(cameras: list[Camera], args: argparse.Namespace) -> int:
    from pyfacescan.pipeline.live import watch
    from pyfacescan.sources import PasswordRefused, SourceError

    from .live_outputs import open_sinks

    detector = options.detector_from(args)
    results = watch(*cameras, detector=detector, track=args.track, max_fps=args.max_fps, duration=args.duration)
    statuses = results.statuses
    live_table = terminal.is_interactive() and not (args.jsonl == "-" and sys.stdout.isatty())
    try:
        with ExitStack() as stack:
            sinks = open_sinks(args, results, stack)
            stack.enter_context(results)
            stack.enter_context(readout(statuses, live_table))
            for result in results:
                for sink in sinks[result.source]:
                    sink.write(result)
    except KeyboardInterrupt:
        return 0  # the usual way to end
    except SourceError as error:
        terminal.say(str(error))
        return PASSWORD_REFUSED if all(isinstance(status.error, PasswordRefused) for status in statuses) else 1
    if not any(status.frames for status in statuses):
        terminal.say("no frame arrived")
        return 1
    return int(any(status.error for status in statuses))


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise argparse.ArgumentTypeError(f"{text!r} is not PORT or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)

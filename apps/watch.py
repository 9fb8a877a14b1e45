"""`pyfacescan watch`."""

from __future__ import annotations

import argparse
import signal
import sys
from typing import TYPE_CHECKING

from . import failures, options, terminal
from .readout import readout

if TYPE_CHECKING:
    from pyfacescan.pipeline.live import Watch
    from pyfacescan.settings import Settings
    from pyfacescan.sinks.outputs import Outputs
    from pyfacescan.sources import Camera

WRONG_SETTINGS = 2
PASSWORD_REFUSED = 77  # EX_NOPERM of sysexits.h


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a camera's URL, a webcam's number or device, or a file (default: the first webcam)",
    )
    parser.add_argument("--config", metavar="PATH", help="a cameras.toml file, with cameras and any of these options")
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
    group.add_argument("--record", metavar="PATH", help="record the camera's own video, at little cost; as --output")
    group.add_argument("--record-on", choices=["always", "visits"], help="what --record keeps (default: always)")
    group.add_argument("--before", type=float, metavar="SECONDS", help="footage to keep before a visit (default: 5)")
    group.add_argument("--after", type=float, metavar="SECONDS", help="footage to keep after a visit (default: 5)")
    group.add_argument("--sound", action="store_true", help="record the cameras' sound too")
    group.add_argument("--segment", type=options.positive, metavar="SECONDS", help="start a new video file this often")
    group.add_argument("--snapshots", metavar="FOLDER", help="save the best picture of each visit")
    group.add_argument(
        "--keep", type=options.positive, metavar="DAYS", help="delete our older videos, snapshots and history"
    )
    group.add_argument("--keep-size", metavar="SIZE", help="delete the oldest of them beyond this size, such as 50G")
    group.add_argument("--serve", metavar="[HOST:]PORT", help="serve a page of cameras and visits, and /metrics")
    group.add_argument("--history", metavar="FILE", help="keep the visits in this SQLite file, across restarts")
    group.add_argument("--webhook", metavar="URL", help="post each event there as JSON")
    group.add_argument("--mqtt", metavar="URL", help="publish events to mqtt://HOST, and cameras to Home Assistant")
    group.add_argument("--blur", action="store_true", help="hide the faces in every output, and draw no overlay")
    options.add_style_option(group)
    options.leave_defaults_to_settings(parser)


def run(args: argparse.Namespace) -> int:
    return run_sources(args.sources, args)


@terminal.never_waiting()
def run_sources(sources: list[str] | list[Camera], args: argparse.Namespace) -> int:
    from pyfacescan.sources import PasswordRefused, SourceError

    on_hangup = signal.signal(signal.SIGHUP, signal.SIG_IGN) if hasattr(signal, "SIGHUP") else None
    try:
        settings, cameras = options.settings_from(args, sources)
        results, outputs = open_run(settings, cameras)
    except ValueError as error:
        if not failures.is_users_to_mend(error):
            raise
        terminal.say(str(error))
        return WRONG_SETTINGS
    statuses = results.statuses
    live_table = terminal.is_interactive() and not ("-" in (settings.jsonl, settings.events) and sys.stdout.isatty())
    signalled = _handle_signals(results, outputs, outlives_terminal=on_hangup is signal.SIG_IGN)
    try:
        with outputs, results, readout(statuses, outputs.statuses, live_table):
            outputs.run()
    except SourceError as error:
        terminal.say(str(error))
        return PASSWORD_REFUSED if all(isinstance(status.error, PasswordRefused) for status in statuses) else 1
    for output in outputs.losses:
        terminal.say(f"{output.label}: {output.lost} lost ({output.reason})")
    if outputs.losses or signalled:
        return int(bool(outputs.losses))
    if not any(status.frames for status in statuses):
        terminal.say("no frame arrived")
        return 1
    return int(any(status.error for status in statuses))


def open_run(settings: Settings, cameras: list[Camera]) -> tuple[Watch, Outputs]:
    from pyfacescan.detector import Detector
    from pyfacescan.pipeline.live import watch
    from pyfacescan.sinks.building import open_outputs

    results = watch(*cameras, detector=Detector(threads=settings.threads), duration=settings.duration)
    return results, open_outputs(settings, results)


def _handle_signals(results: Watch, outputs: Outputs, outlives_terminal: bool) -> list[int]:
    """The list gathers the signals that ended the run. None raises, which could lose an event on its way."""
    signalled: list[int] = []
    needs_terminal = terminal.is_interactive() and not outlives_terminal

    def end(number: int, _: object) -> None:
        signalled.append(number)
        results.expire()

    def hang_up(number: int, _: object) -> None:
        # A webcam must not go on filming unseen because its terminal was closed.
        if needs_terminal and not terminal.is_interactive():
            end(number, None)
        outputs.reopen()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, hang_up)
    return signalled

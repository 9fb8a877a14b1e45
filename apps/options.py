"""Options that several commands share."""

from __future__ import annotations

import argparse
import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyfacescan.detector import Detector
    from pyfacescan.settings import Settings
    from pyfacescan.sources import Camera


def positive(text: str) -> float:
    """An argparse type."""
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def add_detector_options(parser: argparse.ArgumentParser, tracking: bool = False) -> None:
    group = parser.add_argument_group("detector")
    group.add_argument("--model", default="default", help="a bundled model's name, or a model file")
    group.add_argument(
        "--min-face", type=int, default=24, metavar="PX", help="the smallest face; larger is faster (default: 24)"
    )
    group.add_argument("--max-face", type=int, metavar="PX", help="the largest face (default: no limit)")
    group.add_argument(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="0 to 1; lower finds more faces, and more false alarms (default: the model's own)",
    )
    group.add_argument(
        "--any-orientation",
        action="store_true",
        help="also find faces on their side or upside down; up to 4 times slower",
    )
    group.add_argument("--threads", type=int, metavar="N", help="threads for detection (default: all cores)")
    if tracking:
        group.add_argument(
            "--no-track", dest="track", action="store_false", help="search every frame afresh; slower, and gives no ids"
        )


def detector_from(args: argparse.Namespace) -> Detector:
    from pyfacescan.detector import Detector

    return Detector(args.model, args.min_face, args.max_face, args.threshold, args.threads, args.any_orientation)


def add_camera_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cameras")
    group.add_argument("--size", metavar="WxH", help="a webcam's picture size, such as 1280x720")
    group.add_argument("--fps", type=positive, help="a webcam's frame rate")
    group.add_argument("--transport", choices=["tcp", "udp"], help="how RTSP video travels (default: tcp)")
    group.add_argument(
        "--password-env", metavar="VARIABLE", help="the environment variable with the password for rtsp://USER@HOST"
    )
    group.add_argument("--ca-file", metavar="PATH", help="the certificate to trust for a camera behind TLS")
    group.add_argument(
        "--no-verify-tls", dest="verify_tls", action="store_const", const=False, help="trust any TLS certificate"
    )
    group.add_argument("--rotate", type=int, choices=[90, 180, 270], help="turn the picture clockwise by these degrees")
    group.add_argument(
        "--timeout",
        type=positive,
        metavar="SECONDS",
        help="connect again after this much silence (default: follows the camera's frame rate)",
    )
    group.add_argument(
        "--doze",
        action="store_const",
        const=True,
        help="decode only keyframes while nothing happens; may miss a brief visit",
    )


def add_output_options(parser: argparse.ArgumentParser, output_help: str) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("outputs")
    group.add_argument("--jsonl", metavar="PATH", help="write one line of JSON a frame; - is the standard output")
    group.add_argument("--only-faces", action="store_true", help="leave frames without faces out of --jsonl")
    group.add_argument("--events", metavar="PATH", help="likewise, a line as each visit starts and ends")
    group.add_argument("--output", metavar="PATH", help=output_help)
    group.add_argument("--overwrite", action="store_true", help="replace existing files, but never an input")
    return group


def add_style_option(group: argparse._ActionsContainer) -> None:
    choices = "mosaic", "blur", "solid"
    group.add_argument("--style", choices=choices, default="mosaic", help="what hides a face (default: mosaic)")


def leave_defaults_to_settings(parser: argparse.ArgumentParser) -> None:
    """Make the options so far None unless they are given, so that cameras.toml can set them."""
    parser.set_defaults(
        **{action.dest: None for action in parser._actions if action.option_strings and action.dest != "help"}
    )


def settings_from(args: argparse.Namespace, sources: list[str] | list[Camera]) -> tuple[Settings, list[Camera]]:
    """With neither sources nor --config, the camera is the first webcam."""
    from pyfacescan.sources import Camera
    from pyfacescan.sources.config import SHARED_KEYS, load_settings

    path = getattr(args, "config", None)
    cameras = [source if isinstance(source, Camera) else Camera(source) for source in sources]
    if not (cameras or path):
        from pyfacescan.sources.webcam import first_webcam

        cameras = [Camera(first_webcam())]
    given = {key: value for key, value in vars(args).items() if key in SHARED_KEYS and value is not None}
    return load_settings(path, cameras, given)

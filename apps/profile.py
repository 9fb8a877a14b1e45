"""`pyfacescan profile`."""

from __future__ import annotations

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options, watch
from .demo import CLIP

if TYPE_CHECKING:
    from pyfacescan.profiling.load import Load
    from pyfacescan.profiling.measure import Measurement
    from pyfacescan.profiling.sweep import Trial
    from pyfacescan.settings import Settings
    from pyfacescan.sources import Camera

_USUAL_SECONDS = 5.0
# What adds to a camera's cost, or takes from it, and does not show in the stages of a frame.
_RUN_KEYS = ("config", "jsonl", "events", "serve", "history", "webhook", "mqtt", "blur")
_CAMERA_KEYS = ("output", "record", "snapshots", "doze", "max_fps")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It takes the options of `watch`, and measures for --duration seconds, 5 by default. "
        "Outputs go to a temporary folder, and nothing is sent or deleted."
    )
    parser.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="a file, a webcam or a URL (default: the demo clip)"
    )
    parser.add_argument("--config", metavar="PATH", help="a cameras.toml file; say how many such cameras fit")
    options.add_camera_options(parser)
    watch.add_run_arguments(parser)
    parser.add_argument(
        "--sweep", action="store_true", help="also try other face sizes, resolutions, threads, models and tracking"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the frame times, the stages and the sweep")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")


def run(args: argparse.Namespace) -> int:
    from pyfacescan.profiling.load import verdict
    from pyfacescan.sources import Camera
    from pyfacescan.storage.paths import Guard

    from .profile_tables import Tables

    demo = [] if args.config else [Camera(str(CLIP), name="demo")]
    settings, cameras = options.settings_from(args, args.sources or demo)
    guard = Guard([Path(str(camera.url)) for camera in cameras], bool(args.overwrite))
    if args.plot:
        if args.plot.suffix.lower() != ".png":
            raise ValueError(f"{args.plot}: the name of the plot ends in .png")
        guard.check(args.plot)
    seconds, tables = args.duration or _USUAL_SECONDS, Tables(quiet=args.json)
    report: dict[str, Any] = {}
    if len(cameras) == 1 or args.sweep or args.plot:
        measured, trials, advice = _stages(settings, cameras[0], seconds, args.sweep)
        report |= asdict(measured) | {"bottleneck": advice}
        report |= {"sweep": [asdict(trial) for trial in trials]} if trials else {}
        tables.show_stages(measured, trials, advice)
        if args.plot:
            from pyfacescan.profiling.plot import plot_png

            guard.save(args.plot, plot_png(measured, trials))
    if len(cameras) > 1 or _has_any(settings, _RUN_KEYS) or _has_any(cameras[0], _CAMERA_KEYS):
        load = _load(settings, cameras, seconds)
        report["load"] = asdict(load) | {"verdict": verdict(load)}
        tables.show_load(load, verdict(load))
    if args.json:
        print(json.dumps(report))
    return 0


def _has_any(settings: object, keys: tuple[str, ...]) -> bool:
    return any(getattr(settings, key) for key in keys)


def _stages(settings: Settings, camera: Camera, seconds: float, sweeps: bool) -> tuple[Measurement, list[Trial], str]:
    from pyfacescan.detector import Detector
    from pyfacescan.pipeline.live import detector_for
    from pyfacescan.profiling.advice import advise
    from pyfacescan.profiling.feed import Feed
    from pyfacescan.profiling.measure import measure
    from pyfacescan.profiling.sweep import sweep

    feed, model, track = Feed(camera), camera.model or "default", camera.track is not False
    detector = detector_for(camera, feed.name, Detector(model, threads=settings.threads), {})
    measured = measure(feed, detector, track, seconds, settings.window)
    trials = list(sweep(feed, detector, track, seconds, model)) if sweeps else []
    return measured, trials, advise(measured, feed.is_still, feed.modes)


def _load(settings: Settings, cameras: list[Camera], seconds: float) -> Load:
    from pyfacescan.profiling.load import measure_load, rehearsal

    with tempfile.TemporaryDirectory(prefix="pyfacescan-") as folder:
        results, outputs = watch.open_run(*rehearsal(settings, cameras, Path(folder)))
        with outputs, results:
            return measure_load(results, outputs.run, seconds)

"""`pyfacescan profile`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from . import options, terminal
from .demo import CLIP

if TYPE_CHECKING:
    from pyfacescan.profiling.measure import Measurement
    from pyfacescan.profiling.sweep import Trial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="SOURCE", help="a file, a webcam or an RTSP URL (default: the demo clip)"
    )
    parser.add_argument(
        "--duration",
        type=options.positive,
        default=5.0,
        metavar="SECONDS",
        help="measure for at most this long (default: 5)",
    )
    parser.add_argument(
        "--no-window", dest="draw", action="store_false", help="leave out drawing, as `watch --no-window` does"
    )
    parser.add_argument(
        "--sweep", action="store_true", help="also try other face sizes, resolutions, threads, models and tracking"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the frame times and their breakdown")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing --plot file")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")
    options.add_camera_options(parser)
    options.add_detector_options(parser, tracking=True)


def run(args: argparse.Namespace) -> int:
    from pyfacescan.profiling.advice import advise
    from pyfacescan.profiling.feed import Feed
    from pyfacescan.profiling.measure import measure
    from pyfacescan.profiling.sweep import sweep
    from pyfacescan.sources import Camera
    from pyfacescan.storage.paths import Guard

    camera = Camera(args.source) if args.source else Camera(str(CLIP), name="demo")
    feed, detector = Feed(options.with_camera_options(camera, args)), options.detector_from(args)
    guard = Guard([Path(str(camera.url))], args.overwrite)
    if args.plot:
        if args.plot.suffix.lower() != ".png":
            raise ValueError(f"{args.plot}: the name of the plot ends in .png")
        guard.check(args.plot)
    measured = measure(feed, detector, args.track, args.duration, args.draw)
    advice = advise(measured, feed.is_still)
    trials = list(sweep(feed, detector, args.track, args.duration)) if args.sweep else []
    if args.json:
        extras = {"sweep": [asdict(trial) for trial in trials]} if trials else {}
        print(json.dumps(asdict(measured) | {"bottleneck": advice} | extras))
    else:
        _show(measured, trials, advice)
    if args.plot:
        from pyfacescan.profiling.plot import plot_png

        guard.save(args.plot, plot_png(measured))
    return 0


def _show(measured: Measurement, trials: list[Trial], advice: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    def table(*headings: str) -> Table:
        return Table(headings[0], *(Column(heading, justify="right") for heading in headings[1:]), box=box.SIMPLE_HEAD)

    console = Console(markup=False, highlight=False, emoji=False)
    name = terminal.printable(measured.source)
    console.print(f"{name}, {measured.width}x{measured.height}: {measured.fps:,.1f} fps", style="bold")
    stages = table("Stage", "Median ms", "95% ms", "99% ms", "Share", "Windows left")
    for label, stage in (*measured.stages.items(), ("total", measured.total)):
        times = (f"{ms:.3f}" for ms in (stage.median_ms, stage.p95_ms, stage.p99_ms))
        survivors = "" if stage.survivors is None else f"{stage.survivors:,.1f}"
        stages.add_row(label, *times, f"{stage.share:.1%}", survivors, style="bold" if stage is measured.total else "")
    console.print(stages)
    memory = f", peak memory {measured.peak_memory_mb:.0f} MB" if measured.peak_memory_mb else ""
    console.print(f"{measured.frames} frames, {measured.dropped} dropped, {measured.faces_per_frame:.1f} faces a frame")
    console.print(
        f"SIMD {measured.simd}, threads {measured.threads}, CPU {measured.cpu_percent:.0f}% of one core{memory}"
    )
    if trials:
        settings = table("Setting", "Value", "Detection fps", "Faces a frame")
        for before, trial in zip([None, *trials], trials, strict=False):
            setting = "" if before and before.setting == trial.setting else trial.setting
            settings.add_row(setting, trial.value, f"{trial.fps:,.0f}", f"{trial.faces_per_frame:.2f}")
        console.print(settings)
    else:
        console.print()
    console.print(advice, soft_wrap=True)

"""What recording costs: `--record` and `--output` on a camera, and `detect --output` on a file.

    python -m benchmarks.speed.recording CLIP [--seconds N]

CLIP is a 1080p video, which is looped. mediamtx must be on PATH; it runs on loopback.
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter, sleep

import psutil

from benchmarks.tables import print_table
from tests.rig.command import Command
from tests.rig.media import loop
from tests.rig.rtsp import Server

FILE_FRAMES = 500
# Copying costs less than decoding varies from run to run, so several cameras' worth is measured.
COPIED_CAMERAS = 3


def camera_cpu(server: Server, cameras: int, seconds: float, *options: object) -> float:
    """Percent of a core for each camera."""
    sources = [server.url()] * cameras
    run = Command(server.folder, "watch", *sources, "--min-face", 40, "--no-window", "--jsonl", "-", *options)
    try:
        run.until(lambda: len({record["source"] for record in run.records}) == cameras)
        sleep(0.5)
        process = psutil.Process(run.process.pid)
        process.cpu_percent()
        sleep(seconds)
        return float(process.cpu_percent() / cameras)
    finally:
        run.discard()


def file_seconds(video: Path, *options: object) -> tuple[float, float]:
    """On the clock, and of CPU."""
    began, before = perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    run = Command(video.parent, "detect", video, "--min-face", 40, "--jsonl", "-", *options)
    if run.process.wait():
        raise subprocess.SubprocessError(run.stderr)
    return perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--seconds", type=float, default=8.4, help="of each measurement; best a multiple of the clip")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        video = loop(args.clip, Path(scratch, "long.mp4"), FILE_FRAMES)
        plain, encoded = file_seconds(video), file_seconds(video, "--output", "boxed.mp4")
        ratios = [f"{a / b:.1f} times" for a, b in zip(encoded, plain, strict=True)]
        print_table("Command | Time | CPU", [("`detect --output` against `detect`", *ratios)])
        server = Server(Path(scratch)).start()
        try:
            server.publish(args.clip)
            watching = camera_cpu(server, COPIED_CAMERAS, args.seconds)
            copying = camera_cpu(server, COPIED_CAMERAS, args.seconds, "--record", "{name}.mp4")
            encoding = camera_cpu(server, 1, args.seconds, "--output", "a.mp4")
        finally:
            server.kill()
    rows = [
        ("Watching", watching),
        ("Added by `--record`", copying - watching),
        ("Added by `--output`", encoding - watching),
    ]
    print_table("A camera | CPU, of one core", ((name, f"{percent:.1f}%") for name, percent in rows))


if __name__ == "__main__":
    main()

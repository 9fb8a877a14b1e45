"""Cameras that doze: their CPU against bare decoding, how many fit, and the visits that they find.

    python -m benchmarks.speed.dozing BUSY EMPTY [--only cpu|cameras|visits] [--counts 24 40]

BUSY is a 1080p video with faces, which one camera loops. The first frame of EMPTY, which shows no face, becomes a still
1080p scene with sensor noise. mediamtx must be on PATH; it runs on loopback, on the same cores.
"""

import argparse
import tempfile
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from time import process_time, sleep

import av
import psutil
from PIL import Image

import pyfacescan
from benchmarks.tables import print_table
from pyfacescan.sources import Camera
from tests.rig.command import Command
from tests.rig.rtsp import Server
from tests.rig.visitors import write_scene

MIN_FACE = 40
FPS, KEYFRAME_SECONDS, BIT_RATE = 25, 2, 4_000_000
LOOP_SECONDS, MEASURED_SECONDS = 8, 8
CAMERAS_FOR_CPU = 4
# Real cameras do not send their keyframes at the same moment.
PHASES = 8
# When each starts after a keyframe, and its face's size in pixels. Each lasts 3 s.
VISITS = ((0.05, 48), (0.6, 160), (1.0, 64), (1.9, 100))
PORTRAIT_FACE_PIXELS = 72
VISIT_FPS = 10


def decoding_cpu(scene: Path) -> float:
    """The share of a core that decoding every frame takes, on one thread."""
    began = process_time()
    with av.open(scene) as container:
        container.streams.video[0].codec_context.thread_count = 1
        frames = sum(1 for _ in container.decode(video=0))
    return (process_time() - began) / (frames / FPS)


def watched(server: Server, paths: list[str]) -> tuple[float, float, Counter[str]]:
    """The command's share of a core, its memory in MB, and the results from each path."""
    urls = [server.url(path) for path in paths]
    run = Command(server.folder, "watch", *urls, "--doze", "--min-face", MIN_FACE, "--no-window", "--jsonl", "-")
    try:
        run.until(lambda: len({record["source"] for record in run.records}) == len(paths))
        sleep(1)
        process, since = psutil.Process(run.process.pid), datetime.now().astimezone()
        process.cpu_percent()
        sleep(MEASURED_SECONDS)
        cpu, memory = process.cpu_percent() / 100, process.memory_info().rss / 1e6
        sleep(0.3)
        run.stop()
        until, names = since + timedelta(seconds=MEASURED_SECONDS), {Camera(server.url(p)).label: p for p in paths}
        records = [record for record in run.records if since <= datetime.fromisoformat(record["utc"]) < until]
    finally:
        run.discard()
    return cpu, memory, Counter(names[record["source"].split()[0]] for record in records)


def cpu_row(server: Server, idle: list[str], scene: Path) -> tuple[str, str, str, str]:
    bare, dozing = decoding_cpu(scene), watched(server, idle[:CAMERAS_FOR_CPU])[0] / CAMERAS_FOR_CPU
    figure = f"{bare / dozing:.1f} ({bare:.1%} and {dozing:.2%} of a core)"
    return "CPU of bare decoding over that of an idle camera", figure, "4", "8"


def cameras_row(server: Server, idle: list[str], busy: Path, counts: list[int]) -> tuple[str, str, str, str]:
    """A count fits if the busy camera loses under 1% of its frames, and the idle ones under 5% of their keyframes."""
    with av.open(busy) as container:
        fps = float(container.streams.video[0].average_rate)
    server.publish(busy, "open-busy")
    rows, most = [], 0
    for count in counts:
        cpu, memory, results = watched(server, ["open-busy", *(idle[n % len(idle)] for n in range(count - 1))])
        dropped = max(0.0, 1 - results.pop("open-busy", 0) / (fps * MEASURED_SECONDS))
        looks = results.total() / ((count - 1) * MEASURED_SECONDS / KEYFRAME_SECONDS)
        most = count if dropped < 0.01 and looks > 0.95 else most
        rows.append((count, f"{dropped:.1%}", f"{looks:.2f}", f"{cpu:.0%}", f"{memory:.0f} MB"))
    print_table("Cameras | The busy one dropped | Results for each idle keyframe | CPU, of one core | Memory", rows)
    return f"Idle 1080p cameras, one of them busy (of {counts} tried)", str(most), "24", "40"


def visit_rows(folder: Path, background: Image.Image) -> list[tuple[str, str, str, str]]:
    """Each visit has a clip of its own, so that it meets a camera that is asleep. The clips play side by side."""
    starts, rates = {}, {"constant": BIT_RATE * VISIT_FPS // FPS, "variable": None}
    for kind, rate in rates.items():
        for number, (phase, size) in enumerate(VISITS):
            start, path = KEYFRAME_SECONDS + phase, folder / f"{kind}-{number}.mp4"
            visit = (start, start + 3, size / PORTRAIT_FACE_PIXELS)
            write_scene(path, 8.1, [visit], background, VISIT_FPS, VISIT_FPS * KEYFRAME_SECONDS, rate)
            starts[str(path)] = start
    cameras = [Camera(path, doze=True) for path in starts]
    with pyfacescan.watch(*cameras, detector=pyfacescan.Detector(min_face=MIN_FACE)) as results:
        found = {event.source: event for event in results.events() if event.kind == "end"}
    rows = []
    for kind in rates:
        lengths = [event.duration or 0 for path, event in found.items() if Path(path).name.startswith(kind)]
        figure = f"{len(lengths)} of {len(VISITS)}, the shortest as {min(lengths, default=0):.1f} s"
        rows.append((f"Visits of 3 s found at a {kind} bit rate", figure, "all", "all"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("busy", type=Path)
    parser.add_argument("empty", type=Path)
    parser.add_argument("--only", choices=["cpu", "cameras", "visits"])
    parser.add_argument("--counts", type=int, nargs="+", default=[24, 40])
    args, rows = parser.parse_args(), []
    with av.open(args.empty) as container:
        background = next(container.decode(video=0)).to_image().resize((1920, 1080), Image.Resampling.LANCZOS)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if args.only != "visits":
            gop = FPS * KEYFRAME_SECONDS
            scene = write_scene(
                folder / "idle.mp4", LOOP_SECONDS, (), background, FPS, gop, BIT_RATE, preset="veryfast"
            )
            server, idle = Server(folder).start(), [f"open-{phase}" for phase in range(PHASES)]
            try:
                for path in idle[: CAMERAS_FOR_CPU if args.only == "cpu" else None]:
                    server.publish(scene, path)
                    sleep(KEYFRAME_SECONDS / PHASES)
                rows += [cpu_row(server, idle, scene)] if args.only != "cameras" else []
                rows += [cameras_row(server, idle, args.busy.resolve(), args.counts)] if args.only != "cpu" else []
            finally:
                server.kill()
        if args.only in (None, "visits"):
            rows += visit_rows(folder, background)
    print_table("Figure | Measured | Floor | Target", rows)


if __name__ == "__main__":
    main()

"""The pipeline against decoding alone, and with many cameras.

    python -m benchmarks.speed.pipeline CLIP [--only file|cameras|latency|reconnections] [--counts 8 10]

CLIP is a 1080p video at 25 fps, which is looped. mediamtx must be on PATH; it runs on loopback, on the same cores.
"""

import argparse
import logging
import subprocess
import tempfile
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import quantiles
from time import perf_counter, sleep

import av
import psutil

import pyfacescan
from benchmarks.tables import print_table
from pyfacescan.sources import reader
from tests.rig.command import Command
from tests.rig.media import loop, write_clip
from tests.rig.rtsp import Server
from tests.rig.waiting import wait_until

MIN_FACE = 40
LONG_FILE_FRAMES = 3000
CAMERA_SECONDS = 8
LATENCY_FRAMES = 500
RECONNECTIONS = 200
PARTS = ("file", "cameras", "latency", "reconnections")

Row = tuple[str, str, str, str]


def file_rates(video: Path) -> tuple[float, float]:
    """Frames a second of decoding alone, and of the whole command with its start-up. The better of two turns each."""
    decoding, command = [], []
    for _ in range(2):
        began = perf_counter()
        with av.open(video) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            frames = sum(1 for _ in container.decode(video=0))
        decoding.append(frames / (perf_counter() - began))
        log, began = video.with_suffix(".jsonl"), perf_counter()
        run = Command(video.parent, "detect", video, "--min-face", MIN_FACE, "--jsonl", log, "--overwrite")
        if run.process.wait():
            raise subprocess.SubprocessError(run.stderr)
        command.append(frames / (perf_counter() - began))
        assert len(log.read_text().splitlines()) == frames
    return max(decoding), max(command)


def cameras(server: Server, count: int, fps: float) -> tuple[float, float, float]:
    """The share of the frames sent that got no result, memory in MB, and CPU in percent of a core."""
    run = Command(
        server.folder, "watch", *[server.url()] * count, "--min-face", MIN_FACE, "--no-window", "--jsonl", "-"
    )
    try:
        run.until(lambda: len({record["source"] for record in run.records}) == count)
        sleep(1)  # the first frames get a full search, and come late
        process, since = psutil.Process(run.process.pid), datetime.now().astimezone()
        process.cpu_percent()
        sleep(CAMERA_SECONDS + 0.1)
        cpu, memory = process.cpu_percent(), process.memory_info().rss / 1e6
        run.stop()
        until = since + timedelta(seconds=CAMERA_SECONDS)
        results = sum(since <= datetime.fromisoformat(record["utc"]) < until for record in run.records)
    finally:
        run.discard()
    # Counted against the clock, so that frames which are late, or which the server gave up on, count as dropped too.
    return max(0.0, 1 - results / (count * fps * CAMERA_SECONDS)), memory, cpu


def latency_ms(server: Server) -> float:
    with pyfacescan.watch(server.url(), detector=pyfacescan.Detector(min_face=MIN_FACE)) as results:
        delays = [perf_counter() - result.decoded.decoded_at for result in islice(results, LATENCY_FRAMES)]
    return quantiles(delays, n=100)[-1] * 1e3


def reconnections(server: Server, keyframes: Path) -> list[str]:
    """Memory, threads and descriptors after 20 reconnections and after 200 more. Each time the server hangs up."""
    reader.RETRY_SECONDS = 0.02  # the usual second would make this take minutes
    logging.getLogger("pyfacescan").setLevel(logging.ERROR)
    process, readings = psutil.Process(), []
    with pyfacescan.watch(server.url("open-again"), detector=pyfacescan.Detector(min_face=MIN_FACE)) as results:
        (status,) = results.statuses
        for number in range(1, 21 + RECONNECTIONS):
            publisher, before = server.publish(keyframes, "open-again"), status.frames
            next(result for result in results if result.frame >= before)
            if number in (20, 20 + RECONNECTIONS):
                readings.append((round(process.memory_info().rss / 1e6), process.num_threads(), process.num_fds()))
            publisher.stop()
            wait_until(lambda: status.state == "retrying")
    return [f"{before} to {after}" for before, after in zip(*readings, strict=True)]


def file_rows(clip: Path, folder: Path) -> list[Row]:
    decoding, command = file_rates(loop(clip, folder / "long.mp4", LONG_FILE_FRAMES))
    figure = f"{command / decoding:.2f} ({command:.0f} of {decoding:.0f} fps)"
    return [("`detect --jsonl` as a share of decoding alone", figure, "0.85", "0.9")]


def camera_rows(server: Server, fps: float, counts: list[int]) -> list[Row]:
    loads = {count: cameras(server, count, fps) for count in sorted({1, *counts})}
    print_table(
        "Cameras | Dropped | Memory | CPU, of one core",
        (
            [count, f"{dropped:.2%}", f"{memory:.0f} MB", f"{cpu:.0f}%"]
            for count, (dropped, memory, cpu) in loads.items()
        ),
    )
    most = max((count for count, (dropped, _, _) in loads.items() if dropped < 0.01), default=0)
    added = (loads[counts[0]][1] - loads[1][1]) / max(1, counts[0] - 1)
    return [
        (f"Busy cameras at {fps:g} fps with under 1% dropped (of {counts} tried)", str(most), "8", "10"),
        ("Memory for each added camera", f"{added:.0f} MB", "100 MB", "50 MB"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--counts", type=int, nargs="+", default=[8, 10, 12])
    args = parser.parse_args()
    clip, parts = args.clip.resolve(), [args.only] if args.only else PARTS
    with av.open(clip) as container:
        fps = float(container.streams.video[0].average_rate)
        picture = next(container.decode(video=0)).to_image()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = file_rows(clip, folder) if "file" in parts else []
        server = Server(folder).start()
        try:
            publisher = server.publish(clip)
            if "cameras" in parts:
                rows += camera_rows(server, fps, args.counts)
            if "latency" in parts:
                rows.append(
                    ("From decoded frame to result, 99th percentile", f"{latency_ms(server):.1f} ms", "15 ms", "5 ms")
                )
            publisher.stop()
            if "reconnections" in parts:
                # Nothing but keyframes, so that each new connection gives a picture at once.
                keyframes = write_clip(folder / "keyframes.mp4", picture, fps=50, gop=1, options={"crf": "40"})
                figure = "; ".join(reconnections(server, keyframes))
                rows.append((f"Over {RECONNECTIONS} reconnections: MB; threads; descriptors", figure, "flat", "flat"))
        finally:
            server.kill()
    print_table("Figure | Measured | Floor | Target", rows)


if __name__ == "__main__":
    main()

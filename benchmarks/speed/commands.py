"""Start-up, a folder of JPEGs, and what each output adds to `watch`. It takes about a minute and a half.

    python -m benchmarks.speed.commands CLIP

CLIP is looped to 500 frames or more, and the JPEGs are frames of it. The window is timed if Xvfb is on PATH.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import av
import psutil
from PIL import Image

from tests.rig.command import Command
from tests.rig.media import loop
from tests.rig.screen import virtual_display
from tests.rig.web import served

JPEGS, DISTINCT_JPEGS, JPEG_SIZE = 1000, 50, (1280, 720)
CLIP_FRAMES, WATCH_SECONDS = 500, 4
VIEWER_FPS = 15


def seconds_of(folder: Path, *arguments: object, first_line: bool = False) -> float:
    began = perf_counter()
    run = Command(folder, *arguments, stdout=subprocess.PIPE)
    (run.process.stdout.readline if first_line else run.process.stdout.read)()
    seconds = perf_counter() - began
    assert first_line or run.wait().status == 0, run.stderr
    run.discard()
    return seconds


def write_jpegs(clip: Path, folder: Path) -> list[Path]:
    folder.mkdir()
    with av.open(clip) as container:
        frames = islice(container.decode(video=0), DISTINCT_JPEGS)
        pictures = [frame.to_image(width=JPEG_SIZE[0], height=JPEG_SIZE[1]) for frame in frames]
    for number in range(JPEGS):
        pictures[number % len(pictures)].save(folder / f"{number:04}.jpg", quality=90)
    return sorted(folder.iterdir())


def watching(
    folder: Path,
    clip: Path,
    *arguments: object,
    env: dict[str, str] | None = None,
    view: Callable[[Command], None] | None = None,
) -> str:
    """The CPU that `watch` uses in its steady state, its window's process included, and how soon it obeys Ctrl-C."""
    run = Command(folder, "watch", clip, "--jsonl", "-", *arguments, env=env)
    try:
        run.until_more_records(25)
        processes = [parent := psutil.Process(run.process.pid), *parent.children()]
        for process in processes:
            process.cpu_percent()
        began = perf_counter()
        while perf_counter() - began < WATCH_SECONDS:
            due = perf_counter() + 1 / VIEWER_FPS
            if view:
                view(run)
            sleep(max(0, due - perf_counter()))
        cpu, began = sum(process.cpu_percent() for process in processes), perf_counter()
        run.stop()
        ending, records = perf_counter() - began, run.records
        return f"{cpu:.0f}% of a core, {records[-1]['frame'] + 1 - len(records)} dropped, ends in {ending:.2f} s"
    finally:
        run.discard()


def fetch_picture(clip: Path, run: Command) -> None:
    assert served(run).get("api/picture", source=clip).status == 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    clip = parser.parse_args().clip.resolve()

    def show(label: str, figure: str) -> None:
        print(f"| {label} | {figure} |", flush=True)

    print("| | Measured |\n| --- | --- |")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clip = loop(clip, folder / "clip.mp4", CLIP_FRAMES)
        show("`--help`", f"{median(seconds_of(folder, '--help') for _ in range(7)):.2f} s")
        first = median(seconds_of(folder, "detect", clip, "--jsonl", "-", first_line=True) for _ in range(7))
        show("The first result from a file", f"{first:.2f} s")

        paths, began = write_jpegs(clip, folder / "jpegs"), perf_counter()
        for path in paths:
            Image.open(path).load()
        show(
            "{:,} JPEGs of {}x{}: Pillow decoding alone, one thread".format(JPEGS, *JPEG_SIZE),
            f"{perf_counter() - began:.1f} s",
        )
        show("The same: `detect --jsonl`", f"{seconds_of(folder, 'detect', 'jpegs', '--jsonl', '-'):.1f} s")
        show("The same: `detect --output`", f"{seconds_of(folder, 'detect', 'jpegs', '--output', 'out'):.1f} s")
        show("The clip: `detect --jsonl`", f"{seconds_of(folder, 'detect', clip, '--jsonl', '-'):.1f} s")
        show("The clip: `detect --output`", f"{seconds_of(folder, 'detect', clip, '--output', 'out.mp4'):.1f} s")

        show("`watch`", watching(folder, clip))
        show("`watch --output`", watching(folder, clip, "--output", "live.mp4"))
        show("`watch --serve`, no viewer", watching(folder, clip, "--serve", 0))
        show("`watch --serve`, one viewer", watching(folder, clip, "--serve", 0, view=partial(fetch_picture, clip)))
        if shutil.which("Xvfb"):
            show(
                "`watch` with the window",
                watching(folder, clip, env={"DISPLAY": stack.enter_context(virtual_display())}),
            )


if __name__ == "__main__":
    main()

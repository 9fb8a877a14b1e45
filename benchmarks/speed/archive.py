"""What `detect` does with an archive: sampling, the table's cost, memory, Ray, and how well crops are aligned.

    python -m benchmarks.speed.archive CLIP STILLS.jsonl EYES.jsonl [--scale 0.05] [--only sampling table ...]

CLIP is 1080p, STILLS are photographs, and EYES has "eyes" for each face, as CMU+MIT's labels do. At --scale 1 the sizes
are those that the manual names, and it takes about ten minutes. `ray` needs that extra, and starts a local cluster.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple

import av
import numpy as np
import psutil
from PIL import Image

from benchmarks.tables import print_table
from pyfacescan import Detector
from pyfacescan.assessment.survey import read_set
from pyfacescan.cores import usable_cores
from pyfacescan.crops import TEMPLATE, TEMPLATE_SIZE, placements
from pyfacescan.evaluation import match
from pyfacescan.media.stills import read_image
from tests.rig.command import EXECUTABLE
from tests.rig.media import loop

FPS = 25
Rows = Iterator[tuple[str, str]]


class Run(NamedTuple):
    seconds: float
    working_seconds: float
    """From the first line of --jsonl - to the last."""
    cpu_seconds: float


def detect(folder: Path, *arguments: object) -> Run:
    began, command = perf_counter(), [str(EXECUTABLE), "detect", *map(str, arguments), "--overwrite"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        moments = [perf_counter() for _ in process.stdout] or [began]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Run(perf_counter() - began, moments[-1] - moments[0], usage.ru_utime + usage.ru_stime)


def peak_megabytes(folder: Path, *arguments: str) -> float:
    """By looking often, since the peak that the system reports of a child starts at its parent's."""
    process, peak = psutil.Popen([EXECUTABLE, "detect", *arguments], cwd=folder, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        sleep(0.02)
    if process.returncode:
        raise SystemExit(f"failed: {arguments}")
    return peak / 1e6


def linked(folder: Path, originals: list[Path], count: int) -> Path:
    for number, original in enumerate(islice(cycle(originals), count)):
        (path := folder / f"{number // 1000:03}" / f"IMG_{number:06}{original.suffix}").parent.mkdir(0o777, True, True)
        path.symlink_to(original.resolve())
    return folder


def sampling(folder: Path, args: argparse.Namespace) -> Rows:
    with av.open(args.clip) as source, av.open(folder / "part.mp4", "w") as output:
        options = {"preset": "veryfast", "x264-params": f"keyint={FPS}:scenecut=0"}
        video = output.add_stream("libx264", FPS, options, width=1920, height=1080)
        for number, frame in enumerate(islice(source.decode(video=0), 4 * FPS)):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, FPS), av.video.frame.PictureType.NONE
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    seconds = 4 * max(1, round(75 * args.scale))
    clip = loop(folder / "part.mp4", folder / "keyed.mp4", seconds * FPS)
    whole, sampled = (detect(folder, clip, "--jsonl", "-", *more) for more in ([], ["--every", 1]))
    yield (
        f"`--every 1` against every frame, {seconds} s of 1080p",
        f"{whole.seconds / sampled.seconds:.1f} times as fast",
    )
    for name, run in (("every frame", whole), ("`--every 1`", sampled)):
        cost = run.cpu_seconds / seconds
        yield f"1,000 hours on 100 cores, {name}: {cost:.3f} s of CPU for a second of video", f"{10 * cost:.2f} hours"


def table(folder: Path, args: argparse.Namespace) -> Rows:
    count = round(10_000 * args.scale)
    photos = linked(folder / "photos", [label.image for label in read_set(args.stills)], count)
    outputs = [("--jsonl", "a.jsonl"), ("--table", "a.csv"), ("--table", "a.parquet")]
    rounds = [[detect(folder, photos, *output).seconds for output in outputs] for _ in range(2)]
    lines, *tables = np.min(rounds, axis=0)
    yield f"`--jsonl` on {count:,} photographs", f"{count / lines:,.0f} a second"
    for (_, name), seconds in zip(outputs[1:], tables, strict=True):
        yield f"`--table {name}` against that", f"{seconds / lines:.2f} of the time"


def memory(folder: Path, args: argparse.Namespace) -> Rows:
    label = next(label for label in read_set(args.eyes) if len(label.faces) == 1)
    left, top, right, bottom = label.faces[0]
    margin = (right - left) / 3
    with Image.open(label.image) as image:
        face = image.crop((left - margin, top - margin, right + margin, bottom + margin))
    face.convert("RGB").resize((64, 64)).save(folder / "small.jpg")
    counts, peaks = [round(count * args.scale) for count in (10_000, 100_000)], []
    for count in counts:
        # Files of their own, since links to one would be remembered as one.
        for number in range(count):
            (path := folder / f"{count}/{number // 1000:03}/IMG_{number:06}.jpg").parent.mkdir(0o777, True, True)
            path.write_bytes((folder / "small.jpg").read_bytes())
        peaks.append(peak_megabytes(folder, str(count), "--table", f"{count}.csv", "--resume"))
    yield (
        "Peak memory with {:,} files against {:,}".format(*counts[::-1]),
        "{:.0f} MB against {:.0f}".format(*peaks[::-1]),
    )


def ray(folder: Path, args: argparse.Namespace) -> Rows:
    if find_spec("ray"):
        count = round(20_000 * usable_cores() * args.scale)
        photos = linked(folder / "many", [label.image for label in read_set(args.stills)], count)
        plain, shared = (detect(folder, photos, "--jsonl", "-", *more) for more in ([], ["--ray", "local"]))
        rate = plain.working_seconds / shared.working_seconds
        yield f"`--ray local` against the plain run of {plain.seconds:.0f} s, start-up aside", f"{rate:.2f} of its rate"
        yield "Its start-up and shutdown", f"{shared.seconds - shared.working_seconds:.0f} s"


def eyes(_: Path, args: argparse.Namespace) -> Rows:
    detector, distances = Detector(), []
    for label in read_set(args.eyes):
        faces = detector.detect(read_image(label.image))
        owners = match(label, faces.xyxy, faces.scores, 24).faces
        for (origin, step), owner in zip(
            placements(faces.xyxy, faces.landmarks, TEMPLATE_SIZE, True), owners, strict=True
        ):
            if owner >= 0:
                in_crop = (np.reshape(label.fields["eyes"][owner], (2, 2)) @ (1, 1j) - origin) / step
                distances += abs(in_crop - (TEMPLATE[:2] + 0.5) @ (1, 1j)).tolist()
    yield (
        f"{len(distances)} labelled eyes in aligned crops, median distance from the template",
        f"{np.median(distances):.1f} px of 112",
    )


def main() -> None:
    parts = {part.__name__: part for part in (sampling, table, memory, ray, eyes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("clip", "stills", "eyes"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table("Figure | Measured", (row for name in args.only for row in parts[name](Path(folder), args)))


if __name__ == "__main__":
    main()

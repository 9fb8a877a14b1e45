"""The whole `blur` command against deface, each at its defaults and on the same cores.

    python -m benchmarks.speed.blur CLIP DEFACE

DEFACE is that tool's executable, from `pip install deface onnx onnxruntime` in an environment of its own. CLIP is
looped to `--frames` or more, without its sound. Run it under `taskset` to choose the cores.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

import av

from benchmarks.tables import print_table
from tests.rig.command import EXECUTABLE
from tests.rig.media import loop


def seconds_of(*command: object) -> tuple[float, float]:
    """By the clock, and of CPU."""
    began, before = perf_counter(), os.times()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = os.times()
    return (
        perf_counter() - began,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def frames_in(path: Path) -> int:
    with av.open(path) as container:
        return container.streams.video[0].frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("deface", type=Path)
    parser.add_argument("--frames", type=int, default=200)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clip, ours, theirs = (Path(folder, name) for name in ("looped.mp4", "ours.mp4", "theirs.mp4"))
        loop(args.clip, clip, args.frames)
        runs = {
            "pyfacescan blur": (ours, *seconds_of(EXECUTABLE, "blur", clip, "--output", ours)),
            "deface": (theirs, *seconds_of(args.deface, clip, "--backend", "onnxrt", "--output", theirs)),
        }
        rows = (
            [
                name,
                frames_in(path),
                f"{wall:.1f}",
                f"{cpu:.1f}",
                f"{runs['deface'][1] / wall:.1f}",
                f"{path.stat().st_size / 1e6:.1f}",
            ]
            for name, (path, wall, cpu) in runs.items()
        )
        print_table("Command | Frames written | Seconds | CPU seconds | Times as fast | MB", rows)


if __name__ == "__main__":
    main()

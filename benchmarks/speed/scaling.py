"""Time and memory against pixels up to 8K, and two threads against one. Memory is read from /proc, so it needs Linux.

    python -m benchmarks.speed.scaling PHOTOS.jsonl [--largest SIZE]

The frames of each size are cut from one BGR mosaic of the largest, so that all sizes see nearly the same pixels.
"""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.speed.mosaics import SIZES, Picture, mosaic, photographs
from benchmarks.speed.timing import mean_ms
from benchmarks.tables import print_table
from pyfacescan import Detector


def extra_megabytes(frame: Picture) -> float:
    """How far one call raises the peak memory of a new process."""

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    detector = Detector(threads=1)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak()
    detector.detect(frame)
    return peak() - before


def row(whole: Picture, size: str) -> list[str]:
    width, height = SIZES[size]
    frames = [
        whole[top : top + height, left : left + width].copy()
        for top in range(0, whole.shape[0] - height + 1, height)
        for left in range(0, whole.shape[1] - width + 1, width)
    ]
    detectors = [Detector(threads=threads) for threads in (1, 2)]
    rounds = [[mean_ms(detector.detect, frames, 2) for detector in detectors] for _ in range(3)]
    one, two = map(min, zip(*rounds, strict=True))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        memory = pool.submit(extra_megabytes, frames[0]).result()
    megapixels = width * height / 1e6
    figures = one, one / megapixels, memory, memory / megapixels, two
    return [size, *(f"{figure:.2f}" for figure in figures), f"{one / two:.2f}x"]


def main() -> None:
    sizes = list(SIZES)[1:]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--largest", choices=sizes, default="8K")
    args = parser.parse_args()
    whole = mosaic(photographs(args.photos), args.largest)
    print_table(
        "Size | ms | ms per megapixel | Extra MB | MB per megapixel | ms on two threads | Two against one",
        (row(whole, size) for size in sizes[: sizes.index(args.largest) + 1]),
    )


if __name__ == "__main__":
    main()

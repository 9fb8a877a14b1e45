"""`detect` on small and large arrays in each memory layout: milliseconds on one thread, and against a grey array.

python -m benchmarks.speed.layouts PHOTOS.jsonl [--sizes SIZE...]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.speed.mosaics import SIZES, Picture, mosaic, photographs
from benchmarks.speed.timing import mean_ms
from benchmarks.tables import print_table
from pyfacescan import Detector

PIXELS_PER_SIZE, MOST_FRAMES = 6_000_000, 60


def grey(bgr: Picture) -> Picture:
    return np.asarray(Image.fromarray(bgr[..., ::-1]).convert("L"))


LAYOUTS: dict[str, Callable[[Picture], Picture | av.VideoFrame]] = {
    "Grey": grey,
    "BGR": lambda bgr: bgr,
    "BGRA": lambda bgr: np.dstack([bgr, bgr[..., 0]]),
    "BGR, a crop of a wider array": lambda bgr: np.pad(bgr, ((0, 0), (5, 5), (0, 0)))[:, 5:-5],
    "RGB, viewed as BGR": lambda bgr: bgr[..., ::-1].copy()[..., ::-1],
    "BGR, a mirrored view": lambda bgr: bgr[:, ::-1].copy()[:, ::-1],
    "BGR, bottom row first": lambda bgr: bgr[::-1].copy()[::-1],
    "BGR, a turned view": lambda bgr: np.rot90(np.rot90(bgr, -1).copy()),
    "BGR, in planes": lambda bgr: bgr.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "BGR, Fortran order": np.asfortranarray,
    "Grey, Fortran order": lambda bgr: np.asfortranarray(grey(bgr)),
    "Grey, one channel of three": lambda bgr: np.dstack([grey(bgr)] * 3)[..., 1],
    "Frame, yuv420p": lambda bgr: av.VideoFrame.from_ndarray(bgr, "bgr24").reformat(format="yuv420p"),
    "Frame, yuv420p10le": lambda bgr: av.VideoFrame.from_ndarray(bgr, "bgr24").reformat(format="yuv420p10le"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["64 px", "VGA", "8K"])
    args = parser.parse_args()
    photos, detect = photographs(args.photos), Detector(threads=1).detect
    columns = []
    for size in args.sizes:
        count = int(np.clip(PIXELS_PER_SIZE // np.prod(SIZES[size]), 1, MOST_FRAMES))
        frames = [mosaic(photos, size) for _ in range(count)]
        times = [mean_ms(detect, [lay_out(frame) for frame in frames]) for lay_out in LAYOUTS.values()]
        columns.append([f"{ms:.3g} ({ms / times[0]:.2f}x)" for ms in times])
    print_table(" | ".join(["Layout", *args.sizes]), zip(LAYOUTS, *columns, strict=True))


if __name__ == "__main__":
    main()

"""Whether any picture is slow: hard 1080p frames against ordinary ones, on one thread.

    python -m benchmarks.speed.slow_frames PHOTOS.jsonl PORTRAITS.jsonl BACKGROUNDS.jsonl [--frames N]

Ordinary frames are paved with PHOTOS, crowds with PORTRAITS at half size, and foliage with the green BACKGROUNDS.
"""

import argparse
import string
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.foliage import leafy
from benchmarks.speed.mosaics import SIZES, Picture, mosaic, photographs
from benchmarks.speed.timing import timed
from benchmarks.tables import print_table
from pyfacescan import Detector
from pyfacescan.assessment.survey import picture_of
from pyfacescan.training.data.corpus import Corpus

WIDTH, HEIGHT = SIZES["1080p"]


def noise(rng: np.random.Generator, grain: int) -> Picture:
    grains = Image.fromarray(rng.integers(0, 256, (HEIGHT // grain, WIDTH // grain), np.uint8))
    return np.asarray(grains.resize((WIDTH, HEIGHT)).convert("RGB"))


def text(rng: np.random.Generator, size: int) -> Picture:
    page = Image.new("RGB", (WIDTH, HEIGHT), "white")
    letters = rng.choice(list(string.ascii_letters + string.digits + " " * 10), (HEIGHT // size, 2 * WIDTH // size))
    ImageDraw.Draw(page).text((0, 0), "\n".join(map("".join, letters)), "black", ImageFont.load_default(size))
    return np.asarray(page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("photos", "portraits", "backgrounds"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--frames", type=int, default=6, help="of each kind")
    args = parser.parse_args()
    rng, detector = np.random.default_rng(0), Detector(threads=1)
    photos, portraits = photographs(args.photos), (each[::2, ::2] for each in photographs(args.portraits))
    leaves = cycle(map(picture_of, leafy(Corpus.read(args.backgrounds).validation[args.backgrounds.stem])))
    kinds: dict[str, Callable[[], Picture]] = {
        "Ordinary": lambda: mosaic(photos, "1080p"),
        "White noise": lambda: noise(rng, 1),
        "Noise with a grain of 5 px": lambda: noise(rng, 5),
        "Foliage": lambda: mosaic(leaves, "1080p"),
        "Text of 16 px": lambda: text(rng, 16),
        "Text of 40 px": lambda: text(rng, 40),
        "A crowd": lambda: mosaic(portraits, "1080p"),
    }
    frames = [make() for _ in range(args.frames) for make in kinds.values()]
    results = np.array([(1e3 * seconds, len(faces)) for seconds, faces in timed(detector.detect, frames, 3)])
    ms, found = results.reshape(args.frames, len(kinds), 2).T
    print_table(
        "1080p frame | Mean ms | Worst ms | Worst against the ordinary mean | Faces reported",
        (
            [
                kind,
                f"{each.mean():.1f}",
                f"{each.max():.1f}",
                f"{each.max() / ms[0].mean():.1f}x",
                f"{faces.mean():.1f}",
            ]
            for kind, each, faces in zip(kinds, ms, found, strict=True)
        ),
    )


if __name__ == "__main__":
    main()

"""`detect` on each instruction set that this processor has, and what `any_orientation` and small faces cost.

python -m benchmarks.speed.targets PHOTOS.jsonl [--count N] [--model NAME]
"""

import argparse
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.speed.mosaics import Picture, photographs
from benchmarks.speed.timing import mean_ms
from benchmarks.tables import print_table
from pyfacescan import Detector, _core


def on_target(target: str, detector: Detector, picture: Picture) -> None:
    _core.use_simd_target(target)
    detector.detect(picture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--model", default="default")
    args = parser.parse_args()
    pictures, detector = list(islice(photographs(args.photos), args.count)), Detector(args.model, threads=1)
    best = _core.simd_targets()[0]
    runs = {f"`{target}`": partial(on_target, target, detector) for target in _core.simd_targets()}
    for setting, value in (("any_orientation", True), ("min_face", 8)):
        runs[f"`{best}`, `{setting}={value}`"] = partial(on_target, best, detector.replace(**{setting: value}))
    times = {name: mean_ms(run, pictures) for name, run in runs.items()}
    rows = ([name, f"{ms:.2f}", f"{ms / times[f'`{best}`']:.2f}"] for name, ms in times.items())
    print_table(f"One thread | ms an image | Against `{best}`", rows)


if __name__ == "__main__":
    main()

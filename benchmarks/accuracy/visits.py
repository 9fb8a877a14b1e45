"""How often a visit is counted once, in made-up scenes whose truth is known, and the visits in real clips.

python -m benchmarks.accuracy.visits [--scenes N] [--enlarge WxH] [CLIP ...]
"""

import argparse
from pathlib import Path

from benchmarks.tables import print_table
from pyfacescan import Detector
from pyfacescan.sources.files import FileSource
from tests.rig.callers import counts_in_made_up_scene, enlarged, events_of


def visits_in(clip: Path, size: tuple[int, ...], detector: Detector) -> int:
    frames = FileSource(clip).frames()
    return sum(event.kind == "end" for event in events_of(enlarged(frames, size) if size else frames, detector))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", nargs="*", type=Path)
    parser.add_argument("--scenes", type=int, default=100, help="each has two visits")
    parser.add_argument("--enlarge", type=lambda text: tuple(map(int, text.split("x"))), default=(), metavar="WxH")
    args, detector = parser.parse_args(), Detector()
    if scenes := [counts_in_made_up_scene(seed, detector) for seed in range(args.scenes)]:
        counts = [count for people, _ in scenes for count in people]
        row = (len(counts), f"{counts.count(1) / len(counts):.1%}", counts.count(0), sum(count > 1 for count in counts))
        print_table("Made-up visits | Counted once | Missed | Split | Of nobody", [(*row, sum(n for _, n in scenes))])
    if args.clips:
        print_table("Clip | Visits", ((clip.name, visits_in(clip, args.enlarge, detector)) for clip in args.clips))


if __name__ == "__main__":
    main()

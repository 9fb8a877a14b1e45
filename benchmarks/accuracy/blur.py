"""How many labelled faces `blur` hides, and how much else.

    python -m benchmarks.accuracy.blur --stills LABELS.jsonl --clips FOLDER --weights FOLDER

A face of 24 px and up is hidden when every pixel in the middle half of its box is masked. A masked pixel is away from
any face when it lies outside every labelled box and ignored region, each grown to twice its width and height, which is
about a head with its hair. A clip has a .jsonl of its name beside it, with a line of "faces" and "ignore" a frame.
CenterFace, the detector in deface, is scored with that tool's masks: ellipses of 1.6 times its boxes' sides.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.tables import print_table
from pyfacescan import Detector, Faces
from pyfacescan.evaluation.labels import Label, read_labels
from pyfacescan.masking.heads import Size
from pyfacescan.masking.levels import MIN_FACE, THRESHOLD, wary_detector
from pyfacescan.masking.masks import Schedule
from pyfacescan.masking.painting import Cover, Plane, paint
from pyfacescan.masking.search import search_photograph, search_video
from pyfacescan.media.stills import read_image
from pyfacescan.sources.files import VIDEO_SUFFIXES, FileSource

SMALLEST_COUNTED, NEAR_A_FACE, DEFACE_SCALE = 24, 2.0, 1.6


@dataclass
class Tally:
    faces: int = 0
    hidden: int = 0
    pictures: int = 0
    leaking: int = 0
    away: float = 0.0

    def add(self, label: Label, size: Size, cover: Cover) -> None:
        masked = np.zeros(size[::-1], np.uint8)
        paint([Plane(masked, 1)], size, cover, "solid")
        counted = [box for box in label.faces if np.prod(box[2:] - box[:2]) >= SMALLEST_COUNTED**2]
        hidden = sum(bool(masked[within(box, 0.5)].all()) for box in counted)
        for box in (*label.faces, *label.ignore):
            masked[within(box, NEAR_A_FACE)] = 0
        self.faces, self.hidden = self.faces + len(counted), self.hidden + hidden
        self.pictures, self.leaking = self.pictures + 1, self.leaking + (hidden < len(counted))
        self.away += np.count_nonzero(masked) / masked.size

    def row(self) -> list[str]:
        share = f"{self.hidden / self.faces:.4f} ({self.hidden:,} of {self.faces:,})" if self.faces else "no faces"
        return [share, f"{self.leaking:,} of {self.pictures:,}", f"{self.away / self.pictures:.2%}"]


def within(box: NDArray[np.float64], scale: float) -> tuple[slice, slice]:
    centre, reach = (box[:2] + box[2:]) / 2, scale * (box[2:] - box[:2]) / 2
    (left, top), (right, bottom) = np.maximum([centre - reach, centre + reach], 0).round().astype(int)
    return slice(top, bottom), slice(left, right)


def our_cover(detector: Detector, image: NDArray[np.uint8]) -> Cover:
    size = image.shape[1], image.shape[0]
    return Schedule(search_photograph(image, size, detector)).cover(size)


def deface_cover(faces: Faces) -> Cover:
    centres, sides = (faces.xyxy[:, :2] + faces.xyxy[:, 2:]) / 2, faces.xywh[:, 2:] * DEFACE_SCALE
    return Cover(np.column_stack([centres, sides, np.zeros(len(faces))]))


def still_rows(labels: Iterable[Label], detectors: list[Detector], weights: Path | None) -> Iterator[list[str]]:
    covers = {f"blur, threshold {each.threshold:g}": partial(our_cover, each) for each in detectors}
    if weights:
        from benchmarks import peers

        find = peers.centerface(weights)
        covers["CenterFace"] = partial(lambda image: deface_cover(find(image)))
    tallies = {name: Tally() for name in covers}
    for label in labels:
        image = read_image(label.image)
        image = np.ascontiguousarray(image) if image.ndim == 3 else np.dstack([image] * 3)
        for name, cover_of in covers.items():
            tallies[name].add(label, (image.shape[1], image.shape[0]), cover_of(image))
    return ([name, *tally.row()] for name, tally in tallies.items())


def clip_rows(clips: Iterable[Path], detector: Detector) -> Iterator[list[str]]:
    total = Tally()
    for clip in clips:
        shown: list[tuple[float, Size]] = []
        frames = (shown.append((each.time, each.size)) or each for each in FileSource(clip).frames())  # type: ignore[func-returns-value]
        schedule, tally = Schedule(search_video(frames, detector).tracks), Tally()
        for line, (time, size) in zip(clip.with_suffix(".jsonl").read_text().splitlines(), shown, strict=False):
            fields = json.loads(line)
            tally.add(Label.of_boxes(fields["faces"], fields.get("ignore", ())), size, schedule.cover(size, time))
        total = Tally(*(a + b for a, b in zip(vars(total).values(), vars(tally).values(), strict=True)))
        yield [clip.name, *tally.row()]
    yield ["All", *total.row()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stills", type=Path, help="a label file")
    parser.add_argument("--clips", type=Path, nargs="+", default=[], help="clips, or a folder of them")
    parser.add_argument("--weights", type=Path, help="the folder with centerface.onnx")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    parser.add_argument("--held-out", action="store_true", help="use only the images that training leaves out")
    parser.add_argument("--model")
    parser.add_argument("--min-face", type=int, default=MIN_FACE)
    parser.add_argument("--thresholds", type=float, nargs="+", default=[THRESHOLD])
    args = parser.parse_args()
    detectors = [wary_detector(args.model, args.min_face, threshold=each) for each in args.thresholds]
    figures = "Faces hidden | Pictures that show a face | Area masked away from any face"
    if args.stills:
        labels = read_labels(args.stills)
        if args.held_out:
            from pyfacescan.training.data.corpus import is_held_out

            labels = [label for label in labels if is_held_out(label)]
        print_table(f"Masks | {figures}", still_rows(labels[:: args.every], detectors, args.weights))
    clips = [path for each in args.clips for path in (sorted(each.iterdir()) if each.is_dir() else [each])]
    for detector in detectors if clips else ():
        rows = clip_rows((clip for clip in clips if clip.suffix in VIDEO_SUFFIXES), detector)
        print_table(f"Clip, at threshold {detector.threshold:g} | {figures}", rows)


if __name__ == "__main__":
    main()

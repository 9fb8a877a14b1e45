"""Faces and false alarms, cut out of their scenes with their surroundings and kept on disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..evaluation import squares_of
from ..evaluation.labels import Floats, Label
from .corpus import is_background, read_grey

CROP_SIDE = 112
LARGEST_SIZE = 40
"""A larger face is shrunk to this. A smaller one keeps its own pixels."""
SMALLEST_SIZE = 16

# Lengths are in the crop's pixels, and positions are from its centre.
FACTS = np.dtype(
    [("is_face", "?"), ("weight", "f4"), ("centre", "f4", 2), ("extent", "f4", 2), ("landmarks", "f4", (5, 2))]
)
Crop = tuple[NDArray[np.uint8], tuple[Any, ...]]


def cut(scene: NDArray[np.uint8], box: Floats, weight: float, landmarks: Floats | None = None) -> Crop:
    """The crop around a box: a face if it comes with landmarks, which may be NaN."""
    centre, extent = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
    side = round(CROP_SIDE * max(np.sqrt(extent.prod()) / LARGEST_SIZE, 1))
    zoom = CROP_SIDE / side
    left, top = corner = np.rint(centre - side / 2).astype(int)
    columns = np.clip(np.arange(left, left + side), 0, scene.shape[1] - 1)
    pixels = scene[:, columns[0] : columns[-1] + 1].take(range(top, top + side), axis=0, mode="clip")
    if pixels.shape[1] != side:
        pixels = pixels.take(columns - columns[0], axis=1)
    if side != CROP_SIDE:
        pixels = np.asarray(Image.fromarray(pixels).resize((CROP_SIDE,) * 2, Image.Resampling.HAMMING, reducing_gap=2))
    middle = corner + side / 2
    points = np.nan if landmarks is None else (landmarks - middle) * zoom
    return pixels, (landmarks is not None, weight, (centre - middle) * zoom, extent * zoom, points)


def cut_faces(label: Label, weight: float) -> Iterator[Crop]:
    sizes = squares_of(label.faces)[:, 2]
    if (sizes >= SMALLEST_SIZE).any():
        scene = read_grey(label)
        for face in np.flatnonzero(sizes >= SMALLEST_SIZE):
            # The smallest faces are blurs, and too many of them teach that any blur is a face.
            yield cut(scene, label.faces[face], weight * min(sizes[face] / 22, 1) ** 3, label.landmarks[face])


def cut_anywhere(label: Label, rng: np.random.Generator) -> Iterator[Crop]:
    """Background at a random place. The tracker asks the last verifier about places that no scan would pass."""
    scene = read_grey(label)
    size, centre = min(18 * 10 ** rng.random(), *scene.shape), rng.uniform(0, scene.shape[::-1])
    if is_background(label, np.array([[*centre, size, size]]))[0]:
        yield cut(scene, np.concatenate([centre - size / 2, centre + size / 2]), 1.0)


def write_crops(path: Path, crops: Iterable[Crop]) -> None:
    """The pixels go beside `path`. The facts go into it, last, so that it exists only for a finished set."""
    facts = []
    with path.with_suffix(".pixels").open("wb") as file:
        for pixels, row in crops:
            file.write(pixels.tobytes())
            facts.append(row)
    np.save(path, np.array(facts, FACTS))


class Crops:
    """Several written sets as one. Reading them `whole` takes gigabytes, and pays when each crop is used many times."""

    def __init__(self, paths: Sequence[Path], whole: bool = True) -> None:
        facts = [np.load(path) for path in paths]
        self.facts: NDArray[Any] = np.concatenate(facts)
        self.sizes = np.sqrt(self.facts["extent"].prod(axis=1))
        files = [path.with_suffix(".pixels") for path, rows in zip(paths, facts, strict=True) if len(rows)]
        sets = [np.fromfile(file, np.uint8) if whole else np.asarray(np.memmap(file, mode="r")) for file in files]
        self._pixels = [crop for pixels in sets for crop in pixels.reshape(-1, CROP_SIDE, CROP_SIDE)]

    def pixels(self, indices: NDArray[np.int64]) -> list[NDArray[np.uint8]]:
        return [self._pixels[index] for index in indices.tolist()]

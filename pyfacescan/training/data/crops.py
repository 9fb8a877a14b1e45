"""Faces and background, cut out of their scenes with their surroundings and kept on disk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...evaluation import squares_of
from ...evaluation.labels import Floats, Label
from .corpus import Scene, is_background, read_colour

CROP_SIDE = 112
CLOSE, WIDE = 40, 19
"""The size that a face is shrunk to, for the verifiers and for the scan. A smaller face keeps its own pixels."""
SMALLEST_SIZE = 13
MOST_BOXES = 32
PIXELS_PER_WIDE_CROP = 130_000

PIXELS = np.dtype([("luma", "u1", (CROP_SIDE, CROP_SIDE)), ("chroma", "u1", (2, CROP_SIDE // 2, CROP_SIDE // 2))])
# Lengths are in the crop's pixels, and positions are from its centre.
FACTS = np.dtype(
    [
        ("certainty", "f4"),  # that it is a face; 0 for background
        ("weight", "f4"),
        ("detail", "f4"),  # from 1 for a sharp, large original towards 0 for a small one
        ("centre", "f4", 2),
        ("extent", "f4", 2),
        ("landmarks", "f4", (5, 2)),
        ("boxes", "f2", (MOST_BOXES, 5)),  # the nearest labels: centre, extent, and certainty or 0 to be ignored
    ]
)
Crop = tuple[bytes, tuple[Any, ...]]


class Cutter:
    """Cuts crops out of one scene."""

    def __init__(self, label: Label, scene: Scene) -> None:
        self.label, self._halvings = label, [scene]
        # A face that the teachers cannot see is a softer target, or any blur would come to count as one.
        self.certainties = 0.6 + 0.4 * np.clip(2 * label.scores, 0, 1)
        corners = np.vstack([label.faces, label.ignore])
        certainties = np.concatenate([self.certainties, np.zeros(len(label.ignore))])
        self._boxes = np.column_stack(
            [(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2], certainties]
        )

    def face(self, index: int, largest: int, weight: float) -> Crop:
        centre, extent, certainty = self._boxes[index, :2], self._boxes[index, 2:4], self.certainties[index]
        # The smallest faces are blurs, and too many of them teach that any blur is a face.
        weight *= min(np.sqrt(extent.prod()) / 22, 1) ** 3 * certainty**2
        return self._cut(centre, extent, largest, weight, certainty, self.label.landmarks[index])

    def background(self, centre: Floats, extent: Floats, largest: int, weight: float) -> Crop:
        return self._cut(centre, extent, largest, weight, 0, np.full((5, 2), np.nan))

    def _cut(
        self, centre: Floats, extent: Floats, largest: int, weight: float, certainty: float, landmarks: Floats
    ) -> Crop:
        size = np.sqrt(extent.prod())
        pixels, middle, zoom = self._pixels(centre, max(size / largest, 1))
        luma, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb))
        planes = (luma, *(_halved(np.asarray(plane, np.uint8)) for plane in (blue, red)))
        around = np.column_stack([(self._boxes[:, :2] - middle) * zoom, self._boxes[:, 2:] * [zoom, zoom, 1]])
        gaps = (np.abs(around[:, :2]) - around[:, 2:4] / 2).max(axis=1)
        near = np.flatnonzero((gaps < CROP_SIDE / 2) & (around[:, 2:4].max(axis=1) > 4))
        near = near[np.argsort(gaps[near])[:MOST_BOXES]]
        boxes = np.zeros((MOST_BOXES, 5))
        boxes[: len(near)] = around[near].clip(-6e4, 6e4)
        detail = min(size / CLOSE, 1) ** 2
        facts = (certainty, weight, detail, (centre - middle) * zoom, extent * zoom, (landmarks - middle) * zoom, boxes)
        return b"".join(plane.tobytes() for plane in planes), facts

    def _pixels(self, centre: Floats, shrink: float) -> tuple[Scene, Floats, float]:
        """The crop, the place of its middle in the scene, and its pixels for each of the scene's."""
        level = max(int(np.log2(shrink / 1.2)), 0)
        while len(self._halvings) <= level:
            self._halvings.append(_halved(self._halvings[-1]))
        side = round(CROP_SIDE * shrink / 2**level)
        middle = np.rint(centre / 2**level - side / 2) + side / 2
        pixels = cv2.getRectSubPix(self._halvings[level], (side, side), tuple(middle - 0.5))
        if side != CROP_SIDE:
            pixels = cv2.resize(pixels, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_AREA)
        return np.asarray(pixels, np.uint8), middle * 2**level, CROP_SIDE / side / 2**level


def _halved(image: Scene) -> Scene:
    height, width = (max(side // 2, 1) for side in image.shape[:2])
    return np.asarray(
        cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA), np.uint8
    )


def cut_scene(label: Label, weight: float, rng: np.random.Generator) -> tuple[list[Crop], list[Crop]]:
    """The close crops and the wide ones: every face, and background at random places."""
    scene = read_colour(label)
    cutter, area = Cutter(label, scene), scene.shape[1::-1]
    faces = np.flatnonzero(squares_of(label.faces)[:, 2] >= SMALLEST_SIZE).tolist()
    close, wide = ([cutter.face(index, largest, weight) for index in faces] for largest in (CLOSE, WIDE))
    # The tracker asks the verifiers about places that no scan would pass.
    centre, extent = rng.uniform(0, area), np.full(2, min(18 * 10 ** rng.random(), *area))
    if rng.random() < 0.3 and is_background(label, np.concatenate([centre, extent])[None])[0]:
        close.append(cutter.background(centre, extent, CLOSE, 1.0))
    for _ in range(int(np.prod(area) / PIXELS_PER_WIDE_CROP + rng.random())):
        shrink = min(1.3 * 2 ** rng.exponential(0.8), max(min(area) / 30, 1))
        margin = np.minimum(CROP_SIDE * shrink / 4, np.divide(area, 2))
        wide.append(cutter.background(rng.uniform(margin, area - margin), np.full(2, WIDE * shrink), WIDE, weight**0.5))
    return close, wide


def write_crops(paths: Sequence[Path], groups: Iterable[Sequence[list[Crop]]]) -> None:
    """Each group has some crops for each path. The facts go into that file, and the pixels beside it."""
    facts: list[list[NDArray[Any]]] = [[np.empty(0, FACTS)] for _ in paths]
    for path in paths:
        path.with_suffix(".pixels").write_bytes(b"")
    for group in groups:
        for path, rows, crops in zip(paths, facts, group, strict=True):
            rows.append(np.array([row for _, row in crops], FACTS))
            with path.with_suffix(".pixels").open("ab") as file:
                file.writelines(pixels for pixels, _ in crops)
    for path, rows in zip(paths, facts, strict=True):
        np.save(path, np.concatenate(rows))


class Crops:
    """Several written sets as one, in memory."""

    def __init__(self, paths: Sequence[Path]) -> None:
        facts = [np.load(path) for path in paths]
        self.facts: NDArray[Any] = np.concatenate(facts)
        self.sizes = np.sqrt(self.facts["extent"].prod(axis=1))
        self.luma: list[Scene] = []
        self.chroma: list[Scene] = []
        for path, rows in zip(paths, facts, strict=True):
            if path.with_suffix(".pixels").stat().st_size != len(rows) * PIXELS.itemsize:
                raise ValueError(f"the crops in {path.parent} are not whole; delete that folder to cut them again")
            pixels = np.fromfile(path.with_suffix(".pixels"), PIXELS)
            self.luma.extend(pixels["luma"])
            self.chroma.extend(pixels["chroma"])

"""A labelled folder, split into training and validation scenes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from ...evaluation import square_ious, squares_of
from ...evaluation.labels import Floats, Label, read_labels
from ...media.stills import read_image
from ..progress import Advance

VALIDATION_ONE_IN = 8
SCENES_AT_ONCE = 64

Scene = NDArray[np.uint8]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Corpus:
    """Each label file in the folder is a set, named by its stem."""

    training: dict[str, list[Label]]
    validation: dict[str, list[Label]]

    @classmethod
    def read(cls, folder: Path) -> Corpus:
        files = [folder] if folder.is_file() else sorted(folder.glob("*.jsonl"))
        if not files:
            raise FileNotFoundError(f"{folder} holds no .jsonl label file")
        sets = {file.stem: read_labels(file) for file in files}
        return cls(
            {name: [label for label in labels if not is_held_out(label)] for name, labels in sets.items()},
            {name: [label for label in labels if is_held_out(label)] for name, labels in sets.items()},
        )

    @property
    def checksum(self) -> int:
        """Of every label, held out or not."""
        sides = (self.training, self.validation)
        lines = [(name, [label.fields for label in labels]) for sets in sides for name, labels in sets.items()]
        return zlib.crc32(json.dumps(lines).encode())

    @property
    def crowded(self) -> list[Label]:
        """The validation set with the most faces to an image: thresholds are meant for crowded photographs."""
        return max(self.validation.values(), key=lambda labels: sum(len(x.faces) for x in labels) / (len(labels) + 1))


def is_held_out(label: Label) -> bool:
    """By the file's name alone, so that an image stays on its side when the corpus grows."""
    return zlib.crc32(label.image.name.encode()) % VALIDATION_ONE_IN == 0


def read_colour(label: Label) -> Scene:
    image = read_image(label.image)
    return np.ascontiguousarray(image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))


def read_grey(label: Label) -> Scene:
    return greyed(read_colour(label))


def greyed(scene: Scene) -> Scene:
    return np.asarray(cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY), np.uint8)


def visit(
    scenes: Sequence[tuple[Label, float]],
    work: Callable[[Label, float, np.random.Generator], Result],
    rng: np.random.Generator,
    advance: Advance,
) -> Iterator[Result]:
    """The work's result on each weighted scene, in order. Each has a seed of its own, so timing has no say."""
    seed = int(rng.integers(1 << 62))
    with ThreadPoolExecutor(2) as pool:
        for first in range(0, len(scenes), SCENES_AT_ONCE):
            numbers = range(len(scenes))[first : first + SCENES_AT_ONCE]
            yield from pool.map(lambda number: work(*scenes[number], np.random.default_rng([seed, number])), numbers)
            advance(len(numbers) / len(scenes))


def is_background(label: Label, found: Floats, most_overlap: float = 0.22) -> NDArray[np.bool_]:
    """Which rows of centre, width and height are safely no face. A part of a face is; of an ignored region, not."""
    squares = np.column_stack([found[:, :2], np.sqrt(found[:, 2] * found[:, 3])])
    near_face = square_ious(squares, squares_of(label.faces)) > most_overlap
    centres = squares[:, None, :2]
    inside = ((centres > label.ignore[:, :2]) & (centres < label.ignore[:, 2:])).all(axis=2)
    ignored = inside | (square_ious(squares, squares_of(label.ignore)) > most_overlap / 2)
    return np.asarray(~near_face.any(axis=1) & ~ignored.any(axis=1))

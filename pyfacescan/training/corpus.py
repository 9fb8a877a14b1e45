"""A labelled folder, split into training and validation scenes."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..evaluation import square_ious, squares_of
from ..evaluation.labels import Floats, Label, read_labels

VALIDATION_ONE_IN = 8
BACKGROUND_IOU = 0.22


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
            {name: [label for label in labels if not _is_held_out(label)] for name, labels in sets.items()},
            {name: [label for label in labels if _is_held_out(label)] for name, labels in sets.items()},
        )


def _is_held_out(label: Label) -> bool:
    """By the file's name alone, so that an image stays on its side when the corpus grows."""
    return zlib.crc32(label.image.name.encode()) % VALIDATION_ONE_IN == 0


def read_grey(label: Label) -> NDArray[np.uint8]:
    with Image.open(label.image) as image:
        image.draft("L", image.size)  # a JPEG's colour is then never decoded
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image.convert("L"))


def is_background(label: Label, found: Floats) -> NDArray[np.bool_]:
    """Which rows of centre, width and height are safely no face. A part of a face is; of an ignored region, not."""
    squares = np.column_stack([found[:, :2], np.sqrt(found[:, 2] * found[:, 3])])
    near_face = square_ious(squares, squares_of(label.faces)) > BACKGROUND_IOU
    centres = squares[:, None, :2]
    inside = ((centres > label.ignore[:, :2]) & (centres < label.ignore[:, 2:])).all(axis=2)
    ignored = inside | (square_ious(squares, squares_of(label.ignore)) > BACKGROUND_IOU / 2)
    return np.asarray(~near_face.any(axis=1) & ~ignored.any(axis=1))

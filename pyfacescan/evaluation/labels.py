"""Labelled images, as training and evaluation read them: one JSON object a line."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Label:
    image: Path
    faces: Floats
    """(N, 4): x1, y1, x2, y2."""
    ignore: Floats
    """(M, 4): regions that are neither face nor background."""
    landmarks: Floats
    """(N, 5, 2), NaN for a face that has none."""
    fields: dict[str, Any]
    """The whole line, with whatever else it holds."""
    line: int = 0
    """Its number in the label file, from 1."""

    @property
    def scores(self) -> Floats:
        """(N,): how clearly a teacher saw each face, from 0 to 1; 1 where none was asked."""
        return np.array(self.fields.get("scores") or [1] * len(self.faces), np.float64)

    @classmethod
    def of_boxes(cls, faces: ArrayLike, ignore: ArrayLike = ()) -> Label:
        """The truth about a picture that is no file."""
        boxes, regions = (np.array(each, np.float64).reshape(-1, 4) for each in (faces, ignore))
        return cls(Path(), boxes, regions, np.full((len(boxes), 5, 2), np.nan), {})


def read_labels(path: Path) -> list[Label]:
    """Every line of a label file. A wrong line is a ValueError that gives its number."""
    labels = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                labels.append(_parse(json.loads(text), path.parent, number))
        except UnicodeDecodeError:
            raise ValueError(f"{path}, line {number}: this is not UTF-8 text; save the file as UTF-8") from None
        except json.JSONDecodeError as error:
            problem = f"not JSON ({error.msg}); each line holds one whole object"
            raise ValueError(f"{path}, line {number}, column {error.colno}: {problem}") from None
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    return labels


def _parse(fields: object, folder: Path, number: int) -> Label:
    if not isinstance(fields, dict) or not isinstance(fields.get("image"), str) or "faces" not in fields:
        raise ValueError('a line is an object with an "image" path and a list of "faces"')
    faces = _boxes(fields["faces"], "faces")
    points = fields.get("landmarks") or [None] * len(faces)
    if not isinstance(points, list) or len(points) != len(faces):
        raise ValueError('"landmarks" needs one entry for each face')
    known = [entry is not None for entry in points]
    landmarks = np.full((len(faces), 10), np.nan)
    landmarks[known] = _rows(
        [entry for entry in points if entry is not None], 10, '"landmarks" holds null or ten numbers'
    )
    if scores := fields.get("scores"):
        _rows([scores], len(faces), '"scores" holds one number for each face')
    ignore = _boxes(fields.get("ignore") or [], "ignore")
    return Label(folder / fields["image"], faces, ignore, landmarks.reshape(-1, 5, 2), fields, number)


def _boxes(value: object, key: str) -> Floats:
    boxes = _rows(value, 4, f'"{key}" is a list of boxes, each four plain numbers: x1, y1, x2, y2')
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise ValueError(f'a box in "{key}" ends before it starts; boxes are x1, y1, x2, y2, not x, y, width, height')
    return boxes


def _rows(value: object, width: int, complaint: str) -> Floats:
    def is_row(row: object) -> bool:
        return (
            isinstance(row, list) and len(row) == width and all(type(x) in (int, float) and abs(x) < 1e9 for x in row)
        )

    if not isinstance(value, list) or not all(map(is_row, value)):
        raise ValueError(complaint)
    return np.array(value, np.float64).reshape(-1, width)

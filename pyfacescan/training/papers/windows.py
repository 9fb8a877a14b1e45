"""Training windows, read from whole scenes by the engine: frontal faces, and a model's false alarms."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...evaluation import squares_of
from ...evaluation.labels import Floats, Label
from ...model import Model
from ..candidates import candidates_of
from ..data.corpus import is_background, read_grey
from ..progress import Advance

# A frontal face in the corpus's boxes, as shares of its size.
EYE_DISTANCE, EYES_TO_MOUTH, EYES_ABOVE_CENTRE = 0.40, 0.42, 0.135
FACE_ASPECT = 1.3
MAX_ROLL = np.radians(12)
MAX_YAW = 0.25
"""How far the nose may be from midway between the eyes, as a share of their distance."""
SMALLEST_FACE = 16
SMALLEST_SHRUNK, LARGEST_SHRUNK = 18, 64

Grey = NDArray[np.uint8]
Sample = tuple[Grey, Floats]
"""A scene, and rows of centre and face size in it."""


def all_scenes(sets: Mapping[str, Sequence[Label]]) -> list[Label]:
    return [label for labels in sets.values() for label in labels]


def frontal_faces(label: Label) -> Floats:
    """The centre and size of each upright frontal face, from its landmarks. A face without any keeps its box's."""
    squares = squares_of(label.faces)
    points = label.landmarks @ [1, 1j]
    eyes, mouth, across = points[:, :2].mean(axis=1), points[:, 3:].mean(axis=1), points[:, 1] - points[:, 0]
    sizes = (abs(across) / EYE_DISTANCE + abs(mouth - eyes) / EYES_TO_MOUTH) / 2
    aligned = np.column_stack([(2 * eyes + mouth).real / 3, eyes.imag + EYES_ABOVE_CENTRE * sizes, sizes])
    faces_camera = abs(((points[:, 2] - eyes) * across.conj()).real) < MAX_YAW * abs(across) ** 2
    fits_box = abs(sizes - squares[:, 2]) < 0.25 * squares[:, 2]
    frontal = faces_camera & fits_box & (abs(np.angle(across)) < MAX_ROLL)
    chosen = np.vstack([aligned[frontal], squares[np.isnan(sizes)]])
    return chosen[chosen[:, 2] >= SMALLEST_FACE]


def _shrunk(scene: Grey, factor: float) -> tuple[Grey, Floats]:
    """The scene, and what its centres and sizes were multiplied by."""
    size = np.maximum(np.rint(np.array(scene.shape[::-1]) * factor), 1).astype(int)
    small = Image.fromarray(scene).resize((size[0], size[1]), Image.Resampling.HAMMING, reducing_gap=2)
    return np.asarray(small), np.append(size / scene.shape[::-1], factor)


def face_samples(labels: Sequence[Label], scenes: int, rng: np.random.Generator, advance: Advance) -> Iterator[Sample]:
    """Each scene at its own size, and shrunk twice: a corpus has mostly large faces, and a search mostly small ones."""
    found = [(label, faces) for label in labels if len(label.faces) and len(faces := frontal_faces(label))]
    if not found:
        raise ValueError(f"training and validation each need a frontal face of {SMALLEST_FACE} px; label more images")
    chosen = rng.permutation(len(found))[:scenes]
    for label, faces in (found[index] for index in chosen):
        scene = read_grey(label)
        faces = faces[((faces[:, :2] > 0) & (faces[:, :2] < scene.shape[::-1])).all(axis=1)]
        yield scene, faces
        for size in np.exp(rng.uniform(np.log(SMALLEST_SHRUNK), np.log(LARGEST_SHRUNK), 2 if len(faces) else 0)):
            if (factor := size / np.median(faces[:, 2])) < 0.9:
                small, gains = _shrunk(scene, factor)
                yield small, faces[faces[:, 2] * factor >= SMALLEST_FACE] * gains
        advance(1 / len(chosen))


def false_alarms(
    model: Model,
    labels: Sequence[Label],
    scenes: int,
    choose: Callable[[Floats, Floats], NDArray[np.int64]],
    rng: np.random.Generator,
    advance: Advance,
) -> Iterator[Sample]:
    """The model's candidates that are no face. `choose` picks a few from each scene, by their sizes and scores."""
    for index in rng.integers(len(labels), size=scenes):
        # Some scenes are shrunk as the faces were, so that sharpness is no clue. A random smallest face moves the grid.
        scene, gains = read_grey(labels[index]), np.ones(3)
        if rng.random() < 0.3:
            scene, gains = _shrunk(scene, rng.uniform(0.4, 0.9))
        found = candidates_of(model, scene, rng.uniform(17, 27))
        sizes = np.sqrt(found[:, 2] * found[:, 3])
        chosen = choose(sizes, found[:, 4])
        chosen = chosen[is_background(labels[index], found[chosen, :4] / gains[[0, 1, 2, 2]])]
        yield scene, np.column_stack([found[chosen, :2], sizes[chosen]])
        advance(1 / scenes)


def at_most(count: int, indices: NDArray[Any] | int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Up to `count` of the indices, at random."""
    return rng.choice(indices, min(count, indices if isinstance(indices, int) else len(indices)), replace=False)

"""From faces to the ovals that cover their heads."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..faces import Faces

Rows = NDArray[np.float64]
Size = tuple[int, int]

X, Y, SIZE, HEAD_X, HEAD_Y, TILT, SCORE = range(7)
"""A sighting's columns: the face's centre and size, the way from there to the head's centre, degrees clockwise."""
NO_SIGHTINGS: Rows = np.empty((0, 7))
NO_OVALS: Rows = np.empty((0, 5))
"""An oval's columns: the centre's x and y, the width and the height before it is tilted, and degrees clockwise."""

# In face sizes:
OVAL_WIDTH, OVAL_HEIGHT = 1.65, 2.05
_HEAD_ABOVE_FACE = 0.16
_FACE_SHAPE = np.array([0.88, 1.14])
_INNER_CORNERS = 0.35 * np.array([[1, 1j], [1, -1j], [-1, 1j], [-1, -1j]]) @ _FACE_SHAPE
_EYES_TO_MOUTH = 0.42
_UPRIGHT_DEGREES = 40
_HEAD_BEHIND_NOSE = 0.5  # of the nose's way from the middle of the face


def sightings_of(faces: Faces, picture: Size) -> Rows:
    if not len(faces):
        return NO_SIGHTINGS
    low, high = faces.xyxy[:, :2].astype(np.float64), faces.xyxy[:, 2:].astype(np.float64)
    sides = np.maximum(high - low, 1)
    down, least_size = np.tile([0.0, 1.0], (len(faces), 1)), (sides / _FACE_SHAPE).max(axis=1)
    if (points := faces.landmarks) is not None:
        down = (points[:, 3] + points[:, 4] - points[:, 0] - points[:, 1]) / 2 + (0, 1e-6)
        least_size = np.maximum(least_size, (length := np.hypot(*down.T)) / _EYES_TO_MOUTH)
        down /= length[:, None]
    # A box ends at the picture's edge, and the face goes on.
    missing = np.maximum(least_size[:, None] * _FACE_SHAPE - sides, 0)
    low, high = low - missing * (low < 0.5), high + missing * (high > np.subtract(picture, 0.5))
    centres, sizes = (low + high) / 2, np.sqrt(np.maximum(high - low, 1).prod(axis=1))
    to_head = -_HEAD_ABOVE_FACE * sizes[:, None] * down
    if points is not None:
        across = down[:, ::-1] * (1, -1)
        turned = np.clip(((points[:, 2] - centres) * across).sum(axis=1), -sizes / 2, sizes / 2)
        to_head -= _HEAD_BEHIND_NOSE * turned[:, None] * across
    tilts = np.degrees(np.arctan2(-down[:, 0], down[:, 1]))
    return np.column_stack([centres, sizes, to_head, tilts, faces.scores])


def boxes_of(sightings: Rows) -> Rows:
    centres, reach = sightings[:, :SIZE], sightings[:, SIZE, None] * _FACE_SHAPE / 2
    return np.hstack([centres - reach, centres + reach])


def ovals_of(sightings: Rows) -> Rows:
    centres = sightings[:, :SIZE] + sightings[:, HEAD_X : HEAD_Y + 1]
    return np.hstack([centres, sightings[:, SIZE, None] * (OVAL_WIDTH, OVAL_HEIGHT), sightings[:, TILT, None]])


def is_turned(sightings: Rows) -> NDArray[np.bool_]:
    """Whether an upright search is apt to miss each."""
    return np.abs(sightings[:, TILT]) > _UPRIGHT_DEGREES


def distances(first: Rows, second: Rows) -> Rows:
    """How unlike in place and size each of `first` is to each of `second`, in face sizes."""
    a, b = first[:, None], second[None]
    apart = np.hypot(a[..., X] - b[..., X], a[..., Y] - b[..., Y]) / np.maximum(a[..., SIZE], b[..., SIZE])
    return np.asarray(apart + np.abs(np.log(a[..., SIZE] / b[..., SIZE])))


def is_within(sightings: Rows, ovals: Rows) -> NDArray[np.bool_]:
    """For each face, whether one of the ovals has most of its box in it."""
    corners = (sightings[:, X] + 1j * sightings[:, Y])[:, None] + sightings[:, SIZE, None] * _INNER_CORNERS
    turned = (corners[..., None] - ovals[:, 0] - 1j * ovals[:, 1]) * np.exp(-1j * np.radians(ovals[:, 4]))
    inside = np.hypot(turned.real / ovals[:, 2], turned.imag / ovals[:, 3]) <= 0.5
    return np.asarray(inside.all(axis=1).any(axis=1))

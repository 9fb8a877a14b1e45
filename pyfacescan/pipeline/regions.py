"""The parts of a picture in which faces count."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..faces import Faces

Box = tuple[float, float, float, float]
Polygon = Sequence[tuple[float, float]]


class Regions:
    """A face counts if its centre is in one of the `zones`, or there are none, and in no box of `ignore`."""

    def __init__(self, zones: Sequence[Polygon], ignore: Sequence[Box]) -> None:
        self._zones = [np.array(zone, np.float64) for zone in zones]
        self._ignore = np.array(ignore, np.float32).reshape(-1, 4)

    def select(self, faces: Faces) -> Faces:
        if not (len(faces) and (self._zones or len(self._ignore))):
            return faces
        centres = (faces.xyxy[:, None, :2] + faces.xyxy[:, None, 2:]) / 2
        inside = (self._ignore[:, :2] <= centres) & (centres <= self._ignore[:, 2:])
        counted = ~np.any(inside.all(axis=2), axis=1)
        if self._zones:
            counted &= np.any([_encloses(zone, centres) for zone in self._zones], axis=0)
        return faces[np.asarray(counted)]


def _encloses(corners: NDArray[np.float64], points: NDArray[np.floating]) -> NDArray[np.bool_]:
    """For (N, 1, 2) points, whether a ray to the right crosses an odd number of sides."""
    start, end = corners - points, np.roll(corners, -1, axis=0) - points
    straddles = (start[..., 1] > 0) != (end[..., 1] > 0)
    turn = start[..., 0] * end[..., 1] - start[..., 1] * end[..., 0]
    return np.asarray((straddles & ((turn > 0) == (end[..., 1] > 0))).sum(axis=1) % 2 == 1)

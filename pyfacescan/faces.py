"""The result of a detection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .luma import Picture


class Face(NamedTuple):
    """One row of `Faces`."""

    xyxy: NDArray[np.float32]
    score: float
    landmarks: NDArray[np.float32] | None
    id: int | None
    quality: float | None = None


@dataclass(slots=True, eq=False)
class Faces:
    """The faces in one image, as parallel arrays, in pixels of the upright picture."""

    xyxy: NDArray[np.float32]
    """(N, 4): left, top, right, bottom, clipped to the image."""
    scores: NDArray[np.float32]
    """(N,), from 0 to 1."""
    landmarks: NDArray[np.float32] | None = None
    """(N, 5, 2): the eye on the image's left, the other eye, the nose, the mouth corners. Some models have none."""
    ids: NDArray[np.int64] | None = None
    """(N,), from a `Tracker`; otherwise None."""
    quality: NDArray[np.float32] | None = None
    """(N,), from 0 to 1: how good a picture of the face this is, by size, sharpness, pose, light and being whole."""

    @classmethod
    def empty(cls) -> Faces:
        return cls(np.empty((0, 4), np.float32), np.empty(0, np.float32), quality=np.empty(0, np.float32))

    @property
    def xywh(self) -> NDArray[np.float32]:
        """(N, 4): left, top, width, height."""
        return np.hstack([self.xyxy[:, :2], self.xyxy[:, 2:] - self.xyxy[:, :2]])

    def crops(self, image: Picture, size: int = 112, align: bool = False) -> NDArray[np.uint8]:
        """(N, size, size, 3) in BGR, or (N, size, size) of a grey image: the square around each box.

        With `align`, each face is turned and scaled onto the five-point template that ArcFace expects.
        """
        from .crops import crops_of

        return crops_of(self.xyxy, self.landmarks, image, size, align)

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Face]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[np.bool_ | np.integer]) -> Faces: ...
    def __getitem__(self, index: int | slice | list[int] | NDArray[np.bool_ | np.integer]) -> Face | Faces:
        optional: tuple[NDArray[Any] | None, ...] = (self.landmarks, self.ids, self.quality)
        landmarks, ids, quality = (None if array is None else array[index] for array in optional)
        if isinstance(index, int | np.integer):
            face_id, mark = (None if value is None else value.item() for value in (ids, quality))
            return Face(self.xyxy[index], float(self.scores[index]), landmarks, face_id, mark)
        return Faces(self.xyxy[index], self.scores[index], landmarks, ids, quality)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Faces):
            return NotImplemented
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in self.__slots__)

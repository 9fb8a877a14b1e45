"""Square pictures of faces, as recognisers take them."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .luma import Picture, pixels_of

TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""Where ArcFace (Deng et al. 2019) has the five landmarks in a crop of 112 px. Pixels' centres are whole numbers."""
TEMPLATE_SIZE = 112
_LARGEST_SIZE = 4096


def crops_of(
    xyxy: NDArray[np.float32], landmarks: NDArray[np.float32] | None, image: Picture, size: int, align: bool
) -> NDArray[np.uint8]:
    if not isinstance(size, Integral) or not 1 <= int(size) <= _LARGEST_SIZE:
        raise ValueError(f"size is {size!r}; a whole number from 1 to {_LARGEST_SIZE} is wanted")
    array = _upright(image)
    crops = np.empty((len(xyxy), size, size, *array.shape[2:]), np.uint8)
    for crop, (origin, step) in zip(crops, placements(xyxy, landmarks, size, align), strict=True):
        crop[:] = _sample(array, origin, step, size)
    return crops


def placements(
    xyxy: NDArray[np.float32], landmarks: NDArray[np.float32] | None, size: int, align: bool
) -> list[tuple[complex, complex]]:
    """Each crop's origin and step: with x + iy for a point, `point` of the crop is `origin + step * point`."""
    if not align:
        corners = xyxy.astype(np.float64)
        sides = np.maximum((corners[:, 2:] - corners[:, :2]).max(axis=1), 1)
        origins = ((corners[:, :2] + corners[:, 2:] - sides[:, None]) / 2) @ (1, 1j)
        return list(zip(origins.tolist(), (sides / size + 0j).tolist(), strict=True))
    if landmarks is None:
        if len(xyxy):
            raise ValueError("these faces have no landmarks to align by; pass align=False")
        return []
    # The turn, scale and shift that bring the landmarks nearest to the template, by least squares.
    template, points = (TEMPLATE + 0.5) @ (1, 1j) * size / TEMPLATE_SIZE, landmarks @ np.array([1, 1j])
    centres = points.mean(axis=1)
    spread = points - centres[:, None]
    steps = (abs(spread) ** 2).sum(axis=1) / (spread.conj() @ (template - template.mean()) + 1e-9)
    return list(zip((centres - steps * template.mean()).tolist(), steps.tolist(), strict=True))


def _upright(image: Picture) -> NDArray[np.uint8]:
    array = pixels_of(image).array
    if not isinstance(image, np.ndarray | Image.Image | tuple):
        from .media.frame import Frame

        return Frame(image).bgr()
    return array if array.ndim == 2 else array[..., :3]


def _sample(array: NDArray[np.uint8], origin: complex, step: complex, size: int) -> NDArray[np.uint8] | int:
    """What lies outside the picture is black."""
    corners = origin + step * size * np.array([0, 1, 1j, 1 + 1j])
    # Interpolation alone would skip pixels of a large face, so they are averaged down first.
    reduction = max(1, round(abs(step)))
    low = np.array([corners.real.min(), corners.imag.min()]) - 2 * reduction
    high = np.array([corners.real.max(), corners.imag.max()]) + 2 * reduction
    (left, top), (right, bottom) = np.clip([low, high], 0, array.shape[1::-1]).astype(int).tolist()
    if left >= right or top >= bottom:
        return 0
    region = Image.fromarray(np.ascontiguousarray(array[top:bottom, left:right])).reduce(reduction)
    origin, step = (origin - complex(left, top)) / reduction, step / reduction
    matrix = step.real, -step.imag, origin.real, step.imag, step.real, origin.imag
    return np.asarray(region.transform((size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR))

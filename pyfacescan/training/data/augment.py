"""Crops as a camera might have seen them. Faces and background get the same treatment, so none of it is a clue."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from ...evaluation.labels import Floats
from ...luma import Pixels
from .crops import CROP_SIDE, Crops
from .degradations import DEGRADATIONS, Dice

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
GREY_SHARE, ROLLED_SHARE, LARGEST_ROLL = 0.25, 0.2, 50
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Views:
    """Square canvases, and how the crops were laid on them. Positions are from the centre of each."""

    luma: Bytes
    chroma: Bytes
    """(N, 2, S / 2, S / 2)"""
    forward: Floats
    shifts: Floats
    mirrored: NDArray[np.bool_]

    @property
    def mosaic(self) -> Pixels:
        """All the canvases as one tall image."""
        side = self.luma.shape[2]
        blue, red = (self.chroma[:, plane].reshape(-1, side // 2) for plane in (0, 1))
        return Pixels(self.luma.reshape(-1, side), False, 1.0, 1.0, (blue, red))

    def places(self, points: NDArray[Any]) -> Floats:
        """Where each canvas shows (N, P, 2) points of its crop."""
        return np.asarray(points @ self.forward.transpose(0, 2, 1) + self.shifts[:, None])

    def extents(self, extents: NDArray[Any]) -> Floats:
        """The same for widths and heights. A head turns like an ellipse."""
        return np.asarray(np.sqrt(np.square(extents) @ np.square(self.forward.transpose(0, 2, 1))))

    def landmarks(self, landmarks: NDArray[Any]) -> Floats:
        points = self.places(landmarks)
        points[self.mirrored] = points[self.mirrored][:, MIRRORED_LANDMARKS]
        return points


def render(
    crops: Crops,
    indices: NDArray[np.int64],
    side: int,
    sizes: Floats,
    centres: Floats,
    shares: Mapping[str, float],
    rng: np.random.Generator,
) -> Views:
    """Each crop on a canvas of an even `side`, with its box at the given size and place.

    `shares` changes how often a degradation, or "grey", is applied.
    """
    count, facts, size = len(indices), crops.facts[indices], float(sizes.mean())

    def some(share: float | Floats) -> NDArray[np.int64]:
        return np.flatnonzero(rng.random(count) < share)

    rolled, mirrored = rng.random(count) < ROLLED_SHARE, rng.random(count) < 0.5
    roll = np.radians(np.where(rolled, rng.uniform(-LARGEST_ROLL, LARGEST_ROLL, count), rng.normal(0, 6, count)))
    stretch = np.exp(rng.normal(0, 0.05, (count, 1)) * [1, -1]) * (sizes / crops.sizes[indices])[:, None]
    turn = np.stack([np.cos(roll), -np.sin(roll), np.sin(roll), np.cos(roll)], axis=1).reshape(-1, 2, 2)
    forward = turn * (stretch * np.where(mirrored[:, None], [-1, 1], 1))[:, None, :]
    shifts = centres - np.einsum("nij,nj->ni", forward, facts["centre"])
    grey = rng.random(count) < shares.get("grey", GREY_SHARE)
    luma, chroma = _warped(crops, indices, side, forward, shifts, grey)

    for amount in rng.uniform([0.05, 0.25], [0.25, 0.5]):
        _sharpen(luma, some(0.35), amount)
    for usual_share, spares_small, degrade in DEGRADATIONS:
        share = shares.get(degrade.__name__, usual_share)
        if share and len(chosen := some(share * (facts["detail"] if spares_small else 1))):
            planes = torch.from_numpy(luma[chosen, None]).float(), torch.from_numpy(chroma[chosen]).float().sub_(128)
            new_luma, new_chroma = degrade(*planes, Dice(len(chosen), side, size, rng))
            luma[chosen], chroma[chosen] = _bytes(new_luma[:, 0] + 0.5), _bytes(new_chroma + 128.5)
    chroma[grey] = 128
    if size > 16:
        _compress(luma, some(0.2), int(rng.integers(15, 75)))
    # The frame ends here, and the engine repeats its edge: on one side, or on all around a close-up.
    for index in some(0.08):
        _cut_off(luma[index], chroma[index], int(rng.integers(4)), size * rng.uniform(0.15, 0.8))
    for index in some(0.025 * (facts["detail"] == 1)):
        reach = rng.uniform(0.25, 0.6)
        for quarter in range(4):
            _cut_off(luma[index], chroma[index], quarter, size * reach * rng.uniform(0.9, 1.5))
    return Views(luma, chroma, forward, shifts, mirrored)


def _warped(
    crops: Crops, indices: NDArray[np.int64], side: int, forward: Floats, shifts: Floats, grey: NDArray[np.bool_]
) -> tuple[Bytes, Bytes]:
    backward = np.linalg.inv(forward)

    def matrices(zoom: float) -> Floats:
        """From a canvas's pixels to its crop's, in planes of `zoom` times the luma's size."""
        corner = np.einsum("nij,nj->ni", backward, -shifts * zoom - (side * zoom - 1) / 2)
        return np.dstack([backward, corner + (CROP_SIDE * zoom - 1) / 2])

    half = side // 2
    luma, chroma = np.empty((len(indices), side, side), np.uint8), np.zeros((len(indices), 2, half, half), np.uint8)
    for row, (index, whole, halved) in enumerate(zip(indices.tolist(), matrices(1), matrices(0.5), strict=True)):
        cv2.warpAffine(crops.luma[index], whole, (side, side), luma[row], _WARP, cv2.BORDER_REPLICATE)
        for plane in () if grey[row] else (0, 1):
            cv2.warpAffine(
                crops.chroma[index][plane], halved, (half, half), chroma[row, plane], _WARP, cv2.BORDER_REPLICATE
            )
    chroma[grey] = 128
    return luma, chroma


def _bytes(values: torch.Tensor) -> Bytes:
    return values.clamp_(0, 255).to(torch.uint8).numpy()


def _sharpen(luma: Bytes, chosen: NDArray[np.int64], amount: float) -> None:
    """Cropping and warping soften a patch. Without this, stripes and print are sharper than anything in training."""
    if len(chosen):
        kernel = np.array([[0, -amount, 0], [-amount, 1 + 4 * amount, -amount], [0, -amount, 0]], np.float32)
        luma[chosen] = cv2.filter2D(luma[chosen].reshape(-1, luma.shape[2]), -1, kernel).reshape(-1, *luma.shape[1:])


def _compress(luma: Bytes, chosen: NDArray[np.int64], quality: int) -> None:
    if len(chosen):
        _, file = cv2.imencode(".jpg", luma[chosen].reshape(-1, luma.shape[2]), [cv2.IMWRITE_JPEG_QUALITY, quality])
        luma[chosen] = np.reshape(np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)), (-1, *luma.shape[1:]))


def _cut_off(luma: Bytes, chroma: Bytes, quarter: int, reach: float) -> None:
    for planes, zoom in ((luma[None], 1), (chroma, 0.5)):
        turned = np.rot90(planes, quarter, axes=(1, 2))
        edge = min(int(turned.shape[1] / 2 + reach * zoom), turned.shape[1] - 1)
        turned[:, edge:] = turned[:, edge, None]

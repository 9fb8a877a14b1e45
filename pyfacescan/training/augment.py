"""Crops as a camera might have seen them. Faces and false alarms get the same treatment, so none of it is a clue."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn import functional

from .. import _core
from ..evaluation.labels import Floats
from ..luma import Pixels
from .crops import LARGEST_SIZE, Crops

MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


@dataclass(frozen=True)
class Views:
    """Square canvases. Positions are from the centre of each."""

    pixels: NDArray[np.uint8]
    extents: Floats
    landmarks: Floats

    @property
    def mosaic(self) -> Pixels:
        """All the canvases as one tall image."""
        return Pixels(self.pixels.reshape(-1, self.pixels.shape[2]), False, 1.0, 1.0)


def render(
    crops: Crops, indices: NDArray[np.int64], side: int, sizes: Floats, centres: Floats, rng: np.random.Generator
) -> Views:
    """Each crop on a canvas of `side` pixels, with its box at the given size and place."""
    count, facts = len(indices), crops.facts[indices]
    roll = np.radians(np.where(rng.random(count) < 0.2, rng.uniform(-35, 35, count), rng.normal(0, 6, count)))
    mirrored = rng.random(count) < 0.5
    stretch = np.exp(rng.normal(0, 0.05, (count, 1)) * [1, -1]) * (sizes / crops.sizes[indices])[:, None]
    turn = np.stack([np.cos(roll), -np.sin(roll), np.sin(roll), np.cos(roll)], axis=1).reshape(-1, 2, 2)
    forward = turn * (stretch * np.where(mirrored[:, None], [-1, 1], 1))[:, None, :]
    backward = np.linalg.inv(forward)
    origins = facts["centre"] - np.einsum("nij,nj->ni", backward, centres)
    canvases = torch.from_numpy(_core.warped(crops.pixels(indices), np.dstack([backward, origins]), side))

    landmarks = np.einsum("nij,npj->npi", forward, facts["landmarks"] - facts["centre"][:, None]) + centres[:, None]
    landmarks[mirrored] = landmarks[mirrored][:, MIRRORED_LANDMARKS]
    extents = np.linalg.norm(forward * facts["extent"][:, None, :], axis=2)  # a head turns like an ellipse

    size = float(sizes.mean())
    canvases = _sharpen(canvases, rng)
    headroom = (crops.sizes[indices] / LARGEST_SIZE) ** 2  # a small face has little left to lose
    for share, degrade in _DEGRADATIONS:
        if len(chosen := np.flatnonzero(rng.random(count) < share * (1 if degrade is _relight else headroom))):
            canvases[chosen] = degrade(canvases[chosen], size, rng)
    pixels = canvases.clamp_(0, 255).add_(0.5).to(torch.uint8).numpy()
    _compress(pixels, np.flatnonzero(rng.random(count) < 0.2), rng)
    for index in np.flatnonzero(rng.random(count) < 0.08):
        cut = np.rot90(pixels[index], int(rng.integers(4)))  # the frame ends here, and the engine repeats its edge
        edge = min(int(side / 2 + size * rng.uniform(0.15, 0.8)), side - 1)
        cut[edge:] = cut[edge]
    return Views(pixels, extents, landmarks)


def _tensor(values: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.float32))


def _each(canvases: torch.Tensor, low: float, high: float, rng: np.random.Generator) -> torch.Tensor:
    """A random number for each canvas."""
    return _tensor(rng.uniform(low, high, (len(canvases), 1, 1)))


def _coordinates(canvases: torch.Tensor, size: float) -> tuple[torch.Tensor, torch.Tensor]:
    steps = (torch.arange(canvases.shape[1]) - canvases.shape[1] / 2) / size
    return steps[None, None, :], steps[None, :, None]


def _sharpen(canvases: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """Cropping and warping soften a patch. Without this, stripes and print are sharper than anything in training."""
    inner = canvases[:, 1:-1, 1:-1]
    around = canvases[:, :-2, 1:-1] + canvases[:, 2:, 1:-1]
    around.add_(canvases[:, 1:-1, :-2]).add_(canvases[:, 1:-1, 2:]).sub_(inner, alpha=4)
    inner.addcmul_(around, _each(canvases, -0.15, 0.45, rng).clamp(min=0), value=-1).clamp_(0, 255)
    return canvases


def _occlude(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    x, y = _coordinates(canvases, size)
    angle = _each(canvases, 0, 2 * np.pi, rng)
    distance = _each(canvases, 0.45, 0.9, rng)
    across = (x - distance * angle.cos()) / _each(canvases, 0.25, 0.55, rng)
    down = (y - distance * angle.sin()) / _each(canvases, 0.25, 0.6, rng)
    stranger = canvases.roll((1, canvases.shape[1] // 2, canvases.shape[1] // 3), (0, 1, 2))
    return torch.lerp(canvases, stranger, ((1 - across**2 - down**2) * 6).clamp(0, 1))


def _blur(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    """An oval kernel: round for defocus, long for motion."""
    steps = torch.arange(-3.0, 4.0)
    x, y, angle = steps[None, None, :], steps[None, :, None], _each(canvases, 0, np.pi, rng)
    along = (x * angle.cos() + y * angle.sin()) / (size * _each(canvases, 0.02, 0.07, rng))
    across = (y * angle.cos() - x * angle.sin()) / (size * _each(canvases, 0.012, 0.03, rng))
    kernels = torch.softmax(-(along**2 + across**2).flatten(1) / 2, dim=1).view(-1, 1, 7, 7)
    padded = functional.pad(canvases[None], (3, 3, 3, 3), mode="replicate")
    return functional.conv2d(padded, kernels, groups=len(canvases))[0]


def _relight(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    x, y = _coordinates(canvases, size)
    slope = (x * _each(canvases, -0.6, 0.6, rng)).exp() * (y * _each(canvases, -0.4, 0.4, rng)).exp()
    gamma = _each(canvases, -0.5, 0.6, rng).exp()
    return (((canvases + 1) / 256).log_() * gamma).exp_() * slope * _each(canvases, 180, 330, rng)


def _backlight(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    x, y = _coordinates(canvases, size)
    head = ((1.3 - (x / 0.6) ** 2 - (y.clamp(max=0) / 0.8) ** 2) * 2).clamp(0, 1)
    shadow = canvases * _each(canvases, 0.12, 0.5, rng) + _each(canvases, 0, 40, rng)
    return torch.lerp(canvases + _each(canvases, 40, 200, rng), shadow, head)


def _haze(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    return canvases * _each(canvases, 0.12, 0.5, rng) + _each(canvases, 40, 125, rng)


def _noise(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    return canvases + torch.randn_like(canvases) * _each(canvases, 1, 8, rng)


def _darken(canvases: torch.Tensor, size: float, rng: np.random.Generator) -> torch.Tensor:
    return canvases * _each(canvases, 0.1, 0.45, rng) + torch.randn_like(canvases) * _each(canvases, 0.3, 4, rng)


_DEGRADATIONS = (
    (0.12, _occlude),
    (0.4, _relight),
    (0.03, _backlight),
    (0.14, _blur),
    (0.03, _haze),
    (0.08, _darken),
    (0.1, _noise),
)


def _compress(pixels: NDArray[np.uint8], chosen: NDArray[np.int64], rng: np.random.Generator) -> None:
    if len(chosen):
        file = io.BytesIO()
        Image.fromarray(np.vstack(list(pixels[chosen]))).save(file, "JPEG", quality=int(rng.integers(15, 75)))
        pixels[chosen] = np.asarray(Image.open(file)).reshape(-1, *pixels.shape[1:])

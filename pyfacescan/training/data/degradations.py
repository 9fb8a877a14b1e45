"""What light, weather and a camera do to a picture, on square canvases with a head of `size` in the middle."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Planes = tuple[Tensor, Tensor]
"""Luma (N, 1, S, S) from 0 to 255, and Cb and Cr (N, 2, S / 2, S / 2) around 0."""


@dataclass(frozen=True)
class Dice:
    """Random numbers for each of some canvases, and their coordinates in head sizes."""

    count: int
    side: int
    size: float
    rng: np.random.Generator

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.from_numpy(self.rng.uniform(low, high, (self.count, channels, 1, 1)).astype(np.float32))

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return torch.from_numpy(self.rng.normal(0, deviation, (self.count, channels, 1, 1)).astype(np.float32))

    @property
    def coordinates(self) -> tuple[Tensor, Tensor]:
        steps = (torch.arange(self.side) - self.side / 2) / self.size
        return steps[None, None, None, :], steps[None, None, :, None]

    @property
    def head(self) -> Tensor:
        """1 on the head and what lies below it, and 0 around them."""
        x, y = self.coordinates
        return ((1.3 - (x / 0.6) ** 2 - (y.clamp(max=0) / 0.8) ** 2) * 2).clamp(0, 1)


def _halved(plane: Tensor) -> Tensor:
    return plane[..., ::2, ::2]


def _lit(luma: Tensor, chroma: Tensor, gain: Tensor) -> Planes:
    return luma * gain, chroma * _halved(gain)


def occlude(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    x, y = dice.coordinates
    angle, distance = dice.between(0, 2 * np.pi), dice.between(0.45, 0.9)
    across = (x - distance * angle.cos()) / dice.between(0.25, 0.55)
    down = (y - distance * angle.sin()) / dice.between(0.25, 0.6)
    cover = ((1 - across**2 - down**2) * 6).clamp(0, 1)

    def stranger(planes: Tensor) -> Tensor:
        return planes.roll((1, planes.shape[2] // 2, planes.shape[2] // 3), (0, 2, 3))

    return torch.lerp(luma, stranger(luma), cover), torch.lerp(chroma, stranger(chroma), _halved(cover))


def blur(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    """An oval kernel: round for defocus, long for motion."""
    reach = 3 if dice.size > 16 else 1
    steps = torch.arange(-reach, reach + 1.0)
    x, y, angle = steps, steps[:, None], dice.between(0, np.pi)
    along = (x * angle.cos() + y * angle.sin()) / (dice.size * dice.between(0.02, 0.07))
    across = (y * angle.cos() - x * angle.sin()) / (dice.size * dice.between(0.012, 0.03))
    kernels = torch.softmax(-(along**2 + across**2).flatten(1) / 2, dim=1).view(along.shape)
    padded = functional.pad(luma.transpose(0, 1), (reach,) * 4, mode="replicate")
    return functional.conv2d(padded, kernels, groups=dice.count).transpose(0, 1), chroma


def relight(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    x, y = dice.coordinates
    slope = (x * dice.between(-0.6, 0.6)).exp() * ((y * dice.between(-0.4, 0.4)).exp() * dice.between(0.7, 1.3))
    return _lit(luma, chroma, ((luma + 1) / 256).log_().mul_(dice.between(-0.5, 0.6).expm1()).exp_().mul_(slope))


def backlight(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    gain = dice.between(0.12, 0.5)
    return torch.lerp(luma + dice.between(40, 200), luma * gain + dice.between(0, 40), dice.head), chroma * gain


def darken_skin(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    """The corpus has more pale faces than dark ones."""
    return _lit(luma, chroma, 1 - dice.head * dice.between(0.25, 0.7))


def burn_out(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    """A face close to an infrared lamp or a flash."""
    return luma * torch.lerp(dice.between(0.4, 1.5), dice.between(1.5, 3), dice.head), chroma * dice.between(0, 0.5)


def cast_shadow(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    x, y = dice.coordinates
    angle = dice.between(0, 2 * np.pi)
    beyond = (x * angle.cos() + y * angle.sin() + dice.between(-0.25, 0.25)) * dice.between(5, 30)
    return _lit(luma, chroma, 1 - beyond.clamp(0, 1) * dice.between(0.5, 0.92))


def fog(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    contrast = dice.between(np.log(0.09), np.log(0.55)).exp()
    return (luma.clamp(max=255) - 128) * contrast + dice.between(80, 190), chroma * contrast


def frame(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    """A tight crop on a plain ground, as a thumbnail is: there is no hair or body to go by."""
    x, y = dice.coordinates
    reach = dice.between(0.45, 0.75)
    across, down = (axis + dice.between(-0.1, 0.1) for axis in (x, y))
    inside = (across.abs() < reach) & (down.abs() < reach * dice.between(0.9, 1.3))
    likeness = dice.between(0, 2).clamp(max=1)

    def ground(planes: Tensor, any_colour: Tensor) -> Tensor:
        middle = slice(planes.shape[2] // 3, -planes.shape[2] // 3)
        return torch.lerp(any_colour, planes[..., middle, middle].mean(dim=(2, 3), keepdim=True), likeness)

    plain_luma, plain_chroma = ground(luma, dice.between(0, 255)), ground(chroma, dice.normal(12, channels=2))
    return luma.where(inside, plain_luma), chroma.where(_halved(inside), plain_chroma)


def add_noise(luma: Tensor, chroma: Tensor, dice: Dice, most: float = 9) -> Planes:
    """A sample of luma averages the more pixels the smaller the head is drawn. One of chroma is a single pixel."""
    level = dice.between(0.1 * most, most)
    grain = torch.randn_like(luma).mul_(level * dice.size / 36)
    return grain.add_(luma), torch.randn_like(chroma).mul_(level * dice.between(0, 1)).add_(chroma)


def dim(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    return add_noise(*_lit(luma, chroma, dice.between(0.1, 0.45)), dice, most=4.5)


def swap_red_and_blue(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    """RGB that was passed as BGR."""
    blue, red = 1.772 * chroma[:, :1], 1.402 * chroma[:, 1:]
    shift = 0.185 * (blue - red)
    swapped = torch.cat([(red - shift) / 1.772, (blue - shift) / 1.402], dim=1)
    return luma + functional.interpolate(shift, scale_factor=2), swapped


def tint(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    """Coloured light; with no colour of its own left, it is an infrared camera's cast."""
    cast = _halved(luma) / 128 * dice.between(0.5, 1) + dice.between(0, 0.3)
    return luma, chroma * dice.between(-0.4, 1.1).clamp(0, 1) + cast * dice.normal(24, channels=2)


def balance(luma: Tensor, chroma: Tensor, dice: Dice) -> Planes:
    return luma, chroma * dice.normal(0.3).exp() + _halved(luma) / 128 * dice.normal(4, channels=2)


# The share of the canvases that each is applied to unless a round of training names another, and whether a small face
# is spared: it has little left to lose.
DEGRADATIONS = (
    (0.12, True, occlude),
    (0.35, False, relight),
    (0.025, True, backlight),
    (0.06, False, darken_skin),
    (0.02, True, burn_out),
    (0.035, True, cast_shadow),
    (0.12, True, blur),
    (0, True, frame),
    (0.06, False, swap_red_and_blue),
    (0.10, False, tint),
    (0.25, False, balance),
    (0.05, True, fog),
    (0.08, True, dim),
    (0.08, True, add_noise),
)

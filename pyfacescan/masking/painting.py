"""Masks painted into a picture's own samples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .heads import NO_OVALS, Rows, Size

Style = Literal["mosaic", "blur", "solid"]
STYLES: tuple[Style, ...] = get_args(Style)
CELLS = 6
"""Along a mask's longer side. The blur is drawn from the same cells as the mosaic, so it holds no more than they do."""
_SAMPLES_PER_CELL = 12  # along a side; averaging more would change nothing that one sees
_BLUR_CELLS = 0.6


class Cover(NamedTuple):
    """What is to be hidden in one picture, in pixels of the upright picture."""

    ovals: Rows = NO_OVALS
    boxes: Sequence[Sequence[float]] = ()

    @property
    def is_empty(self) -> bool:
        return not (len(self.ovals) or self.boxes)


class Plane(NamedTuple):
    samples: NDArray[Any]
    """An upright view, (H, W) or (H, W, channels), that spans the whole picture at any resolution."""
    black: float | Sequence[float] = 0


def check_style(style: str) -> None:
    if style not in STYLES:
        raise ValueError(f"style is {style!r}; one of {', '.join(STYLES)} is wanted")


def paint(planes: Iterable[Plane], picture: Size, cover: Cover, style: Style) -> None:
    """Every sample that a mask so much as touches is replaced."""
    alike: dict[tuple[int, ...], list[Plane]] = {}
    for plane in planes:
        alike.setdefault(plane.samples.shape[:2], []).append(plane)
    # The coarsest comes last, so that no finer cells show within it.
    ovals = sorted(cover.ovals.tolist(), key=lambda oval: oval[2])
    for (height, width), group in alike.items():
        scale = width / picture[0], height / picture[1]
        for oval in ovals:
            _paint_oval(group, scale, oval, style)
        for left, top, right, bottom in cover.boxes:
            area = _Area.of(group[0], scale, left, top, right, bottom)
            if area:
                area.fill(group, style, np.True_)


def _paint_oval(planes: list[Plane], scale: tuple[float, float], oval: list[float], style: Style) -> None:
    x, y, width, height, tilt = oval
    half_sample = math.hypot(1 / scale[0], 1 / scale[1]) / 2
    a, b = width / 2 + half_sample, height / 2 + half_sample
    sin, cos = math.sin(math.radians(tilt)), math.cos(math.radians(tilt))
    reach_x, reach_y = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
    area = _Area.of(planes[0], scale, x - reach_x, y - reach_y, x + reach_x, y + reach_y)
    if not area:
        return
    # Each row crosses the oval in one chord, and the chords' middles lie on a line.
    down = (np.arange(area.rows.start + 0.5, area.rows.stop, dtype=np.float32) / scale[1] - y) / reach_y
    middles = (x + down * ((a * a - b * b) * sin * cos / reach_y)) * scale[0]
    halves = np.sqrt(np.maximum(1 - down * down, 0)) * (a * b / reach_y * scale[0])
    columns = np.arange(area.columns.start + 0.5, area.columns.stop, dtype=np.float32)
    area.fill(planes, style, (columns > (middles - halves)[:, None]) & (columns < (middles + halves)[:, None]))


class _Area(NamedTuple):
    """A mask's bounds within a plane. Its cells move with it: a fixed grid would sample a moving face ever anew."""

    rows: slice
    columns: slice
    cells_down: int
    cells_across: int

    @classmethod
    def of(cls, plane: Plane, scale: tuple[float, float], *box: float) -> _Area | None:
        left, top, right, bottom = box
        cell = max(right - left, bottom - top) / CELLS
        spans, cells = [], []
        for low, high, zoom, side in zip((top, left), (bottom, right), scale[::-1], plane.samples.shape, strict=False):
            start, stop = max(math.floor(low * zoom), 0), min(math.ceil(high * zoom), side)
            if start >= stop:
                return None
            spans.append(slice(start, stop))
            cells.append(max(1, min(round((stop - start) / zoom / cell), CELLS, stop - start)))
        return cls(spans[0], spans[1], cells[0], cells[1])

    def fill(self, planes: list[Plane], style: Style, inside: NDArray[np.bool_] | np.bool_) -> None:
        for samples, black in planes:
            part = samples[self.rows, self.columns]
            channels = [part] if part.ndim == 2 else [part[..., index] for index in range(part.shape[2])]
            for index, channel in enumerate(channels):
                if style == "solid":
                    paint = black[index] if isinstance(black, Sequence) else black
                    np.copyto(channel, paint, "unsafe", inside)
                else:
                    np.copyto(channel, self._coarse(channel, style), "unsafe", inside)

    def _coarse(self, channel: NDArray[Any], style: Style) -> NDArray[Any]:
        down, across = _axis(channel.shape[0], self.cells_down), _axis(channel.shape[1], self.cells_across)
        cells = down.averaging @ channel[:: down.step, :: across.step] @ across.averaging.T + 0.5
        if style == "blur":
            return np.asarray(down.blurring @ cells @ across.blurring.T)
        return np.asarray(cells.astype(channel.dtype).repeat(across.lengths, 1).repeat(down.lengths, 0))


class _Axis(NamedTuple):
    step: int
    averaging: NDArray[np.float32]
    """From every `step`th sample to cells."""
    lengths: NDArray[np.intp]
    blurring: NDArray[np.float32]
    """From cells to samples."""


@lru_cache(maxsize=1024)
def _axis(samples: int, cells: int) -> _Axis:
    places = (np.arange(samples) + 0.5) * cells / samples
    step = max(1, samples // (cells * _SAMPLES_PER_CELL)) | 1  # odd, so that both fields of interlaced video count
    members = (places.astype(int) == np.arange(cells)[:, None]).astype(np.float32)
    weights = np.exp(-0.5 * ((places[:, None] - np.arange(cells) - 0.5) / _BLUR_CELLS) ** 2).astype(np.float32)
    averaging = members[:, ::step] / members[:, ::step].sum(axis=1, keepdims=True)
    return _Axis(step, averaging, members.sum(axis=1).astype(np.intp), weights / weights.sum(axis=1, keepdims=True))

"""The worst misses and false alarms, as one picture."""

from __future__ import annotations

import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..evaluation import FALSE_ALARM, Evaluation, squares_of
from ..evaluation.labels import Floats, Label
from .survey import picture_of

COLUMNS, MOST = 8, 24
_TILE, _GAP, _CAPTION, _HEADING = 144, 8, 20, 36
_CONTEXT = 2.2  # face sizes across a tile


class Mistake(NamedTuple):
    label: Label
    box: Floats
    score: float
    """Minus infinity for a face that no threshold would find."""


def worst_misses(evaluation: Evaluation, threshold: float) -> list[Mistake]:
    """The faces that score under `threshold`: the lowest first, and of those never found the largest."""
    misses = (
        Mistake(image.label, box, float(score))
        for image in evaluation.images
        for box, score, counted in zip(image.label.faces, image.face_scores, image.counted, strict=True)
        if counted and score < threshold
    )
    return sorted(misses, key=lambda miss: (miss.score, -squares_of(miss.box)[0, 2]))[:MOST]


def worst_false_alarms(evaluation: Evaluation) -> list[Mistake]:
    alarms = (
        Mistake(image.label, image.boxes[index], float(image.scores[index]))
        for image in evaluation.images
        for index in np.flatnonzero(image.faces == FALSE_ALARM)
    )
    return sorted(alarms, key=lambda alarm: -alarm.score)[:MOST]


def contact_sheet_png(evaluation: Evaluation, threshold: float) -> bytes:
    sections = [
        _section(f"Worst misses at threshold {threshold}", worst_misses(evaluation, threshold), "#ffc83c"),
        _section("False alarms with the highest scores", worst_false_alarms(evaluation), "#ff4646"),
    ]
    Image.fromarray(np.vstack([np.asarray(section) for section in sections])).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _section(heading: str, mistakes: list[Mistake], colour: str) -> Image.Image:
    across, down = _TILE + _GAP, _TILE + _CAPTION + _GAP
    size = _GAP + COLUMNS * across, _HEADING + math.ceil(len(mistakes) / COLUMNS) * down
    section = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(section), ImageFont.load_default(13)
    draw.text((_GAP, _GAP), heading if mistakes else f"{heading}: none", "black", ImageFont.load_default(18))
    for index, mistake in enumerate(mistakes):
        x, y = _GAP + index % COLUMNS * across, _HEADING + index // COLUMNS * down
        section.paste(_tile(mistake, colour), (x, y))
        score = f"{mistake.score:.3f}" if mistake.score >= 0 else "not found"
        draw.text((x, y + _TILE + 3), f"line {mistake.label.line}: {score}", "black", font)
    return section


def _tile(mistake: Mistake, colour: str) -> Image.Image:
    x, y, size = squares_of(mistake.box)[0]
    reach = _CONTEXT * size / 2
    picture = Image.fromarray(picture_of(mistake.label)[..., ::-1])
    extent = x - reach, y - reach, x + reach, y + reach
    # A transform never holds more than its result, however wild the box, but does not smooth.
    tile = picture.transform((4 * _TILE,) * 2, Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR).reduce(4)
    corners = (mistake.box - extent[:2] * 2) * _TILE / (2 * reach)
    ImageDraw.Draw(tile).rectangle(corners.tolist(), outline=colour, width=2)
    return tile

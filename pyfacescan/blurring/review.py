"""Sheets of the faces that were masked, and of the doubtful candidates that were not, for a person to check."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..masking.heads import Rows
from ..masking.masks import TIME_DIGITS, Plan, Track
from ..media.frame import Frame
from ..storage.atomic import write_whole
from ..storage.paths import Guard, writing

COLUMNS, ROWS = 12, 10
_TILE, _GAP, _LINE, _HEADING = 128, 6, 16, 56
_LINES = 3
_CONTEXT = 1.15  # of the oval's longer side
# A track that strayed from one person to another shows as such.
_MOST_TILES, _SECONDS_PER_TILE = 4, 1.0
_SHEET_NAME = re.compile(r"(masked|doubtful)-\d{3,}\.jpg")
_HEADINGS = {"masked": "Masked", "doubtful": "Doubtful or spared, and NOT masked"}


@dataclass
class Card:
    """One track, with a few pictures of it as it was."""

    name: str
    track: Track
    is_timed: bool
    tiles: list[tuple[float, bytes]] = field(default_factory=list)


class Cards:
    """Cuts one file's tiles out of its pictures, before they are painted."""

    def __init__(self, name: str, plan: Plan) -> None:
        self.cards = [Card(name, track, plan.frames > 1 and not track.page) for track in plan.tracks]
        due = ((card.track.page or 0, time, card) for card in self.cards for time in _times(card.track))
        self._due = sorted(due, key=lambda each: each[:2], reverse=True)

    def take(self, frame: Frame, until: float, page: int | None) -> None:
        image = None
        while self._due and self._due[-1][:2] < (page or 0, until - 10.0**-TIME_DIGITS if page is None else 1):
            card = self._due.pop()[2]
            if not (card.tiles and card.tiles[-1][0] == frame.time):
                image = image or Image.frombuffer("RGB", frame.size, frame.bgr(), "raw", "BGR", 0, 1)
                card.tiles.append((frame.time, _tile(image, card.track.oval_at(frame.time), card.track.hide)))


def _times(track: Track) -> list[float]:
    """Its best moment, and others spread over it."""
    count = min(_MOST_TILES, 1 + int((track.end - track.start) / _SECONDS_PER_TILE))
    times = track.start + (track.end - track.start) * (np.arange(count) + 0.5) / count
    if track.start <= track.best <= track.end:
        times[np.abs(times - track.best).argmin()] = track.best
    return list(times.tolist())


def _tile(image: Image.Image, oval: Rows, is_hidden: bool) -> bytes:
    x, y, width, height, tilt = oval.tolist()
    side = round(_CONTEXT * max(width, height, 8))
    left, top = round(x - side / 2), round(y - side / 2)
    # A transform never holds more than its result, however large the oval, but does not smooth.
    extent = left, top, left + side, top + side
    tile = image.transform((2 * _TILE,) * 2, Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR)
    angles = np.linspace(0, 2 * np.pi, 41)
    outline = (width * np.cos(angles) + 1j * height * np.sin(angles)) * np.exp(1j * np.radians(tilt)) / side + (1 + 1j)
    points = [(point.real, point.imag) for point in (outline * _TILE).tolist()]
    ImageDraw.Draw(tile).line(points, "#46e16e" if is_hidden else "#ff4646", 3)
    tile.reduce(2).save(encoded := io.BytesIO(), "JPEG", quality=92)
    return encoded.getvalue()


def clock(seconds: float) -> str:
    """As a masks file takes it."""
    minutes, hundredths = divmod(round(max(seconds, 0) * 100), 6000)
    return (f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else f"{minutes}") + f":{hundredths / 100:05.2f}"


class Review:
    """Fills `masked-001.jpg`, `doubtful-001.jpg` and so on, with the cards of one file after another."""

    def __init__(self, folder: Path, guard: Guard) -> None:
        self._earlier = [path for path in folder.glob("*.jpg") if _SHEET_NAME.fullmatch(path.name)]
        for path in (*self._earlier, folder / "masked-001.jpg"):
            guard.check(path)
        self._sheets = {kind: _Sheets(folder, kind) for kind in _HEADINGS}
        self._is_begun = False

    def add(self, cards: list[Card]) -> None:
        self._is_begun = True
        while self._earlier:  # or they would pass for this run's
            self._earlier.pop().unlink(missing_ok=True)
        for card in cards:
            if card.tiles:
                self._sheets["masked" if card.track.hide else "doubtful"].add(card)

    def close(self) -> None:
        for sheets in self._sheets.values() if self._is_begun else ():
            sheets.save()


class _Sheets:
    def __init__(self, folder: Path, kind: str) -> None:
        self._folder, self._kind = folder, kind
        self._number = 1
        self._rows: list[list[Card]] = []

    def add(self, card: Card) -> None:
        if not self._rows or sum(len(each.tiles) for each in (*self._rows[-1], card)) > COLUMNS:
            if len(self._rows) == ROWS:
                self.save()
            self._rows.append([])
        self._rows[-1].append(card)

    def save(self) -> None:
        across, down = _TILE + _GAP, _TILE + _LINES * _LINE + 2 * _GAP
        sheet = Image.new("RGB", (_GAP + COLUMNS * across, _HEADING + len(self._rows) * down), "white")
        draw = ImageDraw.Draw(sheet)
        heading = _HEADINGS[self._kind] + (f", sheet {self._number}" if self._rows else ": none")
        draw.text((_GAP, _GAP), heading, "black", _font(20))
        draw.text((_GAP, _GAP + 26), "This sheet shows faces as they were. Do not publish it.", "#b00000", _font(13))
        for row, cards in enumerate(self._rows):
            x, y = _GAP, _HEADING + row * down
            for card in cards:
                # The tiles of one card touch.
                for index, (time, tile) in enumerate(card.tiles):
                    sheet.paste(Image.open(io.BytesIO(tile)), (x + index * _TILE, y))
                    if card.is_timed:
                        place = x + index * _TILE + 3, y + 2
                        draw.text(place, clock(time), "white", _font(12), stroke_width=2, stroke_fill="black")
                for index, line in enumerate(_caption(card)):
                    text = _shortened(line, len(card.tiles) * _TILE)
                    draw.text((x, y + _TILE + 2 + index * _LINE), text, "black", _font(12))
                x += len(card.tiles) * across
        sheet.save(encoded := io.BytesIO(), "JPEG", quality=90)
        with writing(path := self._folder / f"{self._kind}-{self._number:03}.jpg"):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(path, encoded.getvalue())
        self._number += 1
        self._rows = []


def _caption(card: Card) -> list[str]:
    track = card.track
    when = f"{clock(track.start)} to {clock(track.end)}" if card.is_timed else track.page and f"page {track.page}"
    name = "".join(letter if letter.isprintable() else "?" for letter in card.name)
    return [line for line in (f"track {track.number}, score {track.score:.2f}", when, name) if line]


def _shortened(text: str, width: int) -> str:
    """The end of a path tells the most."""
    shown = text = text[-120:]
    while _font(12).getlength(shown) > width:
        shown = "..." + (text := text[1:])
    return shown


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)

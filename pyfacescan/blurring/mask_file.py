"""Masks as JSON Lines that a person edits. docs/blur.md describes the format.

A line that is not understood stops the run, since passing over it could leave a face in view.
"""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from ..masking.masks import Plan, Region, Track
from ..storage.atomic import write_whole
from ..storage.paths import writing

VERSION = 1
_SMALLEST_SIDE = 2

_Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
_Side = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
_Page = Annotated[int, msgspec.Meta(ge=1)]


class _Line(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    file: str | None = None
    note: str | None = None


class _Searched(_Line, kw_only=True):
    sha256: str
    frames: int


class _Track(_Line, kw_only=True):
    track: int
    path: Annotated[list[tuple[_Number, _Number, _Number, _Side, _Side, _Number]], msgspec.Meta(min_length=1)]
    start: _Number | str | None = None
    end: _Number | str | None = None
    hide: bool = True
    score: _Number = 1.0
    best: _Number = 0.0
    page: _Page | None = None


class _Region(_Line, kw_only=True):
    box: tuple[_Number, _Number, _Number, _Number]
    start: _Number | str | None = None
    end: _Number | str | None = None
    page: _Page | None = None


@dataclass
class _Entry:
    origin: str
    searched: _Searched | None = None
    tracks: list[Track] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)


class MaskFile:
    """Its lines are never changed. Those of files that are searched for the first time are added."""

    def __init__(self, path: Path, names: Collection[str]) -> None:
        """`names` are those of this run's files."""
        self.path = path
        self._entries: dict[str | None, _Entry] = {}
        self._added: list[str] = []
        for number, line in enumerate(self._text().split("\n"), 1):
            if line.strip():
                self._read(line, f"{path}, line {number}")
        self._place_strays({_key(name) for name in names})
        self._by_digest = {entry.searched.sha256: entry for entry in self._entries.values() if entry.searched}

    def masks_for(self, name: str, sha256: str) -> Plan:
        """`frames` is 0 if the file has yet to be searched. A file is known by its name, or else by its content."""
        own = entry = self._entries.get(_key(name), _Entry(""))
        if own.searched and own.searched.sha256 != sha256:
            raise ValueError(
                f"it is not the file that was searched for {own.origin}; delete its lines there to search it again"
            )
        if not own.searched and (entry := self._by_digest.get(sha256, own)) is not own:
            own = _Entry("", None, entry.tracks + own.tracks, entry.regions + own.regions)
        return Plan(entry.searched.frames if entry.searched else 0, own.tracks, own.regions)

    def add(self, name: str, sha256: str, plan: Plan) -> None:
        records = [{"version": VERSION, "file": name, "sha256": sha256, "frames": plan.frames}]
        records += [_record(name, track, is_video=plan.frames > 1 and not track.page) for track in plan.tracks]
        self._added += [json.dumps(record, ensure_ascii=False) + "\n" for record in records]

    def save(self) -> None:
        if self._added:
            text = self._text()
            text += "\n" if text and not text.endswith("\n") else ""
            with writing(self.path):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(self.path, (text + "".join(self._added)).encode())
            self._added.clear()

    def _text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise ValueError(f"{self.path} is not UTF-8 text; save it as UTF-8") from None

    def _read(self, text: str, origin: str) -> None:
        try:
            line = _parse(text)
            entry = self._entries.setdefault(line.file and _key(line.file), _Entry(origin))
            if isinstance(line, _Searched):
                if entry.searched and entry.searched.sha256 != line.sha256:
                    raise ValueError(f"{entry.origin} names another file {line.file!r} too")
                entry.searched = line
            elif isinstance(line, _Track):
                entry.tracks.append(_track(line))
            else:
                entry.regions.append(_region(line, origin))
        except json.JSONDecodeError as error:
            problem = f"not JSON ({error.msg}); each line holds one whole object"
            raise ValueError(f"{origin}, column {error.colno}: {problem}") from None
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise ValueError(f"{origin}: {error}") from None

    def _place_strays(self, names: set[str]) -> None:
        if nameless := self._entries.pop(None, None):
            if len(names) != 1 or len(self._entries) > 1:
                raise ValueError(f'{nameless.origin}: there are several files, so say which "file" this is for')
            entry = self._entries.setdefault(min(names), _Entry(nameless.origin))
            entry.searched = entry.searched or nameless.searched
            entry.tracks += nameless.tracks
            entry.regions += nameless.regions
        for name, entry in self._entries.items():
            if not entry.searched and name not in names:
                raise ValueError(f"{entry.origin}: none of the files is called {name!r}")


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _parse(text: str) -> _Searched | _Track | _Region:
    fields = json.loads(text, object_pairs_hook=_without_repeats)
    if not isinstance(fields, dict):
        raise ValueError("each line holds one object, in { and }")
    if (version := fields.pop("version", VERSION)) not in (VERSION, str(VERSION)):
        raise ValueError(f"its version is {version!r}, and this pyfacescan reads version {VERSION}")
    if "box" in fields:
        return msgspec.convert(fields, _Region, strict=False)
    if "path" in fields or "track" in fields:
        return msgspec.convert(fields, _Track, strict=False)
    if "sha256" in fields:
        return msgspec.convert(fields, _Searched, strict=False)
    raise ValueError('this is not a mask; a region is like {"box": [left, top, right, bottom], "start": 1, "end": 2}')


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if len(fields := dict(pairs)) < len(keys):
        raise ValueError(f'"{max(keys, key=keys.count)}" is there twice')
    return fields


def _span(line: _Track | _Region, start: float, end: float) -> tuple[float, float]:
    start, end = _seconds(line.start, start), _seconds(line.end, end)
    if end < start:
        raise ValueError(f"it ends at {end:g} s, before it starts at {start:g} s")
    return start, end


def _seconds(time: float | str | None, default: float) -> float:
    if not isinstance(time, str):
        return default if time is None else time
    if not re.fullmatch(r"(\d{1,5}(:[0-5]\d){1,2}|\d{1,9})(\.\d+)?", time.strip()):
        raise ValueError(f'{time!r} is not a time; write seconds, such as 83.5, or "1:23.5" or "0:01:23.5"')
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":")))))


def _region(line: _Region, origin: str) -> Region:
    left, top, right, bottom = line.box
    if min(right - left, bottom - top) < _SMALLEST_SIDE:
        raise ValueError("a box is left, top, right and bottom in pixels, and this one has nothing in it")
    return Region(line.box, *_span(line, 0, math.inf), line.page, origin)


def _track(line: _Track) -> Track:
    """An earlier start or a later end holds the oval still. A later start or an earlier end cuts the path short."""
    path = np.array(line.path, np.float64)
    if (np.diff(path[:, 0]) <= 0).any():
        raise ValueError('the times in "path" have to rise')
    whole = Track(line.track, path, line.score)
    start, end = _span(line, whole.start, whole.end)
    times = np.unique([start, *path[(path[:, 0] > start) & (path[:, 0] < end), 0], end])
    if not np.array_equal(times, path[:, 0]):
        path = np.column_stack([times, [whole.oval_at(time) for time in times]])
    return Track(line.track, path, line.score, line.best, line.hide, line.page)


def _record(name: str, track: Track, is_video: bool) -> dict[str, Any]:
    record: dict[str, Any] = {"file": name, "track": track.number, "hide": track.hide, "score": track.score}
    if track.page:
        record["page"] = track.page
    if is_video:
        record |= {"start": track.start, "end": track.end, "best": track.best}
    return record | {"path": [[time, *map(round, oval)] for time, *oval in track.path.tolist()]}

"""JSON Lines, a line for each frame or event. docs/jsonl.md and docs/visits.md define the records."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import uuid
from collections.abc import Callable
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..faces import Faces
from ..pipeline.events import PUBLIC_KINDS, Event
from ..pipeline.results import Result
from ..storage.paths import Guard, was_removed, writing
from . import Output

STANDARD_OUTPUT = ("-", "/dev/stdout")
# Frames and events may share it, and a pipe takes a long line in pieces.
_TURNS_AT_STANDARD_OUTPUT = threading.Lock()


def record_of(result: Result, run: str | None = None) -> dict[str, Any]:
    record = {
        "source": result.source,
        "frame": result.frame,
        "time": round(result.time, 6),
        "width": result.width,
        "height": result.height,
        "faces": _faces(result.faces) if len(result.faces) else [],
    }
    if run:
        record |= {"utc": result.utc.isoformat(timespec="milliseconds"), "run": run}
    return record


def _faces(faces: Faces) -> list[dict[str, Any]]:
    # Rounded as doubles, or 0.98 would be written as 0.9800000190734863.
    columns = {"box": faces.xyxy.astype(np.float64).round(1), "score": faces.scores.astype(np.float64).round(4)}
    if faces.landmarks is not None:
        columns["landmarks"] = faces.landmarks.astype(np.float64).round(1)
    lists = {key: column.tolist() for key, column in columns.items()}
    if faces.ids is not None:
        lists["id"] = faces.ids.tolist()
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


class JsonLines(Output):
    """Writes each line whole and at once. A live log is appended to, and its lines carry the time of day.

    If the target is the standard output and its reader leaves, `on_hangup` is called in place of an error.
    """

    takes: tuple[type, ...] = (Result,)
    depth = 10_000
    retries = True
    option = "jsonl"

    def __init__(
        self,
        target: str,
        guard: Guard,
        live: bool,
        only_faces: bool = False,
        on_hangup: Callable[[], None] | None = None,
    ) -> None:
        super().__init__(self.option)
        self._path = None if target in STANDARD_OUTPUT else Path(target)
        self._live, self._only_faces = live, only_faces
        self._on_hangup = None if self._path else on_hangup
        self._turn = threading.Lock() if self._path else _TURNS_AT_STANDARD_OUTPUT
        self._run = uuid.uuid4().hex[:16] if live else None
        self._file: FileIO | None = None
        self._stale = False
        self._line_start = b""
        if self._path:
            guard.check(self._path, replacing=not live)
            guard.reserve(self._path)
            # A batch waits for a result, so that one which fails at once replaces nothing. A FIFO waits for a reader.
            if live and not self._path.is_fifo():
                self._open()

    def start(self) -> None:
        """Make the file now, though nothing may come to be written in it."""
        self._current_file()

    def reopen(self) -> None:
        self._stale = self._path is not None

    def accept(self, item: Result | Event) -> Result | Event | None:
        if isinstance(item, Event):
            return item if item.kind in PUBLIC_KINDS else None
        return item.without_picture() if len(item.faces) or not self._only_faces or self._stale else None

    def write(self, item: Result | Event) -> None:
        file = self._current_file()
        if isinstance(item, Event):
            record = item.record(self._live)
        elif self._only_faces and not len(item.faces):
            return
        else:
            record = record_of(item, self._run)
        try:
            with self._turn, writing(self._path or "the standard output"):
                write_line(file, self._line_start + msgspec.json.format(msgspec.json.encode(record), indent=0) + b"\n")
            self._line_start = b""
        except BrokenPipeError:
            if self._on_hangup:
                self._on_hangup()
            elif self._live or self._path:
                self.close()
                raise OSError(f"the reader of {self._path or 'the standard output'} has left") from None
            else:
                raise

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _current_file(self) -> FileIO:
        if self._stale or not self._file:
            return self._open()
        if self._live and self._path and was_removed(self._file.fileno(), self._path):
            self.status.lose(f"{self._path} was removed while it was being written; starting it again")
            return self._open()
        return self._file

    def _open(self) -> FileIO:
        self.close()
        self._stale = False
        if self._path is None:
            self._file = FileIO(sys.stdout.fileno(), "w", closefd=False)
            return self._file
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = FileIO(self._path, "a" if self._live else "w")
            self._line_start = b"\n" * _ends_in_mid_line(self._path)  # as after a power cut
        return self._file


class EventLines(JsonLines):
    takes = (Event,)
    option = "events"


def write_line(file: FileIO, line: bytes) -> None:
    written = 0
    try:
        while written < len(line):
            written += os.write(file.fileno(), line[written:])
    except OSError:
        if written:
            with contextlib.suppress(OSError):  # a pipe cannot take back half a line
                file.truncate(file.tell() - written)
        raise


def _ends_in_mid_line(path: Path) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"

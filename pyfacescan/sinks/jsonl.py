"""JSON Lines, one line a frame. docs/jsonl.md defines the record."""

from __future__ import annotations

import contextlib
import os
import sys
import uuid
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..faces import Faces
from ..pipeline.results import Result
from ..storage.paths import Guard, writing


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


class JsonLines:
    """Writes each line whole and at once. A live log is appended to, and its lines carry `utc` and `run`."""

    def __init__(self, target: str, guard: Guard, live: bool, only_faces: bool = False) -> None:
        self._path = None if target == "-" else Path(target)
        self._live, self._only_faces = live, only_faces
        self._run = uuid.uuid4().hex[:16] if live else None
        self._file: FileIO | None = None
        self._stale = False
        if self._path:
            guard.check(self._path, replacing=not live)
            guard.reserve(self._path)
        # Otherwise it waits for a result, so that a run which fails at once replaces nothing.
        if live:
            self._open()

    def reopen(self) -> None:
        """Open the path afresh before the next line, for log rotation. A signal handler may call this."""
        self._stale = self._path is not None

    def write(self, result: Result) -> None:
        file = self._open() if self._stale or not self._file else self._file
        if self._only_faces and not len(result.faces):
            return
        line = msgspec.json.format(msgspec.json.encode(record_of(result, self._run)), indent=0) + b"\n"
        written = 0
        try:
            while written < len(line):
                written += os.write(file.fileno(), line[written:])
        except OSError:
            if written:
                with contextlib.suppress(OSError):  # a pipe cannot take back half a line
                    file.truncate(file.tell() - written)
            with writing(self._path or "the standard output"):
                raise

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self) -> FileIO:
        self.close()
        self._stale = False
        if self._path is None:
            self._file = FileIO(sys.stdout.fileno(), "w", closefd=False)
            return self._file
        with writing(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = FileIO(self._path, "a" if self._live else "w")
            if _ends_in_mid_line(self._path):  # as after a power cut
                self._file.write(b"\n")
        return self._file


def _ends_in_mid_line(path: Path) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"

"""A row for each face, as CSV or Parquet. docs/archives.md defines the columns."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..pipeline.results import Result
from ..storage.paths import Guard, writing
from .jsonl import write_line

FORMAT_VERSION = 1
_LANDMARKS = [
    f"{part}_{axis}" for part in ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right") for axis in "xy"
]
COLUMNS = {
    "source": "string",
    "frame": "int64",
    "time": "float64",
    "id": "int64",
    **dict.fromkeys(["left", "top", "right", "bottom", "score", "quality", *_LANDMARKS], "float64"),
    "crop": "string",
    "image_width": "int64",
    "image_height": "int64",
}
_ROWS_IN_A_GROUP = 8192
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")

Row = list[Any]


class Table:
    """The file is made with the first result, so that a run which fails at once replaces nothing."""

    def __init__(self, path: Path, guard: Guard) -> None:
        suffix = path.suffix.lower()
        if suffix not in (".csv", ".parquet"):
            raise ValueError(f"{path}: the name of a table ends in .csv or .parquet")
        if suffix == ".parquet" and not find_spec("pyarrow"):
            raise ValueError(f'{path}: Parquet needs pyarrow; run: pip install "pyfacescan[table]", or write .csv')
        guard.check(path)
        guard.reserve(path)
        self._path, self._kind = path, _Csv if suffix == ".csv" else _Parquet
        self._writer: _Csv | _Parquet | None = None

    def write(self, result: Result, crops: Sequence[str | None] | None = None) -> None:
        if self._writer and not len(result.faces):
            return
        with writing(self._path):
            if not self._writer:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._writer = self._kind(self._path)
            self._writer.add(_rows_of(result, crops))

    def close(self) -> None:
        if self._writer:
            with writing(self._path):
                self._writer.close()


def _rows_of(result: Result, crops: Sequence[str | None] | None) -> list[Row]:
    faces = result.faces
    count = len(faces)
    absent: list[Any] = [None] * count

    def rounded(array: Any, digits: int, otherwise: list[Any]) -> Any:
        # As doubles, like the JSON Lines record, so that the two agree to the digit.
        return otherwise if array is None else array.astype(np.float64).round(digits).tolist()

    columns = zip(
        absent if faces.ids is None else faces.ids.tolist(),
        rounded(faces.xyxy, 1, absent),
        rounded(faces.scores, 4, absent),
        rounded(faces.quality, 4, absent),
        rounded(None if faces.landmarks is None else faces.landmarks.reshape(count, 10), 1, [[None] * 10] * count),
        crops or absent,
        strict=True,
    )
    head, size = (result.source, result.frame, round(result.time, 6)), (result.width, result.height)
    return [
        [*head, face_id, *box, score, quality, *points, crop, *size]
        for face_id, box, score, quality, points, crop in columns
    ]


class _Csv:
    """Each result's rows are written whole and at once."""

    def __init__(self, path: Path) -> None:
        self._file = io.FileIO(path, "w")
        write_line(self._file, ",".join(COLUMNS).encode() + b"\n")

    def add(self, rows: list[Row]) -> None:
        for row in rows:
            for column in (0, -3):
                # A spreadsheet would run it. With ./ before it, it is text and still the file's path.
                if row[column] and row[column].startswith(_FORMULA_STARTS):
                    row[column] = f"./{row[column]}"
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
        write_line(self._file, text.getvalue().encode())

    def close(self) -> None:
        self._file.close()


class _Parquet:
    def __init__(self, path: Path) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        self._schema = pa.schema(COLUMNS, {"pyfacescan.table": str(FORMAT_VERSION)})
        self._file = path.open("wb")
        self._writer = ParquetWriter(self._file, self._schema)
        self._rows: list[Row] = []

    def add(self, rows: list[Row]) -> None:
        self._rows += rows
        if len(self._rows) >= _ROWS_IN_A_GROUP:
            self._flush()

    def close(self) -> None:
        with self._file, self._writer:
            self._flush()

    def _flush(self) -> None:
        import pyarrow as pa

        rows, self._rows = self._rows, []
        if rows:
            self._writer.write_batch(pa.record_batch(list(zip(*rows, strict=True)), schema=self._schema))

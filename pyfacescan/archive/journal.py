"""What a run has found and written so far, so that the next can go on from there. docs/archives.md has the format.

The lines and rows of a resumed run are written afresh, from the journal where a file was finished. So they are those
of a run that never stopped, however the last one ended.
"""

from __future__ import annotations

import json
import logging
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..media.packets import Packet
from ..sources.files import name_of
from ..storage.paths import Guard, writing
from .findings import Failure, Finding, Picture, decoded, encoded, packed

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"face")
_FINDINGS_IN_A_PART = 1000
_RUN = b""  # stands for an input where a file belongs to the whole run
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT);
CREATE TABLE inputs (input BLOB PRIMARY KEY, stamp TEXT, finished INTEGER) WITHOUT ROWID;
CREATE TABLE parts (input BLOB, findings BLOB);
CREATE INDEX parts_by_input ON parts (input);
CREATE TABLE made (input BLOB, path BLOB, size INTEGER, PRIMARY KEY (input, path)) WITHOUT ROWID;
COMMIT;
"""

_log = logging.getLogger(__name__)


class Journal:
    def __init__(self, path: Path, settings: Mapping[str, object], guard: Guard, overwrite: bool) -> None:
        """`settings` are all that the findings depend on. With others, `overwrite` starts afresh."""
        self._path, self._guard = path, guard
        guard.check(path, replacing=False)
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=0)
        try:
            with self._explained():
                self._open()
                self._adopt({name: json.dumps(value) for name, value in settings.items()}, overwrite)
        except BaseException:
            self._db.close()
            raise

    def unfinished(self, paths: Iterable[str], overlays: Mapping[str, str]) -> list[str]:
        """Those that have to be searched. What earlier runs wrote of them is removed."""
        left, known = [], 0
        with self._explained(), self._db as db:
            for path in paths:
                key, stamp = os.fsencode(path), _stamp_of(path, overlays.get(name_of(path)))
                before, finished = db.execute(
                    "SELECT max(stamp), max(finished) FROM inputs WHERE input = ?", (key,)
                ).fetchone()
                known += bool(finished)
                if finished and stamp and stamp == before and self._is_intact(key):
                    continue
                if finished:
                    what = "what was written of it has changed" if stamp == before else "it has changed"
                    _log.info("%s: %s, so it is searched again", name_of(path), what)
                self._forget(key)
                db.execute("REPLACE INTO inputs VALUES (?, ?, 0)", (key, stamp))
                left.append(path)
                known -= bool(finished)
            absent = db.execute("SELECT count(*) FROM inputs WHERE finished").fetchone()[0] - known
        if absent:
            _log.warning("files that were finished before and are no longer among the inputs: %d", absent)
        return left

    def replay(self, path: str) -> Iterator[Finding]:
        """The findings of a finished file. Its pictures come without their data."""
        with self._explained():
            query = "SELECT findings FROM parts WHERE input = ? ORDER BY rowid"
            for (data,) in self._db.execute(query, (os.fsencode(path),)):
                yield from decoded(data, name_of(path))

    @contextmanager
    def recording(self, path: str, findings: Iterable[Finding]) -> Iterator[Iterator[Finding]]:
        """The same findings, noted on their way. The file is finished once they are all written without an error."""
        key, is_final = os.fsencode(path), True
        part: list[list[Any]] = []

        def store() -> None:
            with self._explained():
                self._db.execute("INSERT INTO parts VALUES (?, ?)", (key, encoded(part)))
            part.clear()

        def noted() -> Iterator[Finding]:
            nonlocal is_final
            for finding in findings:
                if isinstance(finding, Failure):
                    is_final &= finding.is_lasting
                if not isinstance(finding, Packet):
                    part.append(packed(finding._replace(data=b"") if isinstance(finding, Picture) else finding))
                if len(part) == _FINDINGS_IN_A_PART:
                    store()
                yield finding

        yield noted()
        store()
        with self._explained(), self._db as db:
            sizes = [(_size_of(made), key, made) for made, _ in self._made(key)]
            db.executemany("UPDATE made SET size = ? WHERE input = ? AND path = ?", sizes)
            db.execute("UPDATE inputs SET finished = ? WHERE input = ?", (is_final, key))

    def claim(self, made: Path, path: str = "") -> None:
        """Note that `made` is about to be written, for the input `path` or else for the whole run."""
        with self._explained(), self._db as db:
            db.execute("REPLACE INTO made VALUES (?, ?, NULL)", (os.fsencode(path), os.fsencode(made)))

    def claimed_for_the_run(self) -> list[Path]:
        with self._explained():
            return [Path(os.fsdecode(made)) for made, _ in self._made(_RUN)]

    def close(self) -> None:
        self._db.close()

    def _open(self) -> None:
        db = self._db
        # One run at a time. With this the log needs no shared memory either, which network drives lack.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        application, version = (db.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version"))
        is_new = not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        if not is_new and application != _APPLICATION_ID:
            raise OSError(f"{self._path} is in the way of --resume, and is not a journal")
        if version > FORMAT_VERSION:
            raise OSError(f"{self._path} was written by a newer pyfacescan")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        if is_new:
            db.executescript(_SCHEMA)

    def _adopt(self, settings: dict[str, str], overwrite: bool) -> None:
        with self._db as db:
            before = dict(db.execute("SELECT name, json FROM settings"))
            changed = [name for name in settings if before.get(name, "null") != settings[name]]
            if changed and not overwrite and db.execute("SELECT 1 FROM inputs WHERE finished").fetchone():
                name = changed[0]
                raise ValueError(
                    f"{self._path} is of a run with other settings ({name} was {before.get(name, 'null')}, "
                    f"and is {settings[name]}); pass --overwrite to start afresh"
                )
            if changed:
                db.execute("DELETE FROM inputs")
            if {"--crops", "--output"} & set(changed):  # what was written elsewhere stays
                db.execute("DELETE FROM made WHERE input != ?", (_RUN,))
            db.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def _made(self, key: bytes) -> list[tuple[bytes, int | None]]:
        return self._db.execute("SELECT path, size FROM made WHERE input = ?", (key,)).fetchall()

    def _is_intact(self, key: bytes) -> bool:
        return all(_size_of(made) == size for made, size in self._made(key))

    def _forget(self, key: bytes) -> None:
        for made, size in self._made(key):
            path = Path(os.fsdecode(made))
            # A power cut can leave one empty. One of any other size is someone else's by now.
            if (size is None or (_size_of(made) or 0) in (0, size)) and not self._guard.is_input(path):
                self._guard.discard(path)
        self._db.execute("DELETE FROM made WHERE input = ?", (key,))
        self._db.execute("DELETE FROM parts WHERE input = ?", (key,))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with writing(self._path):
                yield
        except sqlite3.Error as error:
            reason = "another run is using it" if "locked" in str(error) else error
            raise OSError(f"cannot use the journal {self._path}: {reason}") from None


def _stamp_of(path: str, overlay: str | None) -> str | None:
    """What has to be the same for a file to count as finished. A pipe has none."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        if stat.S_ISREG(status.st_mode):
            return json.dumps([status.st_size, status.st_mtime_ns, overlay])
    return None


def _size_of(path: bytes) -> int | None:
    try:
        return os.stat(path).st_size  # noqa: PTH116
    except OSError:
        return None

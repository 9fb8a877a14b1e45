"""Visits in SQLite. docs/web.md defines the file."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Sized
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"PFSH")
# A changed visit is inserted anew, so `revision` says what has changed since a reader last looked.
# Pictures have a table of their own, so that a page of visits is a few pages of the file.
_SCHEMA = f"""
BEGIN;
CREATE TABLE visits (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    visit TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    started REAL NOT NULL,
    duration REAL NOT NULL,
    state TEXT NOT NULL,
    id INTEGER,
    best TEXT,
    snapshot TEXT,
    clip TEXT,
    clip_time REAL
);
CREATE INDEX by_time ON visits (started, visit, source);
CREATE INDEX by_source ON visits (source, started, visit);
CREATE INDEX by_snapshot ON visits (snapshot) WHERE snapshot IS NOT NULL;
CREATE INDEX by_clip ON visits (clip) WHERE clip IS NOT NULL;
CREATE INDEX still_open ON visits (state) WHERE state = 'open';
CREATE TABLE pictures (visit TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TRIGGER with_its_picture AFTER DELETE ON visits BEGIN DELETE FROM pictures WHERE visit = old.visit; END;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_COLUMNS = "visit, source, started, duration, state, id, best, snapshot, clip, clip_time"
_SELECT = f"SELECT {_COLUMNS}, revision, visit IN (SELECT visit FROM pictures) FROM visits"
MOST_IN_MEMORY = 500
_DELETED_AT_ONCE = 200
_PASSING_ERRORS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR")


class _Passing(OSError):
    """Trouble that may go by itself."""


class Visit(NamedTuple):
    visit: str
    source: str
    started: float
    """Unix time."""
    duration: float
    state: Literal["open", "ended", "interrupted"]
    id: int | None = None
    best: dict[str, Any] | None = None
    snapshot: Path | None = None
    clip: Path | None = None
    clip_time: float | None = None
    revision: int = 0
    has_picture: bool = False


class History:
    """Any thread may call it. Without a `path` it holds the latest visits in memory. Trouble is an `OSError`."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path and path.absolute()
        self._name = str(path or "the history")
        self._writing = threading.Lock()
        self._writer: sqlite3.Connection | None = None
        # A full disk must not refuse the run that would make room on it, and send the alerts.
        with suppress(_Passing):
            self.open()

    @property
    def is_open(self) -> bool:
        return self._writer is not None

    def open(self) -> None:
        with self._change():
            pass

    def save(self, *visits: Visit, jpeg: bytes | None = None) -> None:
        """Add or replace visits. Without a `jpeg` each keeps the picture that it has."""
        with self._change() as database:
            for visit in visits:
                files = self._stored(visit.snapshot), self._stored(visit.clip)
                row = (visit.visit, as_text(visit.source), *visit[2:6], json.dumps(visit.best), *files, visit.clip_time)
                database.execute(f"REPLACE INTO visits ({_COLUMNS}) VALUES ({_slots(row)})", row)
                if jpeg:
                    database.execute("REPLACE INTO pictures VALUES (?, ?)", (visit.visit, jpeg))
            if not self.path:
                oldest = "SELECT revision FROM visits ORDER BY started DESC LIMIT -1 OFFSET ?"
                database.execute(f"DELETE FROM visits WHERE revision IN ({oldest})", (MOST_IN_MEMORY,))

    def newest(
        self, limit: int, source: str | None = None, since: float | None = None, before: tuple[float, str] | None = None
    ) -> list[Visit]:
        """Newest first. `before` is a time and a visit, so that a page may end among visits that start together."""
        conditions = {
            "source = ?": None if source is None else (source,),
            "started >= ?": None if since is None else (since,),
            "(started, visit) < (?, ?)": before,
        }
        given = {condition: values for condition, values in conditions.items() if values}
        clauses = f"WHERE {' AND '.join(given) or 1} ORDER BY started DESC, visit DESC LIMIT ?"
        return self._visits(clauses, *(value for values in given.values() for value in values), limit)

    def changed(self, revision: int, limit: int) -> list[Visit]:
        """Those added or changed after `revision`, in the order of the changes."""
        return self._visits("WHERE revision > ? ORDER BY revision LIMIT ?", revision, limit)

    def counts(self, since: float, before: float, seconds: float) -> list[tuple[str, int, int]]:
        """Source, slot and number of visits, for each slot of so many `seconds` in which some started."""
        slot = "CAST((started - ?) / ? AS INTEGER)"
        query = f"SELECT source, {slot}, count(*) FROM visits WHERE started >= ? AND started < ? GROUP BY 2, 1"
        return self._read(query, since, seconds, since, before)

    def revision(self) -> int:
        return int(self._read("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")[0][0])

    def find(self, visit: str) -> Visit | None:
        return next(iter(self._visits("WHERE visit = ?", visit)), None)

    def pictures(self, *visits: str) -> dict[str, bytes]:
        return dict(self._read(f"SELECT visit, jpeg FROM pictures WHERE visit IN ({_slots(visits)})", *visits))

    def expire(self, source: str, before: float) -> int:
        """Delete some of the visits that were over by then, and say how many. Few enough not to hold up a `save`."""
        old = "source = :source AND started < :before AND started + duration < :before AND state != 'open'"
        with self._change() as database:
            return database.execute(
                f"DELETE FROM visits WHERE revision IN (SELECT revision FROM visits WHERE {old} LIMIT :limit)",
                {"source": as_text(source), "before": before, "limit": _DELETED_AT_ONCE},
            ).rowcount

    def forget(self, file: Path, with_visits: bool = True) -> int:
        """Stop naming a file. `with_visits`, delete those whose last file it was, and say how many."""
        deleted, stored = 0, (self._stored(file),)
        with self._change() as database:
            for this, other in (("snapshot", "clip"), ("clip", "snapshot")):
                if with_visits:
                    bare = f"{this} = ? AND {other} IS NULL AND state != 'open'"
                    deleted += database.execute(f"DELETE FROM visits WHERE {bare}", stored).rowcount
                database.execute(f"UPDATE visits SET {this} = NULL WHERE {this} = ?", stored)
        return deleted

    def scrub(self) -> None:
        """Leave nothing of deleted visits in the write-ahead log either."""
        with self._change() as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """The next change opens the path afresh."""
        with self._writing:
            if self._writer:
                self._writer.close()
            self._writer = None

    def _connect(self) -> sqlite3.Connection:
        with self._errors("open"):
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            database = sqlite3.connect(self.path or ":memory:", timeout=2, check_same_thread=False)
            try:
                self._check_or_create(database)
                database.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                    "UPDATE visits SET state = 'interrupted' WHERE state = 'open';"
                )
            except BaseException:
                database.close()
                raise
            return database

    def _check_or_create(self, database: sqlite3.Connection) -> None:
        application, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            database.executescript(_SCHEMA)
        elif application != _APPLICATION_ID:
            raise OSError(f"{self._name} is another program's database, and is left as it is")
        elif version > SCHEMA_VERSION:
            raise OSError(f"{self._name} has history version {version}, which needs a newer pyfacescan")

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self._errors("write"):
            self._writer = self._writer or self._connect()
            with self._writer:
                yield self._writer

    def _read(self, query: str, *values: object) -> list[Any]:
        if not self.path:
            with self._change() as database:
                return database.execute(query, values).fetchall()
        # With a connection of its own, a reader never waits for the writer.
        with self._errors("read"), closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(query, values).fetchall()

    def _visits(self, clauses: str, *values: object) -> list[Visit]:
        return [
            Visit._make((*first, json.loads(best), self._file(snapshot), self._file(clip), clip_time, revision, has))
            for *first, best, snapshot, clip, clip_time, revision, has in self._read(f"{_SELECT} {clauses}", *values)
        ]

    def _stored(self, file: Path | None) -> str | bytes | None:
        """A file in or below the history's folder is named from there, so that the folder can be moved."""
        if file is None:
            return None
        file = file.absolute()
        name = str(file.relative_to(self.path.parent) if self.path and self.path.parent in file.parents else file)
        return name if name == as_text(name) else os.fsencode(name)

    def _file(self, stored: str | bytes | None) -> Path | None:
        return None if stored is None else Path(self.path.parent if self.path else "", os.fsdecode(stored))

    @contextmanager
    def _errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = _Passing if getattr(error, "sqlite_errorname", "").startswith(_PASSING_ERRORS) else OSError
            raise kind(f"cannot {verb} {self._name}: {error}") from None


def _slots(values: Sized) -> str:
    return ", ".join("?" * len(values))


def as_text(name: str) -> str:
    """A name that came from a file's may hold bytes that are not UTF-8."""
    return name.encode(errors="replace").decode()

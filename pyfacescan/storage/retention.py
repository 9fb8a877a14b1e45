"""Deleting our old recordings and snapshots, and nothing else."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .shelf import Shelf

DAY_SECONDS = 86_400
_SWEEP_SECONDS = 1.0
# New files are reported as they come, so the folders are listed only for what others did to them.
_LISTING_SECONDS = 3600.0

_log = logging.getLogger(__name__)


class _Kept(NamedTuple):
    modified: float
    size: int
    shelf: Shelf


class Retention:
    """Deletes a shelf's files after its number of `days`, and the oldest of all while they exceed `most_bytes`."""

    def __init__(self, days: Mapping[Shelf, float | None], most_bytes: int | None = None) -> None:
        self.on_delete: list[Callable[[Path], None]] = []
        """Each is called with every deleted path, in this object's thread."""
        self._seconds = {shelf: (kept or math.inf) * DAY_SECONDS for shelf, kept in days.items()}
        self._most_bytes = most_bytes or math.inf
        self._kept: dict[Path, _Kept] = {}
        self._bytes, self._next_expiry, self._next_listing = 0, math.inf, -math.inf
        self._released: deque[tuple[Shelf, Path]] = deque()
        for shelf in days:
            shelf.on_release = lambda shelf, path: self._released.append((shelf, path))
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pyfacescan retention", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(1.0)

    def sweep(self) -> None:
        if time.monotonic() >= self._next_listing:
            self._next_listing = time.monotonic() + _LISTING_SECONDS
            self._list()
        while self._released:
            self._note(*self._released.popleft())
        room, now = self._most_bytes - self._bytes_in_use(), time.time()
        if self._bytes <= room and now < self._next_expiry:
            return
        if self._bytes > room:  # what the user has moved away since must not cost another file its place
            for path in [path for path in self._kept if not path.exists()]:
                self._forget(path)
        for path, kept in sorted(self._kept.items(), key=lambda item: item[1].modified):
            if now >= self._expiry(kept):
                self._delete(path, f"it is over {self._seconds[kept.shelf] / DAY_SECONDS:g} days old")
            elif self._bytes > room:
                self._delete(path, "it is the oldest, and the files are over their size limit")
        self._next_expiry = min(map(self._expiry, self._kept.values()), default=math.inf)

    def _run(self) -> None:
        self.sweep()
        while not self._closing.is_set():
            self._closing.wait(_SWEEP_SECONDS)
            self.sweep()

    def _list(self) -> None:
        for shelf in self._seconds:
            for path in shelf.pattern.existing(shelf.name):
                if path not in self._kept:
                    self._note(shelf, path)

    def _note(self, shelf: Shelf, path: Path) -> None:
        with suppress(OSError):
            if path not in shelf.in_use and shelf.owns(path):
                status = path.stat()
                self._forget(path)
                kept = self._kept[path] = _Kept(status.st_mtime, status.st_size, shelf)
                self._bytes += kept.size
                self._next_expiry = min(self._next_expiry, self._expiry(kept))

    def _forget(self, path: Path) -> None:
        if kept := self._kept.pop(path, None):
            self._bytes -= kept.size

    def _expiry(self, kept: _Kept) -> float:
        return kept.modified + self._seconds[kept.shelf]

    def _bytes_in_use(self) -> int:
        total = 0
        for shelf in self._seconds:
            for path in shelf.in_use.copy():
                with suppress(OSError):
                    total += path.stat().st_size
        return total

    def _delete(self, path: Path, why: str) -> None:
        modified, _, shelf = self._kept[path]
        self._forget(path)
        try:
            if path in shelf.in_use or not shelf.owns(path):
                return
            if path.stat().st_mtime > modified:
                self._note(shelf, path)
                return
            path.unlink()
        except OSError as error:
            _log.warning("cannot delete %s: %s", path, str(error.strerror).lower())
            return
        _log.info("deleted %s: %s", path, why)
        shelf.guard.remove_empty_folders(path.parent, shelf.pattern.root)
        for listener in self.on_delete:
            listener(path)

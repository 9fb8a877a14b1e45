"""Deleting old segments and snapshots, and nothing else.

Each carries a mark made from its own name and its camera's. A stranger's file has none, and a renamed copy or another
camera's file has the wrong one.
"""

from __future__ import annotations

import hashlib
import logging
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from .paths import Pattern

_HEAD_BYTES = 16_384
_SWEEP_SECONDS = 600.0
_DAY_SECONDS = 86_400

_log = logging.getLogger(__name__)


def mark_of(path: Path, name: str) -> str:
    return "pyfacescan-" + hashlib.sha256(os.fsencode(f"{name}/{path.name}")).hexdigest()[:16]


class Retention:
    """Sweeps now and then, in its own thread, the files that `places` may have named: pairs of pattern and name."""

    def __init__(self, days: float, places: Sequence[tuple[Pattern, str]], in_use: set[Path]) -> None:
        self._seconds, self._places, self._in_use = days * _DAY_SECONDS, places, in_use
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pyfacescan retention", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(0.1)

    def _run(self) -> None:
        while True:
            for pattern, name in self._places:
                for path in pattern.existing(name):
                    self._delete_if_expired(path, name)
            if self._closing.wait(min(_SWEEP_SECONDS, max(1.0, self._seconds / 10))):
                return

    def _delete_if_expired(self, path: Path, name: str) -> None:
        try:
            if path.is_symlink() or not path.is_file() or time.time() - path.stat().st_mtime < self._seconds:
                return
            with path.open("rb") as file:
                ours = mark_of(path, name).encode() in file.read(_HEAD_BYTES)
            if ours and path.resolve() not in self._in_use:
                path.unlink()
        except OSError as error:
            _log.warning("cannot clear %s away: %s", path, error.strerror)

"""One camera's files of one kind, and how they are known again.

Each carries a mark made from its camera's name and its own full path. A stranger's file has none, and a file that was
renamed, moved or copied has the wrong one.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from .paths import Guard, Pattern

_HEAD_BYTES = 16_384


class Shelf:
    def __init__(self, pattern: Pattern, name: str, guard: Guard) -> None:
        self.pattern, self.name, self.guard = pattern, name, guard
        self.in_use: set[Path] = set()
        self.on_release: Callable[[Shelf, Path], None] = lambda *_: None

    def check(self) -> None:
        """Raise now for what would stop the first file."""
        self.guard.check(self.pattern.path(self.name, datetime.now()), replacing=not self.pattern.is_timed)

    def create(self, unix_time: float, tail: str = "") -> Path:
        """A new empty file, which is in use until it is released or discarded."""
        path = self.pattern.path(self.name, datetime.fromtimestamp(unix_time, UTC))
        path = self.guard.create(path.with_stem(path.stem + tail), numbered=self.pattern.is_timed)
        self.in_use.add(path)
        return path

    def release(self, path: Path) -> None:
        self.in_use.discard(path)
        self.on_release(self, path)

    def discard(self, path: Path) -> None:
        self.guard.discard(path)
        self.in_use.discard(path)

    def mark_of(self, path: Path) -> str:
        return "pyfacescan-" + hashlib.sha256(os.fsencode(f"{self.name}\0{path.resolve()}")).hexdigest()[:16]

    def owns(self, path: Path) -> bool:
        """Whether we wrote this file, at this very path."""
        if path.is_symlink() or not path.is_file() or self.guard.is_input(path):
            return False
        with path.open("rb") as file:
            return self.mark_of(path).encode() in file.read(_HEAD_BYTES)

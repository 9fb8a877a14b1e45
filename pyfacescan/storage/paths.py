"""Naming output files, and keeping them from replacing anything by accident."""

from __future__ import annotations

import glob
import os
import re
import stat
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

import av
import numpy as np

from .atomic import write_whole

_TIME_CODE = re.compile(r"%[-_]?[A-Za-z]")
_LONGEST_STEM_BYTES = 160


def file_stem(source_name: str) -> str:
    """A camera's name as part of a file name, on any system."""
    stem = re.sub(r"[^\w.-]+", "_", re.sub(r"^(\w+://|/dev/)", "", source_name)).strip("._") or "camera"
    return stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")


@dataclass(frozen=True)
class Pattern:
    """A path with `{name}` and strftime codes in it."""

    text: str
    is_literal: bool = False

    @classmethod
    def literal(cls, path: Path) -> Pattern:
        """The pattern that gives this very path, whatever signs are in it."""
        return cls(str(path), True)

    @property
    def is_timed(self) -> bool:
        return not self.is_literal and bool(_TIME_CODE.search(self.text.replace("%%", "")))

    @property
    def root(self) -> Path:
        """The folder that is the same for every name and time."""
        return Path(re.split(r"%|\{name}", self.text)[0] + "_").parent

    def timed(self) -> Pattern:
        """This pattern, with the time before its suffix if it had none."""
        root, suffix = os.path.splitext(self.text)  # noqa: PTH122
        return self if self.is_timed else Pattern(f"{root}-%Y%m%d-%H%M%S{suffix}")

    def path(self, name: str, when: datetime) -> Path:
        if self.is_literal:
            return Path(self.text)
        # The name goes in last, so that a % in it stays as it is.
        text = re.sub(f"%%|{_TIME_CODE.pattern}", lambda code: when.astimezone().strftime(code[0]), self.text)
        return Path(text.replace("{name}", name))

    def existing(self, name: str) -> list[Path]:
        """The files that this pattern may have named."""
        root, suffix = os.path.splitext(glob.escape(self.text))  # noqa: PTH122
        wildcard = re.sub(f"%%|{_TIME_CODE.pattern}", "*", root) + "*" + suffix
        return [Path(found) for found in glob.glob(wildcard.replace("{name}", glob.escape(name)))]  # noqa: PTH207


class Guard:
    """Every output file is created through this."""

    def __init__(self, inputs: Iterable[Path], overwrite: bool) -> None:
        self._inputs = np.fromiter(filter(None, map(_identity, inputs)), np.int64)  # there may be millions
        self._overwrite = overwrite
        self._ours: set[Path] = set()
        self._lock = threading.Lock()

    def is_input(self, path: Path) -> bool:
        return (identity := _identity(path)) is not None and identity in self._inputs

    def check(self, path: Path, replacing: bool = True) -> None:
        """Raise if `path` may not be written. What is appended to, or numbered if taken, is not being replaced."""
        if path.is_dir():
            raise OSError(f"{path} is a folder, where a file is wanted")
        identity = _identity(path)
        if identity and identity in self._inputs:
            raise OSError(f"{path} is an input, and is never written to")
        if identity and replacing and not self._overwrite and path.absolute() not in self._ours:
            raise OSError(f"{path} exists; pass --overwrite to replace it")
        if not path.exists():
            check_folder(path.parent)

    def reserve(self, path: Path) -> None:
        """Keep this run's other outputs away from `path`."""
        self._ours.add(path.absolute())

    def create(self, path: Path, numbered: bool = False) -> Path:
        """Make an empty file. A name that this run has used gets a number; so does any taken name if `numbered`."""
        with self._lock, writing(path):
            free = self._claim(path, numbered)
            free.open("wb" if free.exists() and not numbered else "xb").close()
            return free

    def save(self, path: Path, data: bytes) -> None:
        with self._lock, writing(path):
            free = self._claim(path, False)
        with writing(free):
            write_whole(free, data)

    def discard(self, path: Path) -> None:
        """Remove a file of ours that came to nothing, and free its name."""
        with suppress(OSError):
            if path.is_file():
                path.unlink()
        self.free(path)

    def free(self, path: Path) -> None:
        self._ours.discard(path.absolute())

    def remove_empty_folders(self, folder: Path, root: Path) -> None:
        """Remove `folder` and its parents below `root`, as far as they are empty."""
        with self._lock, suppress(OSError):
            while root in folder.parents:
                folder.rmdir()
                folder = folder.parent

    def _claim(self, path: Path, numbered: bool) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            candidate = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
            may_replace = not numbered and (number == 1 or self._overwrite)
            if candidate.absolute() not in self._ours and (may_replace or not os.path.lexists(candidate)):
                break
        self.check(candidate)
        if not numbered:  # a camera makes numbered files for months, and they need no remembering
            self.reserve(candidate)
        return candidate


def check_folder(folder: Path) -> None:
    """Raise if files cannot be made in `folder`, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise OSError(f"cannot write in {nearest}: it is not a folder")
    if not os.access(nearest, os.W_OK):
        raise OSError(f"cannot write in {nearest}: permission denied")


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Make a failure to write name its file."""
    try:
        yield
    except (OSError, av.FFmpegError) as error:
        if isinstance(error, BrokenPipeError) or not error.strerror:
            raise
        raise OSError(f"cannot write {path}: {error.strerror.lower()}") from None


def was_removed(descriptor: int, path: Path) -> bool:
    """Whether an open file has no name left. One that was only renamed is still being written."""
    return not os.fstat(descriptor).st_nlink and not path.is_fifo()


def _identity(path: Path) -> int | None:
    """The same for every name of one regular file. Pipes and devices have none, as writing replaces nothing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return hash(f"{status.st_dev} {status.st_ino}") if stat.S_ISREG(status.st_mode) else None

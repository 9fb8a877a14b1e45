"""The files that some paths stand for."""

from __future__ import annotations

import codecs
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from ..sources.address import redact
from ..sources.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, FileSource, name_of

_log = logging.getLogger(__name__)
_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


class Listing:
    """Each file once, in the order given, and a folder's in order of name. Hidden files and folders are left out."""

    def __init__(
        self,
        names: Iterable[str | os.PathLike[str]],
        leave_out: Iterable[Path] = (),
        on_passed_over: Callable[[str], None] = lambda path: None,
    ) -> None:
        self.paths: dict[str, int] = {}
        """For each path, where its part below the folder that was named begins. Strings, as there may be millions."""
        self.failed: dict[str, str] = {}
        self.passed_over: Counter[str] = Counter()
        self._on_passed_over = on_passed_over
        self._leave_out = {folder.resolve() for folder in leave_out}
        for name in dict.fromkeys(os.fspath(name) for name in names):
            try:
                self._add(name)
            except (OSError, ValueError) as error:
                self.fail(redact(name_of(name)), _reason(error))

    def fail(self, name: str, reason: str) -> None:
        self.failed[name] = reason
        _log.error("%s: %s", name, reason)

    def stem_of(self, path: str) -> str:
        """What `{name}` stands for in the name of an output."""
        return str(Path(path[self.paths[path] :]).with_suffix(""))

    def _add(self, name: str) -> None:
        path = Path(name)
        if "://" in name:
            raise OSError("only files are read here; for a camera use `pyfacescan watch`")
        if not name:
            raise OSError("a path is empty")
        if not path.is_dir():
            FileSource(path).check()
            self.paths.setdefault(str(path), len(str(path)) - len(path.name))
            return
        prefix = str(path / "x")[:-1]
        if not self._walk(prefix, len(prefix)):
            raise OSError("there are no images or videos in this folder")

    def _walk(self, prefix: str, start: int) -> int:
        found = 0
        with os.scandir(prefix or ".") as entries:
            kinds = sorted((entry.name, entry.is_dir(follow_symlinks=False), _is_special(entry)) for entry in entries)
        for name, is_folder, is_special in kinds:
            path, suffix = prefix + name, os.path.splitext(name)[1].lower()  # noqa: PTH122
            if name.startswith("."):
                continue
            if is_folder:
                found += self._descend(path, start)
            elif is_special:
                self.passed_over["linked folder" if Path(path).is_dir() else "special file"] += 1
                self._on_passed_over(path)
            elif suffix in _SUFFIXES or (not suffix and FileSource(Path(path)).is_image):
                self.paths.setdefault(path, start)
                found += 1
            else:
                self.passed_over[name_of(suffix) or "no suffix"] += 1
                self._on_passed_over(path)
        return found

    def _descend(self, folder: str, start: int) -> int:
        if self._leave_out and Path(folder).resolve() in self._leave_out:
            _log.info("%s: not searched, as this run writes there", name_of(folder))
            return 0
        try:
            return self._walk(folder + os.sep, start)
        except OSError as error:
            self.fail(name_of(folder), _reason(error))
            return 0


def names_in(data: bytes, origin: str) -> list[str]:
    """The paths of a list that has one on a line, or ends each with a zero byte as `find -print0` does."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError(f"{origin} is in UTF-16; save it as UTF-8")
    data = data.removeprefix(codecs.BOM_UTF8)
    lines = data.split(b"\0") if b"\0" in data else map(bytes.rstrip, data.splitlines())
    names = [os.fsdecode(line) for line in lines if line.strip()]
    if not names:
        raise ValueError(f"{origin} lists no files")
    return names


def _is_special(entry: os.DirEntry[str]) -> bool:
    """A pipe would block, and a linked folder may lead in a circle. A broken link is tried, and fails by its name."""
    try:
        return not entry.is_file() and bool(entry.stat())
    except OSError:
        return False


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()

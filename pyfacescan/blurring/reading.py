"""A file that is read twice, and has to be the same both times."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..media.errors import SourceError
from ..media.frame import Frame
from ..media.packets import Packet
from ..media.stills import Still, pictures_in
from ..sources.files import FileSource


class Shown(NamedTuple):
    frame: Frame
    until: float
    """When the next one takes its place. A photograph or a page has no time, and this is 0."""
    page: int | None


def is_image(file: FileSource) -> bool:
    """A GIF too, so that its copy can be one."""
    return file.is_image or file.path.suffix.lower() == ".gif"


class Original:
    def __init__(self, path: Path) -> None:
        self.path, self.source = path, FileSource(path)
        self.source.check()
        if not path.is_file():
            raise SourceError("it is not a plain file, and so cannot be read twice")
        self.is_image = is_image(self.source)
        self.moves = not self.source.is_still
        self.damage = ""
        """Why there should have been more of it."""
        self._state = self._state_now()
        self._photograph: Shown | None = None

    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def check_unchanged(self) -> None:
        if self._state_now() != self._state:
            raise SourceError("it changed while it was being read")

    def pictures(self, on_packet: Callable[[Packet], None] | None = None) -> Generator[Shown]:
        """All that can be decoded. A single photograph is decoded only once."""
        if self._photograph:
            yield self._photograph
            return
        with closing(pictures_in(self.path) if self.is_image else self.source.frames(on_packet)) as decoded:
            frames = self._until_damage(islice(decoded, 1) if self._has_second_pictures() else decoded)
            frame, count = next(frames), 1
            for following in frames:
                yield Shown(frame, following.time, None) if self.moves else Shown(frame, 0, count)
                frame, count = following, count + 1
        if self.moves:
            yield Shown(frame, frame.time + _seconds_of(frame), None)
        elif count > 1:
            yield Shown(frame, 0, count)
        else:
            self._photograph = Shown(frame, 0, None)
            yield self._photograph

    def _until_damage(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        frame = next(frames)
        try:
            while True:
                self.damage = (frame.damage if isinstance(frame, Still) else "") or self.damage
                yield frame
                frame = next(frames)
        except StopIteration:
            return
        except SourceError as error:
            self.damage = str(error)

    def _has_second_pictures(self) -> bool:
        """Those of a HEIF are its other eye or the rest of its burst, which its sender may not know of."""
        with self.path.open("rb") as file:
            return not self.moves and file.read(8)[4:] == b"ftyp"

    def _state_now(self) -> tuple[int, ...]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


def _seconds_of(frame: Frame) -> float:
    duration, tick = getattr(frame.picture, "duration", 0), getattr(frame.picture, "time_base", None)
    return float(duration * tick) if duration > 0 and tick else 1 / frame.fps

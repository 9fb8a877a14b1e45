"""Faces in every frame of one file, in the caller's thread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing

from .._core import Profile
from ..detector import Detector
from ..media.packets import Packet
from ..sources.files import FileSource
from .finder import Finder
from .results import Result


def results_of(
    file: FileSource,
    detector: Detector,
    track: bool,
    profile: Profile | None = None,
    on_packet: Callable[[Packet], None] | None = None,
) -> Iterator[Result]:
    """A file's results, then a `SourceError` if it could not be read to its end."""
    find = Finder(file.name, detector, track and not file.is_still, profile=profile)
    with closing(file.frames(on_packet)) as frames:
        yield from map(find, frames)

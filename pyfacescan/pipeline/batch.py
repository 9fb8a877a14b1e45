"""Faces in every frame of files, as fast as they decode."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from .._core import Profile
from ..detector import Detector
from ..media.packets import Packet
from ..sources.files import FileSource
from .finder import Finder
from .results import Result

# More would only hold more large pictures in memory.
_MOST_WORKERS = 8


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
        for number, frame in enumerate(frames):
            frame.number = number
            yield find(frame)


def scan(
    files: Sequence[FileSource], detector: Detector, track: bool
) -> Generator[tuple[FileSource, Iterator[Result]]]:
    """Each file with its results, in order. Stills are worked on ahead, one to a core."""
    workers = min(detector.threads, _MOST_WORKERS)
    stills = deque(file for file in files if file.is_still)
    # Whole images share out better than the parts of one.
    for_stills = detector.replace(threads=1) if len(stills) >= workers else detector
    ahead: deque[Future[list[Result]]] = deque()

    def collect(future: Future[list[Result]]) -> Iterator[Result]:
        yield from future.result()

    with ThreadPoolExecutor(workers, "pyfacescan stills") as pool:
        for file in files:
            while stills and len(ahead) < 2 * workers:
                ahead.append(pool.submit(list, results_of(stills.popleft(), for_stills, False)))
            yield file, collect(ahead.popleft()) if file.is_still else results_of(file, detector, track)

"""`pyfacescan.scan`."""

from __future__ import annotations

import math
import os
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from numbers import Real
from typing import Self

from ..detector import Detector
from ..pipeline.results import Result
from .cores import Searches, on_cores
from .findings import Failure
from .job import Job
from .listing import Listing
from .rereading import Reread, Rereader


def scan(
    *paths: str | os.PathLike[str],
    detector: Detector | None = None,
    track: bool = True,
    every: float | None = None,
    ray: str | None = None,
) -> Scan:
    """Find the faces in every frame of images, videos and folders of them, as fast as they decode.

        for result in pyfacescan.scan("archive/", every=1.0):
            crops = result.faces.crops(result.image, size=112, align=True)

    `every` takes one frame of a video for every so many seconds. `ray` is "local", "auto" or a cluster's address.
    A bad file is logged and noted in `failed`, and the rest are done.
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError("scan takes one or more paths; for a list of them write scan(*paths)")
    if every is not None and not (isinstance(every, Real) and 0 < every < math.inf):
        raise ValueError(f"every is {every!r}; a number of seconds above 0 is wanted")
    if not isinstance(ray, str | None):
        raise TypeError(f'ray is {ray!r}; "local", "auto" or an address is wanted')
    return Scan(Listing(paths), Job(detector or Detector(), track, every), ray)


def searches_of(job: Job, paths: Sequence[str], ray: str | None, keep_pictures: bool = False) -> Searches:
    if ray is None:
        return on_cores(job, paths, keep_pictures)
    try:
        from .cluster import on_ray
    except ModuleNotFoundError as error:
        if error.name != "ray":
            raise
        raise ValueError('Ray is not installed; run: pip install "pyfacescan[ray]"') from None
    return on_ray(job, paths, ray)


class Scan:
    """An iterator of `Result`, made by `scan`. Files come in order, and each one's frames do."""

    def __init__(self, listing: Listing, job: Job, ray: str | None) -> None:
        self.failed = listing.failed
        """The reason for each file so far that could not be read, or not to its end."""
        self.passed_over = listing.passed_over
        """How many files in the folders are not images or videos, by suffix."""
        self._results = _results(listing, job, searches_of(job, list(listing.paths), ray, keep_pictures=True))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        return next(self._results)

    def close(self) -> None:
        """Stop the work that is being done ahead."""
        self._results.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _results(listing: Listing, job: Job, searches: Searches) -> Generator[Result]:
    with closing(searches):
        for file, findings in searches:
            reader = Rereader(file.name, partial(job.frames, file))
            for finding in findings:
                if isinstance(finding, Failure):
                    listing.fail(file.name, finding.reason)
                elif isinstance(finding, Result):
                    finding.picture = finding.picture or Reread(reader, finding.frame, (finding.width, finding.height))
                    yield finding
            reader.rest()

"""From files to outputs: the work of `pyfacescan detect`."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import Protocol

from ..detector import Detector
from ..media.errors import SourceError
from ..model import Model
from ..pipeline.results import Result
from ..sources.files import FileSource, name_of
from ..storage.paths import Guard
from .findings import Failure
from .job import Job
from .listing import Listing
from .overlays import overlay_paths
from .scanning import searches_of
from .settings import ExportSettings
from .writer import Writer


class Progress(Protocol):
    def add(self, result: Result, file_seconds: float | None) -> None: ...

    def end_file(self, file: FileSource) -> None: ...

    def pass_file(self) -> None:
        """An earlier run finished it."""


def export(listing: Listing, detector: Detector, settings: ExportSettings, progress: Progress) -> None:
    """Search the files and write the outputs. A bad file is noted in `listing`; a failed output raises."""
    if settings.crops and not detector.model.engine.gives_landmarks:
        raise ValueError("--crops aligns faces by their landmarks, and this model gives none")
    if settings.events and not settings.track:
        raise ValueError("--events follows faces, so it cannot be used with --no-track")
    if len({path.resolve() for path in settings.files}) < len(settings.files):
        raise ValueError("--table, --jsonl and --events each need a file of their own")
    overlays = overlay_paths(settings.output, listing) if settings.output else {}
    job = Job(detector, settings.track, settings.every, settings.crops, overlays, not (settings.crops or overlays))
    guard = Guard(map(Path, chain(listing.paths, filter(None, [settings.files_from]))), settings.overwrite)
    with ExitStack() as stack:
        journal = None
        if settings.resume and listing.paths:
            from .journal import Journal

            journal = Journal(settings.journal, _identity_of(job, settings), guard, settings.overwrite)
            stack.callback(journal.close)
        writer = stack.enter_context(closing(Writer(job, settings, guard, journal)))
        left = journal.unfinished(listing.paths, overlays) if journal else list(listing.paths)
        for path in left if overlays else ():
            guard.check(Path(overlays[name_of(path)]))
        if settings.ray:  # it prints its news, such as a node's death, where our lines may go
            stack.enter_context(redirect_stdout(sys.stderr))
        searches = stack.enter_context(closing(searches_of(job, left, settings.ray)))
        for path, is_left in _marked(listing.paths, left):
            if journal and not is_left:
                for finding in writer.written(path, journal.replay(path), is_replay=True):
                    if isinstance(finding, Failure):
                        listing.fail(name_of(path), finding.reason)
                progress.pass_file()
                continue
            file, findings = next(searches)
            try:
                with (
                    journal.recording(path, findings) if journal else nullcontext(findings) as findings,
                    closing(writer.written(path, findings, job.writes_video(file))) as written,
                ):
                    for finding in written:
                        if isinstance(finding, Result):
                            progress.add(finding, file.seconds)
                        elif isinstance(finding, Failure):
                            listing.fail(file.name, finding.reason)
            except SourceError as error:
                listing.fail(file.name, str(error))
            progress.end_file(file)


def _marked(paths: Iterable[str], some: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it is one of `some`, which are in the same order."""
    place = 0
    for path in paths:
        is_one = place < len(some) and some[place] == path
        place += is_one
        yield path, is_one


def _identity_of(job: Job, settings: ExportSettings) -> dict[str, object]:
    detector = job.detector
    return {
        "--model": _digest_of(detector.model),
        "--min-face": detector.min_face,
        "--max-face": detector.max_face,
        "--threshold": detector.threshold,
        "--any-orientation": detector.any_orientation,
        "--no-track": not job.track,
        "--every": job.every,
        "--crops": job.crops and os.path.normpath(job.crops),
        "--output": settings.output and os.path.normpath(settings.output),
    }


def _digest_of(model: Model) -> str:
    digest = hashlib.sha256()
    for stage in model.stages:
        digest.update(json.dumps([stage.kind, dict(stage.settings)], sort_keys=True).encode())
        for name in sorted(stage.arrays):
            digest.update(stage.arrays[name].tobytes())
    return digest.hexdigest()[:16]

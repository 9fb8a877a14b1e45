"""Copies of videos, photographs and folders with the faces hidden."""

from __future__ import annotations

import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from ..archive.job import reason_of
from ..archive.listing import Listing
from ..archive.overlays import is_folder, output_paths
from ..detector import Detector
from ..masking.levels import wary_detector
from ..masking.painting import Style, check_style
from ..media.errors import SourceError
from ..sources.files import FileSource, name_of
from ..storage.paths import Guard
from .copying import Copier, Copy
from .mask_file import MaskFile
from .pictures import FORMATS
from .reading import is_image
from .review import Review
from .video import MUXERS

_log = logging.getLogger(__name__)
_MOST_WORKERS = 8  # each holds a photograph several times over
StrPath = str | os.PathLike[str]


@dataclass
class Report:
    copies: list[Copy]
    failed: dict[str, str]
    """The reason for each file that has no copy."""
    passed_over: list[str]
    """A folder's files that are neither images nor videos."""


def blur_file(
    source: StrPath,
    output: StrPath,
    *,
    style: Style = "mosaic",
    sound: bool = True,
    review: StrPath | None = None,
    masks: StrPath | None = None,
    overwrite: bool = False,
    detector: Detector | None = None,
) -> Copy:
    """Write a copy of a video or a photograph with the faces hidden. If it raises, there is no new file at `output`."""
    if Path(source).is_dir():
        raise IsADirectoryError(f"{source} is a folder; pyfacescan.blur_files takes those")
    report = blur_files(
        [source], output, style=style, sound=sound, review=review, masks=masks, overwrite=overwrite, detector=detector
    )
    for name, reason in report.failed.items():
        raise SourceError(f"{name}: {reason}")
    return report.copies[0]


def blur_files(
    sources: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    style: Style = "mosaic",
    sound: bool = True,
    review: StrPath | None = None,
    masks: StrPath | None = None,
    overwrite: bool = False,
    detector: Detector | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Report:
    """As `pyfacescan blur`. A file that fails is logged and reported, and the others go on."""
    check_style(style)
    output, sheets = os.fspath(output), None if review is None else Path(review)
    published = [Path(output)] if is_folder(output) else []
    if sheets and any(sheets.resolve().is_relative_to(folder.resolve()) for folder in published):
        raise ValueError("the review sheets show the faces, so their folder cannot be within the output's")
    left_out = [*published, *([sheets] if sheets else [])]
    passed_over: list[str] = []
    listing = Listing([sources] if isinstance(sources, str | os.PathLike) else sources, left_out, passed_over.append)
    names, guard = _names(listing), Guard(map(Path, listing.paths), overwrite)
    outputs = output_paths(output, listing, _suffix_for, _check_suffix)
    for path in outputs.values():
        guard.check(Path(path))
    if masks is not None:
        guard.check(Path(masks), replacing=False)
        if Path(masks).suffix.lower() in FORMATS | MUXERS:
            raise ValueError(f"{masks}: the masks are JSON Lines, and this is the name of a picture or a video")
    mask_file = MaskFile(Path(masks), names.values()) if masks is not None and names else None
    reviewer = Review(sheets, guard) if sheets else None
    copier = Copier(detector or wary_detector(), style, sound, mask_file, reviewer is not None)
    report = Report([], listing.failed, list(map(name_of, passed_over)))
    for name in report.passed_over:
        _log.warning("%s: not copied, as it is no image or video that can be blurred", name)
    with ExitStack() as stack:
        for finish in (mask_file and mask_file.save, reviewer and reviewer.close):
            if finish:
                stack.callback(finish)
        jobs = [(Path(path), Path(outputs[name_of(path)]), name) for path, name in names.items()]
        for source, get_copy in _copies(stack, copier, jobs, on_progress):
            try:
                copy = get_copy()
            except Exception as error:
                reason = str(error) if isinstance(error, SourceError) else reason_of(error)
                listing.fail(name_of(source), f"{reason}; it has no copy")
                continue
            if mask_file and copy.was_searched:
                mask_file.add(copy.name, copy.sha256, copy.plan)
            if reviewer:
                reviewer.add(copy.cards)
                copy.cards = []
            _tell(copy)
            report.copies.append(copy)
    return report


def _copies(
    stack: ExitStack, copier: Copier, jobs: list[tuple[Path, Path, str]], on_progress: Callable[[float], None]
) -> Iterator[tuple[Path, Callable[[], Copy]]]:
    """In order. Photographs are done ahead, one to a core, and a video gets all the cores in its turn."""
    workers = min(copier.detector.threads, _MOST_WORKERS)
    alone = replace(copier, detector=copier.detector.replace(threads=1))
    pool = ThreadPoolExecutor(workers, "pyfacescan blur")
    stack.callback(pool.shutdown, cancel_futures=True)

    def start(job: tuple[Path, Path, str]) -> Future[Copy] | None:
        is_shared = 1 < workers <= len(jobs) and job[1].suffix.lower() not in MUXERS
        return pool.submit(alone.copy, *job, lambda share: None) if is_shared else None

    def report(done: int, share: float) -> None:
        on_progress((done + share) / len(jobs))

    coming = map(start, jobs)
    started = deque(islice(coming, 2 * workers))
    for done, job in enumerate(jobs):
        future = started.popleft()
        started.extend(islice(coming, 1))
        report(done, 0)
        yield job[0], future.result if future else partial(copier.copy, *job, partial(report, done))


def _names(listing: Listing) -> dict[str, str]:
    """Each path's part below the folder that was named, or all of it where that would name two."""
    short = {path: path[start:] for path, start in listing.paths.items()}
    counts = Counter(short.values())
    return {path: name_of(Path(name if counts[name] == 1 else path).as_posix()) for path, name in short.items()}


def _suffix_for(file: FileSource) -> str:
    suffix = file.path.suffix
    if suffix.lower() in (FORMATS if is_image(file) else MUXERS):
        return suffix
    if not is_image(file):
        return ".mp4"
    return {".mpo": ".jpg", ".jpe": ".jpg", ".hif": ".heic"}.get(suffix.lower(), ".png")


def _check_suffix(file: FileSource, path: Path) -> None:
    suffix = path.suffix.lower()
    if is_image(file) and suffix not in FORMATS and not (suffix in MUXERS and not file.is_still):
        raise ValueError(f"{path}: the name of an image ends in one of {', '.join(FORMATS)}")
    if not is_image(file) and suffix not in MUXERS:
        raise ValueError(f"{path}: the name of a video ends in one of {', '.join(MUXERS)}")


def _tell(copy: Copy) -> None:
    source = name_of(copy.source)
    for loss in copy.losses:
        _log.warning("%s: %s", source, loss)
    masks = f"{copy.masked:,} mask{'s' * (copy.masked != 1)}" if copy.masked else "NO masks"
    frames = f" in {copy.plan.frames:,} frames" if copy.plan.frames > 1 else ""
    if copy.was_searched:
        _log.info("%s: %s%s%s", source, masks, frames, f", {copy.doubtful:,} doubtful left" * bool(copy.doubtful))
    else:
        _log.info("%s: %s%s, from the masks file with no new search", source, masks, frames)

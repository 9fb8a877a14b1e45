"""Files shared out over this machine's cores."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice, takewhile
from pathlib import Path

from ..pipeline.results import Result
from ..sources.files import VIDEO_SUFFIXES, FileSource
from .findings import Finding
from .job import Job

Searches = Generator[tuple[FileSource, Iterator[Finding]]]
"""Each file in order with its findings, which are to be read before the next file is asked for."""

# More would only hold more large pictures in memory.
_MOST_WORKERS, _MOST_WORKERS_WITH_PICTURES = 32, 8
# A longer video gets all the cores in its turn.
_SHORT_VIDEO_BYTES = 32 << 20
# A worker stops there, and the rest of that file is searched in its turn.
_MOST_FINDINGS_AHEAD = 3000


def on_cores(job: Job, paths: Sequence[str], keep_pictures: bool) -> Searches:
    """Images and short videos are searched ahead, one to a core, since whole files share out better than parts.

    Of a file that is searched ahead at most the first result has its picture, and only with `keep_pictures`.
    """
    workers = min(job.detector.threads, _MOST_WORKERS_WITH_PICTURES if keep_pictures else _MOST_WORKERS)
    videos = sum(path[path.rfind(".") :].lower() in VIDEO_SUFFIXES for path in paths)
    shared = job.on_one_core() if len(paths) >= workers else job
    stopping = threading.Event()

    def is_short(file: FileSource) -> bool:
        if job.writes_video(file):
            return False
        with suppress(OSError):
            return file.is_image or (1 < workers <= videos and 0 < file.path.stat().st_size <= _SHORT_VIDEO_BYTES)
        return False

    def search_ahead(findings: Iterator[Finding]) -> list[Finding]:
        found = takewhile(lambda _: not stopping.is_set(), islice(findings, _MOST_FINDINGS_AHEAD))
        return [
            each.without_picture() if isinstance(each, Result) and (each.frame or not keep_pictures) else each
            for each in found
        ]

    def start(path: str) -> tuple[FileSource, Future[list[Finding]] | None, Generator[Finding]]:
        if not is_short(file := FileSource(Path(path))):
            return file, None, job.search(file)
        findings = shared.search(file)
        return file, pool.submit(search_ahead, findings), findings

    def collect(head: Future[list[Finding]], rest: Iterator[Finding]) -> Iterator[Finding]:
        yield from head.result()
        yield from rest

    pool = ThreadPoolExecutor(workers, "pyfacescan files")
    try:
        coming = map(start, paths)
        started = deque(islice(coming, (2 if keep_pictures else 4) * workers))
        while started:
            file, head, rest = started.popleft()
            started.extend(islice(coming, 1))
            if head:
                yield file, collect(head, rest)
            else:
                with closing(rest):
                    yield file, rest
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)

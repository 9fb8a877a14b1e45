"""Findings into files."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import av

from ..media.errors import SourceError
from ..pipeline.events import PUBLIC_KINDS, Event
from ..pipeline.results import Result
from ..render.overlay import Overlay
from ..sinks.jsonl import STANDARD_OUTPUT, JsonLines
from ..sinks.outlet import Outlet
from ..sinks.recording.encoded import Recording
from ..sinks.table import Table
from ..sources.files import name_of
from ..storage.atomic import write_whole
from ..storage.paths import Guard, Pattern, check_folder, writing
from ..storage.shelf import Shelf
from .cropping import untracked_paths
from .findings import Finding, Picture
from .job import Job, reason_of
from .settings import ExportSettings

if TYPE_CHECKING:
    from .journal import Journal

# Rows wait this long, in a video's time, to learn whether their face becomes a visit and so has a crop.
_ROW_DELAY_SECONDS = 5.0


class Writer:
    """The outputs of a run. Whatever would be refused later, and can be told now, is refused now."""

    def __init__(self, job: Job, settings: ExportSettings, guard: Guard, journal: Journal | None) -> None:
        self._job, self._guard, self._journal = job, guard, journal
        for path in journal.claimed_for_the_run() if journal else ():
            guard.reserve(path)
        if job.crops:
            check_folder(Path(job.crops))
        self._jsonl = JsonLines(settings.jsonl, guard, False, settings.only_faces) if settings.jsonl else None
        self._events = JsonLines(settings.events, guard, False) if settings.events else None
        self._table = Table(Path(settings.table), guard) if settings.table else None
        for lines, target in ((self._jsonl, settings.jsonl), (self._events, settings.events)):
            if lines and target in STANDARD_OUTPUT:
                lines.start()
        for path in settings.files:
            self._claim(path, "")

    def written(
        self, path: str, findings: Iterable[Finding], is_video: bool = False, is_replay: bool = False
    ) -> Generator[Finding]:
        """One file's findings, each once it is written. A replay's pictures are on disk already."""
        saved: set[str] = set()
        with ExitStack() as stack:
            video = stack.enter_context(self._video_for(path)) if is_video else None
            rows = stack.enter_context(closing(_Rows(self._table, self._job.crops))) if self._table else None
            visits = self._job.visits() if self._events else None
            if visits:
                stack.callback(lambda: self._tell(visits.end()))
            for finding in findings:
                if video:
                    video.put(finding)
                if isinstance(finding, Result):
                    if self._jsonl:
                        self._jsonl.write(finding)
                    if rows:
                        rows.add(finding)
                    if visits and self._events:
                        self._events.start()
                        self._tell(visits.update(finding.without_picture()))
                elif isinstance(finding, Picture):
                    if not is_replay:
                        self._save(finding, path, saved)
                    if rows and finding.id is not None:
                        rows.crops[finding.id] = finding.path
                yield finding

    def close(self) -> None:
        with ExitStack() as stack:
            for output in (self._jsonl, self._events, self._table):
                if output:
                    stack.callback(output.close)

    @contextmanager
    def _video_for(self, path: str) -> Iterator[Outlet]:
        """What the encoder cannot take is this file's fault, and a `SourceError`. A full disk is the run's."""
        target = Path(self._job.overlays[name_of(path)])
        self._claim(target, path)
        recording = Recording(Shelf(Pattern.literal(target), "", self._guard), Overlay(), live=False)
        try:
            with closing(Outlet(recording, wait=True)) as outlet:
                yield outlet
        except (OSError, ValueError, MemoryError, av.FFmpegError) as error:
            cause = error.__context__ or error
            if isinstance(error, OSError) and (isinstance(cause, OSError) or not isinstance(cause, av.FFmpegError)):
                raise
            raise SourceError(reason_of(error)) from None

    def _tell(self, events: list[Event]) -> None:
        assert self._events
        for event in events:
            if event.kind in PUBLIC_KINDS:
                self._events.write(event)

    def _save(self, picture: Picture, source: str, saved: set[str]) -> None:
        target = Path(picture.path)
        if picture.path not in saved:
            self._guard.check(target)
            self._claim(target, source)
        if picture.id is not None:  # no other is written twice
            saved.add(picture.path)
        with writing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, picture.data)

    def _claim(self, target: Path, source: str) -> None:
        if self._journal:
            self._journal.claim(target, source)


class _Rows:
    """One file's rows, each with the path of its crop."""

    def __init__(self, table: Table, folder: str | None) -> None:
        self.crops: dict[int, str] = {}
        """By the id of the face."""
        self._table, self._folder = table, folder
        self._waiting: deque[Result] = deque()

    def add(self, result: Result) -> None:
        if not self._folder:
            self._table.write(result)
        elif result.faces.ids is None:
            self._table.write(result, list(map(name_of, untracked_paths(self._folder, result))))
        else:
            self._waiting.append(result.without_picture())
            while result.time - self._waiting[0].time > _ROW_DELAY_SECONDS:
                self._write_oldest()

    def close(self) -> None:
        while self._waiting:
            self._write_oldest()

    def _write_oldest(self) -> None:
        result = self._waiting.popleft()
        crops = (self.crops.get(-1 if face.id is None else face.id) for face in result.faces)
        self._table.write(result, [crop and name_of(crop) for crop in crops])

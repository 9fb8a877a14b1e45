"""What `detect` shows as it works: a bar on a terminal, a line for each file, and a summary."""

from __future__ import annotations

from collections import Counter
from time import perf_counter
from typing import TYPE_CHECKING

from pyfacescan.pipeline.results import Result
from pyfacescan.sources.files import FileSource

from . import terminal

if TYPE_CHECKING:
    from rich.progress import Progress

_MOST_KINDS = 12


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}")
    return Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)


class Tally:
    def __init__(self, files: int, bar: bool, list_files: bool) -> None:
        self._list_files = list_files
        self._resumed = self._files = self._frames = self._file_frames = self._file_faces = 0
        self._began = perf_counter()
        self._bar = None
        if bar:
            self._bar = progress_bar()
            self._task = self._bar.add_task("", total=files)
            self._bar.start()

    def add(self, result: Result, file_seconds: float | None) -> None:
        self._frames += 1
        self._file_frames += 1
        self._file_faces += len(result.faces)
        if self._bar:
            share = min(result.time / file_seconds, 0.999) if file_seconds else 0.0
            rate = self._frames / (perf_counter() - self._began)
            description = f"{self._frames:,} frames, {rate:,.0f} fps"
            self._bar.update(self._task, completed=self._resumed + self._files + share, description=description)

    def end_file(self, file: FileSource) -> None:
        if self._list_files and self._file_frames:
            found = _count(self._file_faces, "face")
            if self._file_frames > 1:
                found = (
                    f"{_count(self._file_frames, 'frame')}, {self._file_faces / self._file_frames:.1f} faces a frame"
                )
            terminal.say(f"{file.name}: {found}")
        self._files += 1
        self._file_frames = self._file_faces = 0

    def pass_file(self) -> None:
        self._resumed += 1
        if self._bar:
            self._bar.update(self._task, completed=self._resumed + self._files)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def summarise(self, failures: int, passed_over: Counter[str]) -> None:
        if self._resumed:
            terminal.say(f"{_count(self._resumed, 'file')} taken from the journal of an earlier run")
        if self._frames > 1:
            seconds = perf_counter() - self._began
            terminal.say(
                f"{_count(self._frames, 'frame')} of {_count(self._files, 'file')} in {seconds:.1f} s "
                f"({self._frames / seconds:,.0f} fps)" + (f"; {failures} failed" if failures else "")
            )
        if passed_over:
            kinds = [f"{number:,} {kind}" for kind, number in passed_over.most_common(_MOST_KINDS)]
            more = ["others"] * (len(passed_over) > _MOST_KINDS)
            terminal.say(f"passed over {_count(passed_over.total(), 'file')}: {', '.join(kinds + more)}")

"""Each visit's best picture, as a file."""

from __future__ import annotations

from pathlib import Path

from ..pipeline.events import Event
from ..render.pictures import encode
from ..storage.atomic import write_whole
from ..storage.paths import Guard, Pattern, check_folder, writing
from ..storage.shelf import Shelf
from . import Output


class Snapshots(Output):
    """Writes when a visit starts, so that a crash loses nothing, and replaces the file as better pictures come."""

    takes = (Event,)
    depth = 64
    names_files = True

    def __init__(self, folder: str, name: str, guard: Guard, source: str | None = None) -> None:
        super().__init__("snapshots", source)
        check_folder(Path(folder.replace("{name}", name)))
        self.shelf = Shelf(Pattern(f"{str(Path(folder)).replace('%', '%%')}/{{name}}-%Y%m%d-%H%M%S.jpg"), name, guard)
        self._saved: dict[str | None, tuple[Path, float]] = {}
        """For each visit in progress, its file and the time of the picture in it."""
        self._has_written = False

    def accept(self, event: Event) -> Event | None:
        return event if event.best else None

    def write(self, event: Event) -> None:
        assert event.best
        self._has_written = False
        path, saved = self._saved.get(event.visit, (None, None))
        if event.kind == "end":
            self._saved.pop(event.visit, None)
        if path and not path.exists():
            self.status.lose(f"{path} was removed during its visit; writing it again")
            path = None
        event.snapshot = str(path) if path else None
        if not path or saved != event.best.time:
            path = self._save(event, path)
            event.snapshot, self._has_written = str(path), True
            if event.kind != "end":
                self._saved[event.visit] = path, event.best.time

    def has_recovered(self) -> bool:
        return self._has_written

    def _save(self, event: Event, old: Path | None) -> Path:
        assert event.best
        image = event.best.image
        began = event.unix_time - (0 if event.kind == "start" else event.duration or 0)
        path = old or self.shelf.create(began, f"-id{event.id}")
        try:
            with writing(path):
                write_whole(path, encode(image, comment=self.shelf.mark_of(path)))
        except OSError:
            if not old:
                self.shelf.discard(path)
            raise
        self.shelf.release(path)
        return path

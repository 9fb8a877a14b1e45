"""Putting visits into the history, and taking old ones out."""

from __future__ import annotations

import io
import logging
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ..pipeline.events import Event
from ..storage.history import History, Visit
from ..storage.retention import DAY_SECONDS
from . import Output

_PICTURE_SIDE = 384
_SWEEP_SECONDS = 1.0

_log = logging.getLogger(__name__)


class _Change(NamedTuple):
    event: Event
    present: frozenset[str]
    """The visits in progress after it."""


class HistoryWriter(Output):
    takes = (Event,)
    depth = 500
    retries = True
    wants_pictures = True

    def __init__(self, history: History, days: Mapping[str, float], replaced: Iterable[Path] = ()) -> None:
        """`days` says how long a source's visits are kept. One that it leaves out keeps them all.

        `replaced` are the files that this run writes over, which will then not show the earlier visits.
        """
        super().__init__("history" if history.path else "serve")
        self.history, self._days, self._replaced = history, days, list(replaced)
        self.deleted_files: deque[Path] = deque()
        """Where retention reports."""
        self._open: dict[str, Visit] = {}
        self._present: frozenset[str] = frozenset()
        self._preparing = threading.Lock()
        self._sweep_failed = False
        self._closing = threading.Event()
        self._sweeper = threading.Thread(target=self._keep_sweeping, name="pyfacescan history", daemon=True)

    def start(self) -> None:
        self._sweeper.start()

    def accept(self, event: Event) -> _Change | None:
        # In an outage the queue's room is for starts and ends, and an end has the best picture anyway.
        if not event.visit or (event.kind == "update" and not self.status.is_up):
            return None
        self._present = self._present - {event.visit} if event.kind == "end" else self._present | {event.visit}
        return _Change(event, self._present)

    def write(self, change: _Change) -> None:
        event = change.event
        assert event.visit and event.best and event.duration is not None
        self._prepare()
        for dropped in self._open.keys() - change.present - {event.visit}:  # its end fell out of a full queue
            self.history.save(self._open[dropped]._replace(state="interrupted"))
            del self._open[dropped]
        known = self._open.get(event.visit)
        started = event.unix_time - (0 if event.kind == "start" else event.duration)
        visit = Visit(
            event.visit,
            event.source,
            known.started if known else round(started, 3),
            round(event.duration, 3),
            "ended" if event.kind == "end" else "open",
            event.id,
            event.record()["best"],
            Path(event.snapshot) if event.snapshot else known and known.snapshot,
            Path(event.clip) if event.clip else known and known.clip,
            event.clip_time if event.clip else known and known.clip_time,
        )
        jpeg = event.best.jpeg
        self.history.save(visit, jpeg=jpeg and _shrunk(jpeg))
        self._open[event.visit] = visit
        if event.kind == "end":
            del self._open[event.visit]

    def close(self) -> None:
        self._closing.set()
        if self._sweeper.is_alive():
            self._sweeper.join()
            self._sweep()
        self.history.close()

    def _prepare(self) -> None:
        with self._preparing:
            if self.history.is_open and self.history.path and not self.history.path.exists():
                self.history.close()
                self.status.lose(f"{self.history.path} was removed; beginning a new one")
            self.history.open()
            while self._replaced:
                self.history.forget(self._replaced[-1], with_visits=False)
                self._replaced.pop()

    def _keep_sweeping(self) -> None:
        while not self._closing.is_set():
            was_open = self.history.is_open
            try:
                self._prepare()
            except OSError as error:
                self.status.fail(str(error))
            else:
                if not was_open:
                    self.status.recover()
                self._sweep()
            self._closing.wait(_SWEEP_SECONDS)

    def _sweep(self) -> None:
        deleted = 0
        try:
            while self.deleted_files:
                deleted += self.history.forget(self.deleted_files[0])
                self.deleted_files.popleft()
            for source, days in self._days.items():
                before = time.time() - days * DAY_SECONDS
                # The pause lets new visits in.
                while not self._closing.wait(0.005) and (count := self.history.expire(source, before)):
                    deleted += count
            if deleted:
                self.history.scrub()
                _log.info("deleted %d old %s from the history", deleted, "visit" if deleted == 1 else "visits")
        except OSError as error:
            if not self._sweep_failed:
                _log.warning("old visits stay for now: %s", error)
            self._sweep_failed = True
        else:
            self._sweep_failed = False


def _shrunk(jpeg: bytes) -> bytes:
    with Image.open(io.BytesIO(jpeg)) as picture:
        picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
        picture.save(small := io.BytesIO(), "JPEG", quality=85)
    return small.getvalue()

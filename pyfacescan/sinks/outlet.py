"""An output's own thread and bounded queue, so that its trouble stays its own."""

from __future__ import annotations

import logging
import math
import threading
from collections import deque
from time import monotonic
from typing import Any, NamedTuple

from ..media.packets import Packet
from . import Output
from .status import OutputState

STALL_SECONDS = 3.0
RETRY_SECONDS = 1.0
# How long a live output may work on its backlog when the run ends, and then how long it may take to close.
_BACKLOG_SECONDS, _CLOSING_SECONDS = 2.0, 5.0

_log = logging.getLogger(__name__)


class _Entry(NamedTuple):
    item: Any
    weight: float
    follows_gap: bool


class Outlet:
    """Live, `put` never blocks and never raises: trouble goes into the output's status, and it is tried again.

    With `wait`, for batches, `put` waits for room and nothing is dropped. The first error ends the output, and is
    raised from the next call.
    """

    def __init__(self, output: Output, wait: bool = False) -> None:
        self.output, self.status, self._waits = output, output.status, wait
        self._queue: deque[_Entry] = deque()
        self._changed = threading.Condition()
        self._load, self._taken, self._done = 0.0, 0, 0
        self._has_gap = self._is_broken = False
        self._dropped = self._told_of = 0
        self._busy_since = self._deadline = math.inf
        self._closing = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=f"pyfacescan output {self.status.name}", daemon=True)
        if output.depth:
            self._thread.start()

    def put(self, item: Any) -> None:
        if not isinstance(item, Packet):  # which come from within a source, and it would take the error for its own
            self._raise_error()
        if not isinstance(item, self.output.takes) or (item := self.output.accept(item)) is None:
            return
        if not self.output.depth:
            self._attempt(item)
            return
        weight = self.output.weight(item)
        with self._changed:
            while weight and self._queue and self._load + weight > 1 + 1e-6:
                if self._waits:
                    self._changed.wait()
                elif self.output.retries:  # after a long outage the latest matter most
                    self._finish(self._queue.popleft())
                    self._count_drop()
                else:
                    self._has_gap = True
                    self._count_drop()
                    return
            self._queue.append(_Entry(item, weight, self._has_gap))
            self._load, self._taken, self._has_gap = self._load + weight, self._taken + 1, False
            self._changed.notify_all()

    def catch_up(self, seconds: float) -> None:
        """Wait at most this long until what has been put so far is written."""
        with self._changed:
            goal = self._taken
            self._changed.wait_for(lambda: self._done >= goal, max(seconds, 0))

    def check(self) -> None:
        """Notice a stall, and log. It is called from outside, since this object's own thread may be stuck."""
        self.output.check()
        if self.status.is_up and monotonic() - self._busy_since > STALL_SECONDS:
            self.status.fail("it takes nothing more", OutputState.STALLED)
        if self._dropped > self._told_of:
            is_first, self._told_of = not self._told_of, self._dropped
            if self.status.lost:
                self.status.lose("its queue is full, so some is lost" if self.status.is_up else "", 0)
            elif is_first:
                _log.warning("%s: the encoder cannot keep up, so the recording has fewer frames", self.status.label)

    def begin_closing(self) -> None:
        with self._changed:
            if not self._closing.is_set() and not self._waits:
                self._deadline = monotonic() + _BACKLOG_SECONDS
            self._closing.set()
            self._changed.notify_all()

    def close(self) -> None:
        self.begin_closing()
        if not self.output.depth:
            self._close_output()
        elif self._waits:
            try:
                self._thread.join()
            except KeyboardInterrupt:
                self._deadline = 0.0
                self._thread.join()
                raise
        else:
            self._thread.join(self._deadline - monotonic())
            if self._busy_since >= self._deadline - _BACKLOG_SECONDS and self.status.is_up:  # slow, but not stuck
                self._thread.join(self._deadline + _CLOSING_SECONDS - monotonic())
            if self._thread.is_alive():
                self.status.lose("it did not finish in time", max(1, self._taken - self._done))
        self._raise_error()

    def _run(self) -> None:
        while entry := self._next():
            if entry.follows_gap:
                self.output.note_gap()
            if not self._is_broken and monotonic() < self._deadline:
                self._deliver(entry.item)
            elif not self._waits:
                self._count_drop()
            with self._changed:
                self._finish(entry)
            del entry  # a frame is megabytes, and the next may be long in coming
        self._close_output()

    def _next(self) -> _Entry | None:
        with self._changed:
            while not (self._queue or self._closing.is_set()):
                self._changed.wait()
            self._changed.notify_all()
            return self._queue.popleft() if self._queue else None

    def _finish(self, entry: _Entry) -> None:
        self._load, self._done = self._load - entry.weight, self._done + 1
        self._changed.notify_all()

    def _deliver(self, item: Any) -> None:
        while not self._attempt(item) and not self._waits:
            if not self.output.retries or self._closing.is_set():
                self._is_broken = self.output.retries
                self.status.lose()
                return
            self._closing.wait(RETRY_SECONDS)

    def _attempt(self, item: Any) -> bool:
        self._busy_since = monotonic()
        try:
            self.output.write(item)
        except Exception as error:
            self._fail(error)
            return False
        finally:
            self._busy_since = math.inf
        if not self.status.is_up and self.output.has_recovered():
            self.status.recover()
        return True

    def _close_output(self) -> None:
        try:
            self.output.close()
        except Exception as error:
            if self._waits:
                self._fail(error)
            else:
                self.status.lose(_reason_for(error))

    def _fail(self, error: Exception) -> None:
        if self._waits:
            if not self._is_broken:
                self._error, self._is_broken = error, True
            return
        if self.status.is_up and not isinstance(error, OSError):
            _log.error("%s: a fault in pyfacescan itself", self.status.label, exc_info=error)
        self.status.fail(_reason_for(error))

    def _count_drop(self) -> None:
        self._dropped += 1
        if self.output.thins and self.status.is_up:
            self.status.thinned += 1
        else:
            self.status.lose()

    def _raise_error(self) -> None:
        if self._error:
            error, self._error = self._error, None
            raise error


def _reason_for(error: Exception) -> str:
    return str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"

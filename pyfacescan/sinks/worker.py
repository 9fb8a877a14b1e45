"""A sink's own thread, so that slow output does not delay detection."""

from __future__ import annotations

import math
import queue
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Generic, TypeVar

Item = TypeVar("Item")

# How long live output may work on its backlog when the run ends.
LIVE_PATIENCE_SECONDS = 0.2


class Worker(Generic[Item]):
    """Calls `handle` on each item, then `finish`. Their first error is raised from the next call on this object."""

    def __init__(self, handle: Callable[[Item], None], depth: int, finish: Callable[[], None] = lambda: None) -> None:
        self._handle, self._finish = handle, finish
        self._items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(depth)
        self._deadline = math.inf
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, name="pyfacescan output", daemon=True)
        self._thread.start()

    def put(self, item: Item, wait: bool) -> bool:
        """False if the item was not taken, because the backlog is full and `wait` is false."""
        self._raise_error()
        taken = self._room.acquire(blocking=wait)
        if taken:
            self._items.put(item)
        return taken

    def close(self, patience: float = math.inf) -> None:
        """Finish. Items that are still waiting after `patience` seconds are dropped."""
        self._deadline = perf_counter() + patience
        self._items.put(None)
        try:
            self._thread.join()
        except KeyboardInterrupt:
            self._deadline = 0.0
            self._thread.join()
            raise
        self._raise_error()

    def _run(self) -> None:
        failed = False
        while (item := self._items.get()) is not None:
            try:
                if not failed and perf_counter() < self._deadline:
                    self._handle(item)
            except Exception as error:
                self._error, failed = error, True
            del item  # a frame is megabytes, and the next may be long in coming
            self._room.release()
        try:
            self._finish()
        except Exception as error:
            if not failed:
                self._error = error

    def _raise_error(self) -> None:
        if self._error:
            error, self._error = self._error, None
            raise error

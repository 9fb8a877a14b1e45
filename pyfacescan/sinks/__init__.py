"""Where results and events go. An `Output` does the writing, and an `Outlet` keeps its trouble from all else."""

from __future__ import annotations

from typing import Any

from .status import OutputStatus


class Output:
    """Plain code that writes one item at a time, and raises `OSError` with a sentence for the user when it cannot."""

    takes: tuple[type, ...] = ()
    """Which of `Result`, `Event`, `Packet` and `Frame` it is given."""
    depth = 1000
    """How many items may wait. With 0 it has no thread, so `write` must only take note."""
    retries = False
    """Whether a failed item is tried again, while the later ones wait their turn."""
    thins = False
    """Whether it is no loss to leave items out, when it works and is only slow."""
    names_files = False
    """Whether it fills in an event's `snapshot` or `clip`. It then hears of events before the others do."""
    wants_pictures = False
    """Whether events need their `best.jpeg`."""

    def __init__(self, name: str, source: str | None = None) -> None:
        """`name` is its option's. With a `source` it is given only that one's items."""
        self.status = OutputStatus(name, source)

    def start(self) -> None:
        """The run begins, and can no longer be refused."""

    def accept(self, item: Any) -> Any:
        """What is to wait in the queue for `item`, or None. It runs in the sender's thread, and must be quick."""
        return item

    def weight(self, item: Any) -> float:
        """The share of the queue that an item fills. One that weighs nothing is never dropped."""
        return 1 / self.depth

    def write(self, item: Any) -> None:
        raise NotImplementedError

    def note_gap(self) -> None:
        """Items were dropped before the next."""

    def has_recovered(self) -> bool:
        """Whether the `write` that has just gone well proves that it works."""
        return True

    def check(self) -> None:
        """Called now and then from another thread, to put into `status` trouble that no `write` would meet."""

    def looks_at(self, source: str) -> bool:
        """Whether someone is looking at this source's picture now."""
        return False

    def reopen(self) -> None:
        """Open the path afresh, for log rotation. A signal handler may call this."""

    def close(self) -> None:
        """Finish, in the thread that wrote."""

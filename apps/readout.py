"""Each source's state and figures: a live table on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from . import terminal

if TYPE_CHECKING:
    from rich.console import Group
    from rich.table import Table

    from pyfacescan.sinks.status import OutputStatus
    from pyfacescan.sources.status import Status

# Plain lines come ever more rarely, since they may go to a log for months.
_FIRST_LINE_SECONDS, _LONGEST_GAP_SECONDS = 1.0, 300.0
_STATE_STYLES = {"live": "green", "ended": "dim"}


@contextmanager
def readout(statuses: Sequence[Status], outputs: Sequence[OutputStatus], live_table: bool) -> Iterator[None]:
    if live_table:
        from rich.console import Console
        from rich.live import Live

        with Live(
            console=Console(stderr=True), get_renderable=lambda: _panel(statuses, outputs), redirect_stdout=False
        ):
            yield
        return
    done = threading.Event()
    thread = threading.Thread(
        target=_print_lines, args=(statuses, outputs, done), name="pyfacescan readout", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for status in statuses:
            if status.frames:
                terminal.say(f"{status.name}: {status.searched} frames searched, {status.dropped} dropped")


def _print_lines(statuses: Sequence[Status], outputs: Sequence[OutputStatus], done: threading.Event) -> None:
    gap = _FIRST_LINE_SECONDS
    while not done.wait(gap):
        gap = min(2 * gap, _LONGEST_GAP_SECONDS)
        for status in statuses:
            if status.frames:
                terminal.say(
                    f"{status.name}: {status.state}, {status.fps:.1f} fps, "
                    f"detection {status.detect_seconds * 1e3:.2f} ms, faces {status.faces}, dropped {status.dropped}"
                )
        for line in _troubles(outputs):
            terminal.say(line)


def _troubles(outputs: Sequence[OutputStatus]) -> list[str]:
    return [
        f"{output.label}: {output.state}, {output.lost} lost ({output.reason})"
        for output in outputs
        if output.lost or not output.is_up
    ]


def _panel(statuses: Sequence[Status], outputs: Sequence[OutputStatus]) -> Group:
    from rich.console import Group
    from rich.text import Text

    return Group(_table(statuses), *(Text(f" {terminal.printable(line)}", "red") for line in _troubles(outputs)))


def _table(statuses: Sequence[Status]) -> Table:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    table.add_column("Source", overflow="fold")
    table.add_column("State")
    for heading in ("FPS", "Detection", "Faces", "Dropped"):
        table.add_column(heading, justify="right", no_wrap=True)
    for status in statuses:
        state = f"{status.state}: {status.reason}" if status.reason else status.state
        table.add_row(
            Text(terminal.printable(status.name)),
            Text(terminal.printable(state), "red" if status.error else _STATE_STYLES.get(status.state, "yellow")),
            f"{status.fps:.1f}",
            f"{status.detect_seconds * 1e3:.2f} ms",
            str(status.faces),
            str(status.dropped),
        )
    return table

"""Messages. They all go to the standard error, which leaves the standard output to data."""

from __future__ import annotations

import logging
import queue
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# C0 and C1, line separators, overrides of the writing direction, and bytes that were not text.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_WAITING_LINES = 1000
_LAST_LINES_SECONDS = 2.0


def is_interactive() -> bool:
    return sys.stderr.isatty()


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a name cannot steer the terminal or forge a log line."""
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    _send(f"pyfacescan: {printable(message)}\n")


def _write(line: str) -> None:
    encoding, errors = sys.stderr.encoding, sys.stderr.errors
    with suppress(OSError):  # a closed terminal or a full disk must not end the work
        if sys.stderr is not sys.__stderr__:  # a live display swaps in a stream that prints above it
            sys.stderr.write(line)
            return
        # Stuck in `sys.stderr`, a thread would hold its lock, and Python could not exit.
        with open(2, "w", encoding=encoding, errors=errors, closefd=False) as stream:
            stream.write(line)


_send: Callable[[str], None] = _write


@contextmanager
def never_waiting() -> Iterator[None]:
    """Messages get a thread of their own, so that a paused terminal or a stalled log holds up no camera."""
    global _send
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    left_out = 0

    def put(line: str) -> None:
        nonlocal left_out
        if lines.qsize() >= _MOST_WAITING_LINES:
            left_out += 1
            return
        if left_out:
            line, left_out = f"pyfacescan: {left_out} messages were left out, as they were not being read\n{line}", 0
        lines.put(line)

    def write_all() -> None:
        for line in iter(lines.get, ""):
            _write(line)

    writer = threading.Thread(target=write_all, name="pyfacescan messages", daemon=True)
    writer.start()
    _send = put
    try:
        yield
    finally:
        lines.put("")
        writer.join(_LAST_LINES_SECONDS)
        if not writer.is_alive():
            _send = _write


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
        if record.exc_info:
            for line in "".join(traceback.format_exception(record.exc_info[1])).splitlines():
                say(line)


def show_log() -> None:
    log = logging.getLogger("pyfacescan")
    log.setLevel(logging.INFO)
    log.handlers = [_Handler()]
    # Pillow warns of odd metadata, and of sizes below our own limit.
    warnings.filterwarnings("ignore", module="PIL")

"""Messages. They all go to the standard error, which leaves the standard output to data."""

from __future__ import annotations

import logging
import re
import sys
import traceback
import warnings
from contextlib import suppress

# C0 and C1, line separators, overrides of the writing direction, and bytes that were not text.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def is_interactive() -> bool:
    return sys.stderr.isatty()


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a name cannot steer the terminal or forge a log line."""
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    # Looked up on each call: a live display swaps in a stream that prints above it.
    with suppress(OSError):  # a closed terminal or a full disk must not end the work
        sys.stderr.write(f"pyfacescan: {printable(message)}\n")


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

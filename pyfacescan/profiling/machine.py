"""What this process and all the others take of the machine."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple

from ..cores import usable_cores

# Beyond this, what a stage seems to take is mostly its wait for a core.
_TOO_BUSY = 0.35


class Usage(NamedTuple):
    seconds: float
    cpu_percent: float
    """Ours. 100 is one core."""
    others_share: float | None
    """Of the cores that we may use, what other programs took. Only Linux tells."""


def is_too_busy(others_share: float | None) -> bool:
    return others_share is not None and others_share > _TOO_BUSY


class Meter:
    def __init__(self) -> None:
        self._idle, self._cpu, self._began = _idle_seconds(), process_time(), perf_counter()

    def read(self) -> Usage:
        """Since it was made."""
        seconds, ours, idle = perf_counter() - self._began, process_time() - self._cpu, _idle_seconds()
        others = None
        if idle and self._idle:
            others = max(0.0, 1 - (idle - self._idle + ours) / (seconds * usable_cores()))
        return Usage(seconds, 100 * ours / seconds, others)


def _idle_seconds() -> float | None:
    if sys.platform != "linux" or not Path("/proc/stat").exists():
        return None
    cores = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    return sum(int(row[4]) + int(row[5]) for row in rows if row[0] in cores) / os.sysconf("SC_CLK_TCK")


def peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6

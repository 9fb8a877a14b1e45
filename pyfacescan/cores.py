"""How many cores this process can keep busy."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores() -> int:
    """Those that it may run on, or fewer where a container or a service has a quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores, the limit of each Linux control group that holds this process and has one."""
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # version 1, or 2
        group = PurePosixPath(path.lstrip("/"))
        # A parent's limit binds too, and a container may see its own group at the top under its outside name.
        for level in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            with suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield quota / period

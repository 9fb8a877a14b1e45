"""Writing a file so that its name never stands for a part of it."""

from __future__ import annotations

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A hidden path with the same suffix to write to. It takes the place of `path` if all goes well."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device can only be written to
        yield Path(path)
        return
    target = Path(path).resolve()
    # The same on every run, so that what a crash leaves is cleared by the next attempt.
    unfinished = target.with_name(f".{zlib.crc32(os.fsencode(target.name)):08x}.part{target.suffix}")
    unfinished.unlink(missing_ok=True)
    try:
        yield unfinished
        with suppress(OSError):
            shutil.copymode(target, unfinished)
        unfinished.replace(target)
    except BaseException:
        with suppress(OSError):
            unfinished.unlink()
        raise


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with replacing(path) as unfinished:
        unfinished.write_bytes(data)

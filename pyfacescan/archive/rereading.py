"""Pictures for results that were found without keeping them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator

import av
import numpy as np
from numpy.typing import NDArray

from ..media.errors import SourceError
from ..media.frame import Frame


class Rereader:
    """Reads one file again, as far as is asked. Going back means starting over."""

    def __init__(self, name: str, frames: Callable[[], Iterator[Frame]]) -> None:
        self._name, self._open = name, frames
        self._frames: Iterator[Frame] = iter(())
        self._latest: Frame | None = None
        self._lock = threading.Lock()

    def frame(self, number: int) -> Frame:
        with self._lock:
            if self._latest is None or self._latest.number > number:
                self._frames, self._latest = self._open(), None
            if self._latest is None or self._latest.number < number:
                self._latest = None
                try:
                    self._latest = next((frame for frame in self._frames if frame.number >= number), None)
                except SourceError as error:
                    raise SourceError(f"{self._name}: {error}") from None
            if self._latest is None or self._latest.number != number:
                raise SourceError(f"{self._name} has changed since it was searched")
            return self._latest

    def rest(self) -> None:
        """Close the file, and let go of its picture, until it is asked for again."""
        with self._lock:
            self._frames, self._latest = iter(()), None


class Reread(Frame):
    """Stands for a frame that is decoded again if its pixels are asked for."""

    _NOTHING = np.empty((0, 0), np.uint8)

    def __init__(self, reader: Rereader, number: int, size: tuple[int, int]) -> None:
        super().__init__(self._NOTHING, number=number)
        self._reader, self._size = reader, size

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    def bgr(self, size: tuple[int, int] | None = None, mirror: bool = False) -> NDArray[np.uint8]:
        return self._reader.frame(self.number).bgr(size, mirror)

    def yuv(self, size: tuple[int, int], canvas: tuple[int, int]) -> av.VideoFrame:
        return self._reader.frame(self.number).yuv(size, canvas)

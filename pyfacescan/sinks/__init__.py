"""Where results go: JSON Lines, recordings, pictures, a window and a web page."""

from typing import Protocol

from ..pipeline.results import Result


class Sink(Protocol):
    def write(self, result: Result) -> None: ...

    def close(self) -> None: ...

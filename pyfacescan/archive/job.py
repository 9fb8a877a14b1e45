"""What is done with each file, wherever that runs."""

from __future__ import annotations

import logging
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..detector import Detector
from ..media.errors import SourceError
from ..media.frame import Frame
from ..media.packets import Packet
from ..pipeline.finder import Finder
from ..pipeline.results import Result
from ..pipeline.visits import Visits
from ..render.overlay import Overlay
from ..render.pictures import PICTURE_FORMATS, encode
from ..sources.files import FileSource
from .cropping import with_crops
from .findings import Failure, Finding, Picture

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    detector: Detector
    track: bool = True
    every: float | None = None
    crops: str | None = None
    """The folder for them."""
    overlays: Mapping[str, str] = field(default_factory=dict)
    """Where the overlaid picture or video of each source goes."""
    reduces: bool = True
    """Whether a JPEG may be decoded at reduced size."""
    decoding_threads: int = 0
    """0 is all cores."""

    def on_one_core(self) -> Job:
        return replace(self, detector=self.detector.replace(threads=1), decoding_threads=1)

    def writes_video(self, file: FileSource) -> bool:
        return file.name in self.overlays and Path(self.overlays[file.name]).suffix.lower() not in PICTURE_FORMATS

    def visits(self) -> Visits:
        return Visits(self.detector.threshold, every=self.every or 0)

    def search(self, file: FileSource) -> Generator[Finding]:
        """All that a file gives, in order. Whatever goes wrong with it comes last, as a `Failure`."""
        with closing(_guarded(self._results(file))) as results:
            findings = _guarded(with_crops(results, self.crops, self.visits())) if self.crops else results
            yield from self._drawn(file, findings)

    def complete(self, file: FileSource, findings: Iterable[Finding]) -> Generator[Finding]:
        """Add to findings from another machine what takes this file's pixels."""
        with closing(_guarded(self._reunited(file, findings))) as whole:
            yield from self._drawn(file, whole)

    def frames(self, file: FileSource, packets: list[Packet] | None = None) -> Generator[Frame]:
        return file.frames(
            None if packets is None else packets.append,
            every=self.every,
            min_face=self.detector.min_face if self.reduces else 0,
            threads=self.decoding_threads,
        )

    def _results(self, file: FileSource) -> Iterator[Finding]:
        find = Finder(file.name, self.detector, self.track and not file.is_still)
        for item in self._frames_and_sound(file):
            yield find(item) if isinstance(item, Frame) else item

    def _frames_and_sound(self, file: FileSource) -> Generator[Frame | Packet]:
        packets: list[Packet] = []
        with closing(self.frames(file, packets if self.writes_video(file) else None)) as frames:
            try:
                for frame in frames:
                    yield from packets
                    packets.clear()
                    yield frame
            except SourceError:
                yield from packets
                raise
        yield from packets

    def _reunited(self, file: FileSource, findings: Iterable[Finding]) -> Iterator[Finding]:
        with closing(self._frames_and_sound(file)) as items:
            for finding in findings:
                while isinstance(finding, Result) and finding.picture is None:
                    if isinstance(item := next(items), Packet):
                        yield item
                    elif item.number == finding.frame:
                        finding.picture = item
                yield finding
                if isinstance(finding, Failure):
                    return
            yield from (item for item in items if isinstance(item, Packet))

    def _drawn(self, file: FileSource, findings: Iterable[Finding]) -> Generator[Finding]:
        if file.name not in self.overlays or self.writes_video(file):
            yield from findings
        else:
            yield from _guarded(_with_overlays(findings, Path(self.overlays[file.name])))


def _with_overlays(findings: Iterable[Finding], path: Path) -> Iterator[Finding]:
    overlay = Overlay()
    for finding in findings:
        yield finding
        if isinstance(finding, Result):
            page = path.with_stem(f"{path.stem}-frame{finding.frame}") if finding.frame else path
            yield Picture(str(page), encode(overlay.bgr(finding), path.suffix))


def _guarded(findings: Iterator[Finding]) -> Generator[Finding]:
    gave = False
    try:
        for finding in findings:
            gave = True
            yield finding
    except SourceError as error:
        yield Failure(str(error), is_lasting=gave)
    except Exception as error:
        _log.debug("a file failed", exc_info=True)
        yield Failure(reason_of(error), is_lasting=False)


def reason_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    return str(error) if isinstance(error, ValueError | OSError) else f"{type(error).__name__}: {error}"

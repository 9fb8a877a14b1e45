"""One file's two passes: the search, and the copy with its masks painted in."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..detector import Detector
from ..masking.masks import Plan, Schedule
from ..masking.painting import Style
from ..masking.search import search_photograph, search_video
from ..media.errors import SourceError
from ..storage.atomic import replacing
from ..storage.paths import writing
from .mask_file import MaskFile
from .pictures import PictureWriter
from .reading import Original, Shown
from .review import Card, Cards
from .video import MUXERS, VideoWriter

_SEARCH_SHARE = 0.5  # of the work


@dataclass
class Copy:
    """A file that was written."""

    source: Path
    output: Path
    name: str
    """What the masks file and the review sheets call it."""
    plan: Plan
    was_searched: bool
    """False if its masks were handed back."""
    sha256: str = ""
    losses: list[str] = field(default_factory=list)
    """What of the source could not be read. The copy lacks it, and is no less safe."""
    cards: list[Card] = field(default_factory=list, repr=False)

    @property
    def masked(self) -> int:
        """Faces in a photograph or tracks in a video, and regions."""
        return sum(track.hide for track in self.plan.tracks) + len(self.plan.regions)

    @property
    def doubtful(self) -> int:
        """A video's are gathered only for a review or a masks file."""
        return sum(not track.hide for track in self.plan.tracks)


@dataclass(frozen=True)
class Copier:
    detector: Detector
    style: Style
    sound: bool
    masks: MaskFile | None
    for_review: bool

    def copy(self, source: Path, output: Path, name: str, on_progress: Callable[[float], None]) -> Copy:
        """Whatever it raises, `output` is left as it was."""
        original = Original(source)
        sha256 = original.sha256() if self.masks else ""
        given = self.masks.masks_for(name, sha256) if self.masks else Plan(0)
        copy = Copy(source, output, name, given, not given.frames, sha256)

        def with_progress(pictures: Iterator[Shown], before: float, share: float) -> Iterator[Shown]:
            for shown in pictures:
                seconds = original.source.seconds
                on_progress(before + (share * min(shown.frame.time / seconds, 1) if seconds else 0))
                yield shown

        searched = _SEARCH_SHARE if copy.was_searched else 0
        if copy.was_searched:
            with closing(original.pictures()) as pictures:
                copy.plan = self._search(with_progress(pictures, 0, searched), original.moves)
        plan = Plan(copy.plan.frames, copy.plan.tracks + given.tracks * copy.was_searched, given.regions)
        with writing(output):
            output.parent.mkdir(parents=True, exist_ok=True)
        with writing(output), replacing(output) as unfinished:
            writer = self._writer(unfinished, source)
            on_packet = writer.add_packet if isinstance(writer, VideoWriter) else None
            try:
                with closing(original.pictures(on_packet)) as pictures:
                    copy.cards = self._paint(with_progress(pictures, searched, 1 - searched), plan, name, writer)
                original.check_unchanged()
                writer.finish()
            except BaseException:
                writer.abandon()
                raise
        copy.plan.regions = given.regions
        copy.losses += [original.damage] if original.damage else []
        if isinstance(writer, VideoWriter) and writer.has_lost_sound:
            copy.losses.append("a sound track cannot be read, and is left out")
        return copy

    def _writer(self, path: Path, source: Path) -> VideoWriter | PictureWriter:
        if path.suffix.lower() in MUXERS:
            return VideoWriter(path, self.style, self.sound)
        return PictureWriter(path, self.style, source)

    def _search(self, pictures: Iterator[Shown], moves: bool) -> Plan:
        if moves:
            return search_video((shown.frame for shown in pictures), self.detector, self.for_review or bool(self.masks))
        plan = Plan(0)
        for frame, _, page in pictures:
            found, before = search_photograph(frame.picture, frame.size, self.detector), len(plan.tracks)
            plan.tracks += [replace(track, number=before + track.number, page=page) for track in found]
            plan.frames += 1
        return plan

    def _paint(
        self, pictures: Iterator[Shown], plan: Plan, name: str, writer: VideoWriter | PictureWriter
    ) -> list[Card]:
        schedule, cards = Schedule(plan.tracks, plan.regions), Cards(name, plan if self.for_review else Plan(0))
        count = 0
        for count, (frame, until, page) in enumerate(pictures, 1):
            if count > plan.frames:
                break
            cards.take(frame, until or float("inf"), page)
            writer.add(frame, until, schedule.cover(frame.size, frame.time, until or float("inf"), page))
        if count != plan.frames:
            raise SourceError(f"its frames are not the {plan.frames:,} that were searched")
        for region in schedule.unused:
            length = f", and ends at {until:g} s" if until else f", on {count} pages" if page else ""
            raise ValueError(
                f"the region of {region.origin} would hide nothing: "
                f"the picture is {frame.size[0]}x{frame.size[1]} px{length}"
            )
        return cards.cards

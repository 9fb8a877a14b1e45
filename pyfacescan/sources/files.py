"""Video and image files, and folders of them."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import av
from av.container import InputContainer

from ..cores import usable_cores
from ..luma import check_size
from ..media.demuxing import Demuxer, open_container
from ..media.errors import SourceError
from ..media.frame import Frame
from ..media.packets import Packet
from ..media.policy import Policy
from ..media.sampling import Sampler, Schedule
from .address import redact

IMAGE_SUFFIXES = frozenset(
    """.apng .avif .bmp .heic .heif .hif .jfif .jp2 .jpe .jpeg .jpg .mpo .pbm .pgm .png .pnm .ppm .tif .tiff
    .webp""".split()  # noqa: SIM905
)
_NEVER_ANIMATED = frozenset({".bmp", ".heic", ".jpeg", ".jpg", ".tif", ".tiff"})
VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3g2 .3gp .asf .avi .dav .dv .flv .gif .h264 .h265 .hevc .ivf .m2ts .m2v .m4v .mjpeg .mjpg .mkv .mov
    .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m""".split()  # noqa: SIM905
)
# FFmpeg would draw these text files as a terminal does.
_TEXT_DEMUXERS = {"tty", "bin", "xbin", "adf", "idf"}
# These state their length. For others FFmpeg estimates it from what is there.
_DEMUXERS_WITH_A_LENGTH = ("mov", "matroska", "avi")
_LENGTH_SLACK_SECONDS = 0.2


def name_of(path: str | os.PathLike[str]) -> str:
    """A path as text, with bytes that are not UTF-8 spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def open_file(path: Path) -> InputContainer:
    # The prefix keeps a colon in the name from being read as a protocol.
    return open_container(f"file:{path}")


class FileSource:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or name_of(path)
        self.rotate = 0
        """Degrees to turn a video clockwise."""
        self.seconds: float | None = None
        """The length that the file declares, known from the first frame on."""

    @cached_property
    def is_image(self) -> bool:
        """Whether it is of an image format. Its content decides where its suffix does not."""
        suffix = self.path.suffix.lower()
        if suffix in IMAGE_SUFFIXES or (suffix in VIDEO_SUFFIXES and suffix != ".gif"):
            return suffix in IMAGE_SUFFIXES
        from ..media.stills import is_image

        return is_image(self.path)

    @cached_property
    def is_still(self) -> bool:
        """Whether it is one picture, or pages, so that there is nothing to track."""
        if not self.is_image or self.path.suffix.lower() in _NEVER_ANIMATED:
            return self.is_image
        from ..media.stills import is_animated

        return not is_animated(self.path)

    def check(self) -> None:
        """Raise now for what can be told without decoding."""
        try:
            status = self.path.stat()
        except OSError as error:
            self.name = redact(self.name)  # it may be a mistyped URL
            raise SourceError(str(error.strerror).lower()) from None
        if stat.S_ISDIR(status.st_mode):
            raise SourceError("it is a folder; `pyfacescan detect` reads folders")
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            raise SourceError("the file is empty")

    def frames(
        self,
        on_packet: Callable[[Packet], None] | None = None,
        policy: Policy | None = None,
        *,
        every: float | None = None,
        min_face: float = 0,
        threads: int = 0,
    ) -> Generator[Frame]:
        """Every frame that can be decoded, then a `SourceError` if there should have been more.

        `on_packet` gets each packet, of sound too, before the frames that it gives. With `every` there is one frame for
        every so many seconds. A JPEG is reduced as far as `min_face` allows. 0 `threads` is all cores.
        """
        with self._errors():
            if self.is_image:
                yield from self._pictures(every, min_face)
                return
            with open_file(self.path) as container:
                demuxer, count = self._demuxer(container, on_packet is not None), 0
                chooser: Policy | Sampler
                if every:
                    chooser = Sampler(container, demuxer, every, threads or usable_cores())
                    frames = chooser.frames(on_packet)
                else:
                    chooser = policy = policy or Policy(threads=threads)
                    frames = policy.frames(demuxer.packets(), on_packet)
                with closing(frames):
                    for frame in frames:
                        if policy:
                            frame.number = count + policy.passed
                        count += 1
                        yield frame
                if not count:
                    raise SourceError("no frame of it can be decoded")
                self._check_whole(container, demuxer, chooser.damaged, count + (policy.passed if policy else 0))

    def packets(self) -> Generator[Packet]:
        """A video's packets, of sound too, then a `SourceError` if there should have been more."""
        with self._errors(), open_file(self.path) as container:
            demuxer, count = self._demuxer(container, True), 0
            for packet in demuxer.packets():
                count += packet.is_video
                yield packet
            self._check_whole(container, demuxer, False, count)

    def _pictures(self, every: float | None, min_face: float) -> Iterator[Frame]:
        from ..media.stills import pictures_in

        schedule = Schedule(every) if every and not self.is_still else None
        for number, still in enumerate(pictures_in(self.path, min_face)):
            if not schedule or schedule.take(still.time):
                still.number = number
                yield still
            if still.damage:
                raise SourceError(still.damage)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        self.check()
        try:
            yield
        except SourceError:
            raise
        except OSError as error:
            raise SourceError(str(error.strerror).lower()) from None
        except av.FFmpegError:
            raise SourceError("it is not a video or an image, or it was cut off before its index") from None
        except ValueError as error:
            raise SourceError(str(error)) from None

    def _demuxer(self, container: InputContainer, sound: bool) -> Demuxer:
        if container.format.name in _TEXT_DEMUXERS:
            raise SourceError("it is not a video or an image")
        demuxer = Demuxer(container, sound, self.rotate)
        codec = demuxer.stream.codec_context
        check_size(codec.width or 1, codec.height or 1)
        self.seconds = _declared_seconds(container, demuxer.stream)
        return demuxer

    def _check_whole(self, container: InputContainer, demuxer: Demuxer, damaged: bool, count: int) -> None:
        reached = demuxer.reached
        missing = (self.seconds or 0) - reached if container.format.name.startswith(_DEMUXERS_WITH_A_LENGTH) else 0
        if missing > _LENGTH_SLACK_SECONDS + 1 / demuxer.tracks.video.fps:
            raise SourceError(f"the file is cut off at {reached:.1f} of {self.seconds:.1f} s; {count} frames were read")
        if damaged or demuxer.damaged:
            raise SourceError(f"the file is cut off or damaged; {count} frames were read")


def _declared_seconds(container: InputContainer, stream: av.VideoStream) -> float | None:
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return stream.frames * float(stream.time_base)  # FFmpeg shortens the duration to fit the file's size
    return container.duration / av.time_base if container.duration else None

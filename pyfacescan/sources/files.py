"""Video and image files, and folders of them."""

from __future__ import annotations

import os
import stat
from collections.abc import Generator, Iterator
from pathlib import Path

import av
from av.container import InputContainer

from ..luma import check_size
from ..media.decoding import Decoder, main_video, open_container
from ..media.errors import SourceError
from ..media.frame import Frame
from ..media.timeline import Timeline
from .address import redact

IMAGE_SUFFIXES = frozenset(
    ".avif .bmp .heic .heif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3g2 .3gp .asf .avi .dav .dv .flv .gif .h264 .h265 .hevc .ivf .m2ts .m2v .m4v .mjpeg .mjpg .mkv .mov
    .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m""".split()  # noqa: SIM905
)
# FFmpeg would draw these text files as a terminal does.
_TEXT_DEMUXERS = {"tty", "bin", "xbin", "adf", "idf"}
# These state their length. For others FFmpeg estimates it from what is there.
_DEMUXERS_WITH_A_LENGTH = ("mov", "matroska", "avi")
_LENGTH_SLACK_SECONDS = 0.2


def media_in(folder: Path) -> Iterator[Path]:
    """The images and videos under a folder, in order of name. Hidden files and folders are left out."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from media_in(path)
        elif path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            yield path


def open_file(path: Path) -> InputContainer:
    # The prefix keeps a colon in the name from being read as a protocol.
    return open_container(f"file:{path}")


def start_of(container: InputContainer) -> float | None:
    return None if container.start_time is None else container.start_time / av.time_base


class FileSource:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or os.fsencode(path).decode(errors="backslashreplace")
        self.is_still = path.suffix.lower() in IMAGE_SUFFIXES
        if path.suffix.lower() == ".gif":
            from ..media.stills import is_animated

            self.is_still = not is_animated(path)
        self.seconds: float | None = None
        """The length that the file declares, known from the first frame on."""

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

    def frames(self) -> Generator[Frame]:
        """Every frame that can be decoded, then a `SourceError` if there should have been more."""
        self.check()
        try:
            if self.is_still:
                from ..media.stills import read_still

                yield read_still(self.path)
            else:
                with open_file(self.path) as container:
                    yield from self._decode(container)
        except SourceError:
            raise
        except OSError as error:
            raise SourceError(str(error.strerror).lower()) from None
        except av.FFmpegError:
            raise SourceError("it is not a video or an image, or it was cut off before its index") from None
        except ValueError as error:
            raise SourceError(str(error)) from None

    def _decode(self, container: InputContainer) -> Iterator[Frame]:
        if container.format.name in _TEXT_DEMUXERS:
            raise SourceError("it is not a video or an image")
        stream, start = main_video(container), start_of(container)
        check_size(stream.codec_context.width or 1, stream.codec_context.height or 1)
        self.seconds = _declared_seconds(container, stream)
        decoder, count, damaged = Decoder(stream, Timeline(start), "AUTO"), 0, False
        # Every track counts towards the declared length, since sound may outlast the picture.
        ticks = {track.index: float(track.time_base or 0) for track in container.streams}
        video, reached = stream.index, 0.0
        try:
            for packet in container.demux():
                index, stamp = packet.stream_index, packet.dts if packet.pts is None else packet.pts
                if not packet.size:
                    continue
                if stamp is not None:
                    reached = max(reached, (stamp + (packet.duration or 0)) * ticks[index] - min(start or 0, 0))
                damaged |= packet.is_corrupt
                if index == video:
                    for frame in decoder.decode(packet):
                        count += 1
                        yield frame
        except av.FFmpegError:
            damaged = True
        for frame in decoder.decode(None):
            count += 1
            yield frame
        if not count:
            raise SourceError("no frame of it can be decoded")
        missing = (self.seconds or 0) - reached if container.format.name.startswith(_DEMUXERS_WITH_A_LENGTH) else 0
        if missing > _LENGTH_SLACK_SECONDS + 1 / frame.fps:
            raise SourceError(f"the file is cut off at {reached:.1f} of {self.seconds:.1f} s; {count} frames were read")
        if damaged or decoder.damaged:
            raise SourceError(f"the file is cut off or damaged; {count} frames were read")


def _declared_seconds(container: InputContainer, stream: av.VideoStream) -> float | None:
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return stream.frames * float(stream.time_base)  # FFmpeg shortens the duration to fit the file's size
    return container.duration / av.time_base if container.duration else None

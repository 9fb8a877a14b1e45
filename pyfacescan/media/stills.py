"""The one reader of image files. Detection, evaluation and training all see its pixels."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from time import perf_counter

import av
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from ..luma import Pixels, check_size
from .errors import SourceError
from .frame import Frame
from .pillow import exif_orientation, narrowed, shown

_log = logging.getLogger(__name__)
# Named, because Pillow would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_JPEGS = ("JPEG", "MPO")
_START_OF_SCAN, _END_OF_JPEG = b"\xff\xda", b"\xff\xd9"
# libjpeg's complaints that mean lost pixels. It has others about files that are whole.
_LOST_PIXELS = re.compile("premature end|bad huffman code", re.IGNORECASE)
# A JPEG is reduced only so far that the smallest face wanted keeps this many pixels.
_SMALLEST_REDUCED_FACE = 32
_SIGNATURES = re.compile(rb"\x89PNG|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftyp(avi[fs]|hei[cx]|mif1)", re.DOTALL)
_JPEG_STREAM_BYTES = 4 << 20
_TIFF_PREVIEW_OR_MASK = 0b101
_HEIF_TURN = re.compile(rb"\0\0\0\x09(irot[\x01-\x03]|imir)")


def read_image(path: Path) -> NDArray[np.uint8]:
    """The file's first picture, upright: (H, W, 3) BGR, or (H, W) if it is grey.

    The array may be a read-only view with any strides. A file that gives no picture is a `SourceError`.
    """
    return read_still(path).pixels()


def read_still(path: Path, min_face: float = 0) -> Still:
    """The first of `pictures_in`. One that is cut off gives what it has, and that is logged."""
    with closing(pictures_in(path, min_face)) as pictures:
        still = next(pictures)
    if still.damage:
        _log.warning("%s: %s", path, still.damage)
    return still


class Still(Frame):
    """One picture of an image file. If the detector reads it reduced, its full size is decoded on demand."""

    def __init__(self, array: NDArray[np.uint8], damage: str = "") -> None:
        super().__init__(array)
        self.damage = damage
        self.pixels: Callable[[], NDArray[np.uint8]] = lambda: array
        self._size = array.shape[1], array.shape[0]

    @classmethod
    def reduced(cls, small: Still, size: tuple[int, int], whole: Callable[[], NDArray[np.uint8]]) -> Still:
        still = cls(array := small.pixels(), small.damage)
        still.picture = Pixels(array, False, size[0] / array.shape[1], size[1] / array.shape[0])  # type: ignore[assignment]
        still.pixels, still._size = cache(whole), size
        return still

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    def bgr(self, size: tuple[int, int] | None = None, mirror: bool = False) -> NDArray[np.uint8]:
        if size not in (None, self.size):
            return self._as_video().bgr(size, mirror)
        array = self.pixels()[:, :: -1 if mirror else 1]
        if array.ndim == 3 and array.strides[1:] == (3, 1):
            return array.copy()
        # NumPy copies turned pixels several times faster a channel at a time.
        return np.stack([array if array.ndim == 2 else array[..., channel] for channel in range(3)], axis=2).copy("C")

    def yuv(self, size: tuple[int, int], canvas: tuple[int, int]) -> av.VideoFrame:
        return self._as_video().yuv(size, canvas)

    def _as_video(self) -> Frame:
        return Frame(av.VideoFrame.from_ndarray(self.bgr(), format="bgr24"))


def pictures_in(path: Path, min_face: float = 0) -> Generator[Still]:
    """Each frame of an animation or page of a document, or else the one picture. There is at least one.

    A JPEG is decoded at reduced size, as far as faces of `min_face` allow.
    """
    began = perf_counter()
    with _explained():
        data = path.read_bytes()
        image = open_image(data)
        stills = [_jpeg(image, data, min_face)] if image.format in _JPEGS else _pictures(image, data)
        for still in stills:
            still.decode_seconds = perf_counter() - began
            yield still
            began = perf_counter()


def is_animated(path: Path) -> bool:
    try:
        with Image.open(path, formats=_ANIMATIONS) as image:
            return bool(getattr(image, "is_animated", False))
    except Exception:
        return False  # reading it will tell what is wrong


def is_image(path: Path) -> bool:
    """Whether its content is for this reader. An animated GIF is a video, and so are many JPEGs in a row."""
    try:
        if not path.is_file():  # what is read of a pipe would be gone
            return False
        with path.open("rb") as file:
            head = file.read(12)
            if head.startswith(b"\xff\xd8\xff"):
                return file.read(_JPEG_STREAM_BYTES).count(_END_OF_JPEG + head[:3]) < 3
    except OSError:
        return False
    if head.startswith(b"GIF8"):
        return not is_animated(path)
    return bool(_SIGNATURES.match(head))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SourceError:
        raise
    except UnidentifiedImageError:
        raise SourceError("it is not an image in a known format") from None
    except (OSError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None)
        raise SourceError(reason.lower() if reason else f"the image is cut off or damaged: {error}") from None
    except (ValueError, Image.DecompressionBombError) as error:
        raise SourceError(str(error)) from None


def open_image(data: bytes) -> Image.Image:
    """Not yet decoded."""
    image = Image.open(io.BytesIO(data), formats=_formats_with_heif() if data[4:8] == b"ftyp" else _FORMATS)
    check_size(*image.size)
    return image


@cache
def _formats_with_heif() -> tuple[str, ...]:
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return (*_FORMATS, "HEIF")


def _jpeg(image: Image.Image, data: bytes, min_face: float) -> Still:
    """Only the first picture of an MPO: the others are its other eye, its depth or its preview."""
    width, height = image.size
    fits = min(min_face, width, height) / _SMALLEST_REDUCED_FACE
    reduction = next((each for each in (8, 4, 2) if each <= fits), 1)
    still = _decode_jpeg(image, data, reduction)
    if reduction == 1:
        return still
    size = (height, width) if exif_orientation(image).swapped else (width, height)
    return Still.reduced(still, size, lambda: _decode_jpeg(open_image(data), data, 1).pixels())


def _decode_jpeg(image: Image.Image, data: bytes, reduction: int) -> Still:
    width, height = (side // reduction for side in image.size)
    if image.mode in ("RGB", "L"):
        # The same libjpeg as Pillow's and the same pixels, but straight into an array, which saves a quarter.
        try:
            array = simplejpeg.decode_jpeg(
                data, "BGR" if image.mode == "RGB" else "GRAY", min_width=width, min_height=height
            )
            return Still(exif_orientation(image).apply(array if image.mode == "RGB" else array[..., 0]))
        except ValueError as error:
            damaged = bool(_LOST_PIXELS.search(str(error)))
    else:
        damaged = _END_OF_JPEG not in data[data.rfind(_START_OF_SCAN) :]
    image = open_image(data + _END_OF_JPEG)  # with that, libjpeg finishes a picture that ends early
    image.draft(None, (width, height))
    return Still(shown(image), "the image is cut off or damaged; what it has was read" if damaged else "")


def _pictures(image: Image.Image, data: bytes) -> Iterator[Still]:
    time, given = 0.0, False
    for number in _pages(image):
        check_size(*image.size)
        if image.format == "TIFF" and image.getexif().get(ExifTags.Base.NewSubfileType, 0) & _TIFF_PREVIEW_OR_MASK:
            continue
        # The plug-in clears the tag, taking libheif to have turned the picture, but that goes by HEIF's own boxes.
        if (turn := image.info.get("original_orientation")) and not _has_heif_turn(data):
            image.load()
            image.getexif()[ExifTags.Base.Orientation] = turn
        still = Still(_deep_colour(data) if number == 0 and _is_deep_colour(image) else shown(image))
        if image.format in _ANIMATIONS and getattr(image, "is_animated", False):
            # As in browsers, a frame that claims 10 ms or less lasts for 100.
            seconds = milliseconds / 1000 if (milliseconds := image.info.get("duration", 0)) > 10 else 0.1
            still.time, still.fps, time = time, 1 / seconds, time + seconds
        given = True
        yield still
    if not given:
        raise SourceError("only a preview in it can be read; a camera's raw file has to be developed first")


def _pages(image: Image.Image) -> Iterator[int]:
    """Turn to each picture, the one that the file opens at first."""
    yield (first := image.tell())
    for number in count():
        if number != first:
            if number >= getattr(image, "n_frames", 1):
                return
            image.seek(number)
            yield number


def _has_heif_turn(data: bytes) -> bool:
    start = data.find(b"iprp")
    return bool(_HEIF_TURN.search(data, start, start + int.from_bytes(data[start - 4 : start])))


def _is_deep_colour(image: Image.Image) -> bool:
    """Whether colours of 16 bits come out dark, as Pillow keeps their upper byte, however few bits are used."""
    deep = image.mode == "RGB" and re.search(r"RGB;16|65535", str(getattr(image, "tile", "")))
    return bool(deep) and int(np.asarray(image).max()) < 128


def _deep_colour(data: bytes) -> NDArray[np.uint8]:
    with av.open(io.BytesIO(data), "r") as container:
        samples = next(container.decode(video=0)).to_ndarray(format="rgb48le")
    return exif_orientation(open_image(data)).apply(narrowed(samples[..., ::-1]))

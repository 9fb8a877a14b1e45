"""Webcams, through FFmpeg's v4l2 (Linux), avfoundation (macOS) and dshow (Windows) inputs.

The macOS and Windows paths follow FFmpeg's documentation and have not been tried.
"""

from __future__ import annotations

import errno
import math
import sys
from collections.abc import Generator
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import InputContainer

from ..media.decoding import open_container
from ..media.errors import SourceError
from ..media.frame import USUAL_FPS, Frame
from ..media.timeline import LiveTimeline
from . import v4l2
from .camera import Camera
from .live import NoFrame, live_frames
from .v4l2 import Mode

DEMUXER = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")
_USUAL_PIXELS = 640 * 480
_LINUX_DEVICES = 64
_REASONS = {
    errno.ENOENT: "there is no such webcam; `pyfacescan cameras` lists them",
    errno.EBUSY: "the webcam is busy; close the other program that uses it",
    errno.ENODEV: "the webcam was unplugged",
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM),
        "no permission to use the webcam; on Linux, join the video group and log in again",
    ),
}


class Webcam(NamedTuple):
    number: int
    device: str
    description: str
    modes: list[Mode]


def list_webcams() -> list[Webcam]:
    if DEMUXER != "v4l2":
        devices = [d for d in av.enumerate_input_devices(DEMUXER) if "video" in d.media_types]
        return [Webcam(number, d.name, d.description, []) for number, d in enumerate(devices)]
    webcams = []
    for number in range(_LINUX_DEVICES):
        path = f"/dev/video{number}"
        try:
            device = v4l2.describe(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            device = v4l2.Device(_reason(error), True, [])
        if device.captures_video:
            webcams.append(Webcam(number, path, device.description, device.modes))
    return webcams


def first_webcam() -> int:
    for webcam in list_webcams():
        return webcam.number
    raise SourceError("no webcam was found; name a file or an RTSP URL, or try `pyfacescan demo`")


def choose_mode(modes: list[Mode], size: str | None, fps: float | None) -> Mode:
    """The mode nearest to the wish. Raw video needs no decoding, so MJPEG wins only where it is nearer the rate."""
    fitting = [mode for mode in modes if size in (None, f"{mode.width}x{mode.height}")]
    if not fitting:
        sizes = ", ".join(dict.fromkeys(f"{mode.width}x{mode.height}" for mode in modes))
        raise SourceError(f"the webcam has no size {size}; it has {sizes}")
    wanted = fps or USUAL_FPS
    best = min(
        fitting,
        key=lambda mode: (
            max(0, round(wanted) - round(mode.fps)),
            abs(math.log(mode.width * mode.height / _USUAL_PIXELS)),
            round(abs(mode.fps - wanted)),
            mode.pixel_format == "mjpeg",
        ),
    )
    if fps and round(best.fps) < round(fps):
        raise SourceError(f"the webcam gives at most {best.fps:g} fps{f' at {size}' if size else ''}")
    return best


class WebcamSource:
    def __init__(self, camera: Camera) -> None:
        self._camera, self._timeline = camera, LiveTimeline()
        self._device = device = str(camera.url)
        if device.isdecimal() and DEMUXER == "v4l2":
            self._device = f"/dev/video{int(device)}"
        elif device.isdecimal() and DEMUXER == "dshow":
            self._device = next((w.device for w in list_webcams() if w.number == int(device)), device)
        self.name = camera.name or (self._device if DEMUXER == "v4l2" else f"webcam {device}")
        try:
            self._attempts()
        except OSError as error:
            raise SourceError(f"{self.name}: {_reason(error)}") from None

    def frames(self) -> Generator[Frame | NoFrame]:
        """The frames of one opening of the device. It always ends in a `SourceError`."""
        try:
            with self._open() as container:
                yield from live_frames(container, self._timeline)
        except (OSError, av.FFmpegError) as error:
            # Once it has been seen, a device that is not there has been pulled out.
            raise SourceError(_REASONS[errno.ENODEV] if error.errno == errno.ENOENT else _reason(error)) from None
        raise SourceError("the webcam stopped sending")

    def _open(self) -> InputContainer:
        url = {"avfoundation": "{}:none", "dshow": "video={}", "v4l2": "{}"}[DEMUXER].format(self._device)
        *preferred, last = self._attempts()
        for options in preferred:
            try:
                return open_container(url, DEMUXER, **options)
            except av.FFmpegError:
                continue
        return open_container(url, DEMUXER, **last)

    def _attempts(self) -> list[dict[str, str]]:
        """FFmpeg's options for each way to open the device, the best first."""
        size, fps = self._camera.size, self._camera.fps
        wish = ({"video_size": size} if size else {}) | ({"framerate": _rate(fps)} if fps else {})
        if DEMUXER == "avfoundation":
            return [{"framerate": "30"} | wish]  # its default, 29.97, is refused by most cameras
        if DEMUXER == "dshow":
            return [wish]
        device = v4l2.describe(self._device)
        if not device.captures_video:
            raise SourceError("this device gives no video; `pyfacescan cameras` lists those that do")
        if not device.modes:
            return [wish | {"input_format": "mjpeg"}, wish]
        mode = choose_mode(device.modes, size, fps)
        size = f"{mode.width}x{mode.height}"
        return [{"input_format": mode.pixel_format, "video_size": size, "framerate": _rate(mode.fps)}]


def _rate(fps: float) -> str:
    return str(Fraction(fps).limit_denominator(1001))


def _reason(error: OSError | av.FFmpegError) -> str:
    if isinstance(error, SourceError):
        return str(error)
    return _REASONS.get(error.errno or 0, f"the webcam failed: {error.strerror}")

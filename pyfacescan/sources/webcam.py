"""Webcams, through FFmpeg's v4l2 (Linux), avfoundation (macOS) and dshow (Windows) inputs.

The macOS and Windows paths follow FFmpeg's documentation and have not been tried.
"""

from __future__ import annotations

import errno
import math
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from time import sleep
from typing import Any, NamedTuple

import av
import av.logging
from av.container import InputContainer

from ..media.demuxing import open_container
from ..media.errors import SourceError
from ..media.frame import USUAL_FPS
from ..media.packets import Packet
from . import v4l2
from .camera import Camera
from .live import LiveStream, demuxed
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
        devices = [Webcam(number, *device, []) for number, device in enumerate(_video_devices())]
        # AVFoundation lists each screen after the cameras, and nobody who asks for a webcam means that.
        return [device for device in devices if not device.description.startswith("Capture screen")]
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


def _video_devices() -> list[tuple[str, str]]:
    """Each one's name and description, on macOS and Windows."""
    try:
        return [(d.name, d.description) for d in av.enumerate_input_devices(DEMUXER) if "video" in d.media_types]
    except av.FFmpegError:  # DirectShow's list fails where there is no microphone, but its log still has the cameras
        listed = re.findall(r'"(.+)" \((?:audio, )?video.*\)\s+Alternative name "(.+)"', _logged_devices())
        return [(name, description) for description, name in listed]


def _logged_devices() -> str:
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as logs, suppress(av.FFmpegError):
            open_container("none", DEMUXER, list_devices="true").close()
    finally:
        av.logging.set_level(level)
    return "".join(message for *_, message in logs)


def first_webcam() -> int:
    for webcam in list_webcams():
        return webcam.number
    raise SourceError("no webcam was found; name a file or a camera's URL, or try `pyfacescan demo`")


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
        self.camera, self._stream = camera, LiveStream(camera)
        self.rhythm = self._stream.rhythm
        self._device = device = str(camera.url)
        if device.isdecimal() and DEMUXER == "v4l2":
            self._device = f"/dev/video{int(device)}"
        self.name = camera.name or (self._device if DEMUXER == "v4l2" else f"webcam {device}")
        try:
            if DEMUXER != "v4l2":
                # Numbers shift when a camera is unplugged, and on macOS its own may then be the screen's.
                webcam = next((w for w in list_webcams() if str(w.number) == device), None)
                if webcam is None:
                    raise SourceError(_REASONS[errno.ENOENT])
                self._device = webcam.description if DEMUXER == "avfoundation" else webcam.device
                self._number = webcam.number
            self._attempts()
        except OSError as error:
            raise SourceError(f"{self.name}: {_reason(error)}") from None

    def packets(self) -> Generator[Packet | None]:
        """The packets of one opening of the device. They always end in a `SourceError`."""
        self.rhythm.reconnect()
        try:
            with self._open() as container:
                yield from self._stream.packets(container, _copies(container))
        except (OSError, av.FFmpegError) as error:
            # Once it has been seen, a device that is not there has been pulled out.
            raise SourceError(_REASONS[errno.ENODEV] if error.errno == errno.ENOENT else _reason(error)) from None
        raise SourceError("the webcam stopped sending")

    def modes(self) -> list[Mode]:
        """Those that the driver lists, with the one that we ask for first."""
        modes = v4l2.describe(self._device).modes if DEMUXER == "v4l2" else []
        return [choose_mode(modes, self.camera.size, self.camera.fps), *modes] if modes else []

    def _open(self) -> InputContainer:
        url = f"video={self._device}" if DEMUXER == "dshow" else self._device
        if DEMUXER == "avfoundation":
            numbers = [webcam.number for webcam in list_webcams() if webcam.description == self._device]
            if not numbers:
                raise SourceError(_REASONS[errno.ENODEV])
            url = f"{self._number if self._number in numbers else numbers[0]}:none"
        *preferred, last = self._attempts()
        for options in preferred:
            try:
                return open_container(url, DEMUXER, **options)
            except av.FFmpegError:
                continue
        return open_container(url, DEMUXER, **last)

    def _attempts(self) -> list[dict[str, str]]:
        """FFmpeg's options for each way to open the device, the best first."""
        size, fps = self.camera.size, self.camera.fps
        wish = ({"video_size": size} if size else {}) | ({"framerate": _rate(fps)} if fps else {})
        if DEMUXER == "avfoundation":
            # Its default rate, 29.97, is refused by most cameras, and with no size it takes the last that they list.
            wish = {"framerate": "30"} | wish
            return [wish] if size else [wish | {"video_size": "640x480"}, wish]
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


def _copies(container: InputContainer) -> Iterator[av.Packet[Any]]:
    """A device's packets lie in its own few buffers, which are gone when it closes. Ours must outlast it."""
    while True:
        try:
            for lent in demuxed(container):
                data: av.Packet[Any] = av.Packet(lent.size)
                data.update(lent)
                data.stream, data.pts, data.dts, data.is_keyframe = lent.stream, lent.pts, lent.dts, lent.is_keyframe
                yield data
            return
        except BlockingIOError:  # how macOS says that the next frame is not there yet
            sleep(0.005)


def _rate(fps: float) -> str:
    return str(Fraction(fps).limit_denominator(1001))


def _reason(error: OSError | av.FFmpegError) -> str:
    if isinstance(error, SourceError):
        return str(error)
    return _REASONS.get(error.errno or 0, f"the webcam failed: {error.strerror}")

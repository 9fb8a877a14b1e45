"""Network cameras: RTSP, HTTP (MJPEG and HLS), RTMP and SRT."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Generator, Iterator
from time import perf_counter
from typing import Any

import av
from av.container import InputContainer

from ..media.demuxing import open_container
from ..media.errors import Forbidden, PasswordRefused, SourceError, Unreachable
from ..media.packets import Packet
from .address import Address
from .camera import Camera
from .live import LiveStream, demuxed
from .tls import Trust

# How often a read of a silent RTSP stream returns. It then gives up the last frame, which a slow camera's next would
# only complete much later. FFmpeg allows no more than this for each answer of the handshake, either.
TICK_SECONDS = 3.0
_WINDOWS_TIMEOUT = 138  # the C library's number; Python's ETIMEDOUT is the socket library's there

# Playlists and redirects name what to open next. With these lists that is never a local file or device.
_PROTOCOLS = {
    "rtsp": "rtp,srtp,tcp,tls,udp,httpproxy",
    "http": "http,https,tcp,tls,crypto,httpproxy",
    "rtmp": "rtmp,rtmps,tcp,tls,httpproxy",
    "srt": "srt",
}
_DEMUXERS = "rtsp,hls,mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,live_flv,mov,matroska,h264,hevc,aac,ac3,eac3,mp3,webvtt"


class NetworkSource:
    def __init__(self, camera: Camera, sound: bool = False) -> None:
        self.name, self.camera = camera.label, camera
        self._address = address = Address(str(camera.url))
        self._is_rtsp, password = address.family == "rtsp", _password(camera)
        self._options = _options(address, camera, sound)
        if address.family == "srt" and password is not None:
            self._options["passphrase"], password = password, None
        self._url = address.for_ffmpeg(password)
        self._escaped_in_url = password is None and bool(re.search("%[0-9a-fA-F]{2}.*@", str(camera.url)))
        self._trust = Trust(address, camera) if address.is_tls else None
        self._stream = LiveStream(camera, sound)
        self.rhythm = self._stream.rhythm
        self._answers_slowly = self._has_played = False

    def packets(self) -> Generator[Packet | None]:
        """One connection's packets. They end in a `SourceError`, unless the URL was that of a whole recording."""
        # Raised out here, the error is not chained to FFmpeg's, which holds the password.
        if error := (yield from self._connection()):
            try:
                raise error
            finally:
                del error  # or it and its traceback would keep each other, and a frame, alive

    def _connection(self) -> Generator[Packet | None, None, SourceError | None]:
        self.rhythm.reconnect()
        try:
            container = self._open()
        except av.FFmpegError as error:
            return self._explain(error)
        except SourceError as error:
            return type(error)(str(error))
        with container:
            is_recording = not self._has_played and not self._is_rtsp and bool(container.duration)
            self._has_played = True
            try:
                yield from self._stream.packets(container, self._read(container))
            except av.FFmpegError as error:
                return self._explain(error, opened=True)
            except SourceError as error:
                return Unreachable(str(error))
        return None if is_recording else Unreachable("the camera ended the stream")

    def _open(self) -> InputContainer:
        patience = self.rhythm.first_patience
        hurried = self._is_rtsp and not (self._answers_slowly or self.camera.timeout)
        timeout, began = TICK_SECONDS if hurried else patience, perf_counter()
        options = self._options | (self._trust.options() if self._trust else {})
        options["timeout" if self._is_rtsp else "rw_timeout"] = str(int(timeout * 1e6))
        try:
            # The limits end a read in which data keeps coming and none of it is video.
            container = open_container(
                self._url, "rtsp" if self._is_rtsp else None, (3 * patience, patience), **options
            )
        except av.FFmpegError as error:
            # FFmpeg reports silence during the handshake as invalid data.
            silent = _is_timeout(error) or (
                perf_counter() - began >= timeout and not isinstance(error, av.HTTPError | ConnectionError)
            )
            if not silent and not (self._trust and error.errno == errno.EIO and self._trust.learn_from_failure()):
                raise
            if silent and not hurried:
                raise self._silence(opened=False) from None
            self._answers_slowly |= silent
        else:
            self._answers_slowly &= perf_counter() - began > TICK_SECONDS / 2
            return container
        return self._open()

    def _read(self, container: InputContainer) -> Iterator[av.Packet[Any]]:
        limit, heard = self.rhythm.first_patience, perf_counter()
        while True:
            try:
                asked = perf_counter()
                for data in demuxed(container):
                    heard = perf_counter()
                    if heard - asked >= limit:  # all that FFmpeg had held when the read was given up
                        raise self._silence(opened=True)
                    yield data
                    asked = heard = perf_counter()
                if perf_counter() - asked >= limit:
                    raise self._silence(opened=True)
                return
            except av.FFmpegError as error:
                # Each packet came a tick before we heard of it, if a timeout is what brought it out.
                quiet = perf_counter() - heard + TICK_SECONDS
                if not (self._is_rtsp and _is_timeout(error) and quiet < self.rhythm.patience):
                    raise

    def _silence(self, opened: bool) -> SourceError:
        if opened and not self.rhythm.seconds and self.camera.transport == "udp" and self._is_rtsp:
            return Unreachable("no video arrives over UDP, which a firewall may block; try --transport tcp")
        return Unreachable("the camera does not answer")

    def _explain(self, error: av.FFmpegError, opened: bool = False) -> SourceError:
        if _is_timeout(error) or isinstance(error, av.ExitError):
            return self._silence(opened)
        if isinstance(error, av.HTTPUnauthorizedError):
            if not self._address.login:
                form = f"{self._address.scheme}://USER:PASSWORD@HOST/PATH"
                return PasswordRefused(f"the camera wants a user name and password: {form}")
            hint = "; if the password has a % in it, write that as %25" if self._escaped_in_url else ""
            return PasswordRefused(f"the camera refused the user name or password{hint}")
        if isinstance(error, av.HTTPForbiddenError):
            return Forbidden("the camera forbids access (403): it has too many viewers, or this user may not watch")
        if isinstance(error, av.ProtocolNotFoundError) and self._address.family == "srt":
            return SourceError("this build of PyAV has no SRT; install conda-forge's `av`, which has")
        return Unreachable("the connection broke" if opened and error.errno == errno.EIO else self._reason(error))

    def _reason(self, error: av.FFmpegError) -> str:
        other_transport = "tcp" if self.camera.transport == "udp" else "udp"
        if isinstance(error, av.HTTPNotFoundError):
            return "the camera has no stream at that path (404)"
        if isinstance(error, av.HTTPServerError):
            return "the camera reports a fault of its own, or is too busy (5xx)"
        if isinstance(error, av.HTTPClientError):
            # FFmpeg keeps the number to itself.
            causes = ": it may have no bandwidth for another viewer (453), or have lost the session (454)"
            return f"the camera turned the request down{causes if self._is_rtsp else ' (4xx)'}"
        if error.errno == errno.EPROTONOSUPPORT or "protocol not supported" in str(error.strerror).lower():
            return f"the camera does not offer this transport (461); try --transport {other_transport}"
        if error.errno == errno.EIO:
            return (self._trust and self._trust.trouble) or "the host name is unknown, or the connection failed"
        if isinstance(error, av.InvalidDataError | av.EOFError) and self._is_rtsp:
            hint = f"try --transport {other_transport}"
            return f"the answer is not RTSP, or the camera sends only over {other_transport.upper()}; {hint}"
        if isinstance(error, av.InvalidDataError | av.EOFError) or error.errno == errno.EINVAL:
            return "what it sends is not a stream of video that we read"
        return str(error.strerror).lower()


def _is_timeout(error: av.FFmpegError) -> bool:
    return isinstance(error, TimeoutError) or error.errno == _WINDOWS_TIMEOUT


def _options(address: Address, camera: Camera, sound: bool) -> dict[str, str]:
    options = {"protocol_whitelist": _PROTOCOLS[address.family], "format_whitelist": _DEMUXERS}
    if address.family != "rtsp":
        # HLS starts two segments from the end, which is as near as does not run dry.
        return options | {"analyzeduration": "1000000", "fpsprobesize": "0", "live_start_index": "-2"}
    options |= {
        "rtsp_transport": camera.transport or "tcp",
        "allowed_media_types": "video+audio" if sound else "video",
        # The first keyframe tells the picture's format, so probing would only add delay.
        "probesize": "32",
        "analyzeduration": "0",
    }
    if camera.transport == "udp":
        options["buffer_size"] = str(4 << 20)  # room for a keyframe's burst
    return options


def _password(camera: Camera) -> str | None:
    variable = camera.password_env
    if variable is None:
        return None
    if variable not in os.environ:
        # What does not look like a variable's name may be the password itself, put there by mistake.
        shown = variable if re.fullmatch(r"[A-Z][A-Z\d]*(_[A-Z\d]+)+|[A-Z]+", variable) else "named by password_env"
        raise ValueError(f"the environment variable {shown} is not set")
    return os.environ[variable]

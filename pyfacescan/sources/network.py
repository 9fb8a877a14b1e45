"""Network cameras: RTSP, HTTP (MJPEG and HLS), RTMP and SRT."""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from time import perf_counter
from typing import Any

import av
from av.container import InputContainer

from ..media.demuxing import open_container
from ..media.errors import SourceError, Unreachable
from ..media.packets import Packet
from . import srt
from .address import Address
from .camera import Camera
from .failures import Failures, is_timeout, may_be_the_certificate
from .live import LiveStream, demuxed
from .tls import Trust
from .web import Fetcher

# How often a read of a silent RTSP stream returns. It then gives up the last frame, which a slow camera's next would
# only complete much later. FFmpeg allows no more than this for each answer of the handshake, either.
TICK_SECONDS = 3.0

# Playlists and redirects name what to open next. With these lists that is never a local file or device.
_PROTOCOLS = {"rtsp": "rtp,srtp,tcp,tls,udp,httpproxy", "rtmp": "rtmp,rtmps,tcp,tls,httpproxy"}
_DEMUXERS = "rtsp,hls,mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,live_flv,mov,matroska,h264,hevc,aac,ac3,eac3,mp3,webvtt"


class NetworkSource:
    def __init__(self, camera: Camera, sound: bool = False) -> None:
        self.name, self.camera = camera.label, camera
        self._address = address = Address(str(camera.url))
        self._is_rtsp, password = address.family == "rtsp", _password(camera)
        self._options = _options(address, camera, sound)
        if address.family == "srt":
            self._srt_flags, password = srt.flags_for(address, password), None
        self._login, self._trust = address.escaped_login(password), Trust(address, camera)
        self._failures = Failures(address, camera, self._trust)
        self._stream = LiveStream(camera, sound)
        self.rhythm = self._stream.rhythm
        self._fetcher: Fetcher | srt.Caller | None = None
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
        with ExitStack() as stack:
            container = self._open(stack)
            if isinstance(container, SourceError):
                return container
            is_recording = not self._has_played and not self._is_rtsp and bool(container.duration)
            self._has_played = True
            try:
                yield from self._stream.packets(container, self._read(container))
            except SourceError as error:
                return Unreachable(str(error))
            except (av.FFmpegError, TimeoutError) as error:
                return self._failures.while_reading(self._fetch_error or error, bool(self.rhythm.seconds))
            if self._fetch_error:
                return self._failures.while_reading(self._fetch_error, True)
        return None if is_recording else Unreachable("the camera ended the stream")

    @property
    def _fetch_error(self) -> BaseException | None:
        return self._fetcher.error if self._fetcher else None

    def _open(self, stack: ExitStack) -> InputContainer | SourceError:
        """It tries again at once if it was in too much of a hurry, or has learnt to trust the certificate."""
        while True:
            hurried = self._is_rtsp and not (self._answers_slowly or self.camera.timeout)
            timeout, began = TICK_SECONDS if hurried else self.rhythm.first_patience, perf_counter()
            try:
                container = stack.enter_context(self._attempt(stack, timeout))
            except av.FFmpegError as caught:
                error = self._fetch_error or caught.with_traceback(None)
            else:
                self._answers_slowly &= perf_counter() - began > TICK_SECONDS / 2
                return container
            # FFmpeg reports silence during the handshake as invalid data.
            if perf_counter() - began >= timeout and isinstance(error, av.InvalidDataError | av.EOFError):
                error = TimeoutError()
            if is_timeout(error) and hurried:
                self._answers_slowly = True
            elif not (self._address.is_tls and may_be_the_certificate(error) and self._trust.learn_from_failure()):
                return self._failures.while_opening(error)

    def _attempt(self, stack: ExitStack, timeout: float) -> InputContainer:
        # These end a read in which data keeps coming and none of it is video.
        limits = 3 * self.rhythm.first_patience, self.rhythm.first_patience
        if self._address.family == "http":
            self._fetcher = Fetcher(self._address.url(), self._login, self._trust.context(), timeout)
        elif self._address.family == "srt":
            self._fetcher = srt.Caller(self._address, self._srt_flags, timeout)
        if self._fetcher:
            stack.callback(self._fetcher.close)
            return self._fetcher.open(limits, self._options)
        options = self._options | (self._trust.options() if self._address.is_tls else {})
        options["timeout" if self._is_rtsp else "rw_timeout"] = str(int(timeout * 1e6))
        return open_container(self._address.url(self._login), "rtsp" if self._is_rtsp else None, limits, **options)

    def _read(self, container: InputContainer) -> Iterator[av.Packet[Any]]:
        limit, heard = self.rhythm.first_patience, perf_counter()
        while True:
            try:
                asked = perf_counter()
                for data in demuxed(container):
                    # After a read that was given up, FFmpeg hands over what it still held.
                    if perf_counter() - asked >= (TICK_SECONDS if self._fetch_error else limit):
                        break
                    yield data
                    asked = heard = perf_counter()
            except av.FFmpegError as error:
                # The last packet came a tick before we heard of it, if a timeout is what brought it out.
                if not (
                    self._is_rtsp and is_timeout(error) and perf_counter() - heard + TICK_SECONDS < self.rhythm.patience
                ):
                    raise
            else:
                if perf_counter() - asked >= limit:
                    raise TimeoutError
                return


def _options(address: Address, camera: Camera, sound: bool) -> dict[str, str]:
    options = {"protocol_whitelist": _PROTOCOLS.get(address.family, "none"), "format_whitelist": _DEMUXERS}
    if address.family != "rtsp":
        return options | {"analyzeduration": "1000000", "fpsprobesize": "0"}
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

"""RTSP cameras."""

from __future__ import annotations

import errno
import os
import re
import ssl
from collections.abc import Generator
from pathlib import Path
from time import perf_counter

import av

from ..media.decoding import open_container
from ..media.errors import PasswordRefused, SourceError, Unreachable
from ..media.frame import Frame
from ..media.timeline import LiveTimeline
from .address import ffmpeg_url
from .camera import Camera
from .live import NoFrame, live_frames

# FFmpeg gives up on a silent stream after twice this.
TIMEOUT_SECONDS = 3.0
# For the attempt after one that got nothing: some cameras delay a refusal, which must not pass for silence.
_PATIENT_TIMEOUT_SECONDS = 4.5
# Some cameras send nothing before their next keyframe.
_FIRST_PACKET_SECONDS = 11.0


class RtspSource:
    def __init__(self, camera: Camera) -> None:
        self.name = camera.label
        self._url = ffmpeg_url(str(camera.url), _password(camera))
        self._escaped_in_url = camera.password_env is None and bool(re.search("%[0-9a-fA-F]{2}.*@", str(camera.url)))
        self._options = {
            "rtsp_transport": camera.transport or "tcp",
            "allowed_media_types": "video",
            # The decoder learns the picture's format from the first keyframe, so probing would only add delay.
            "probesize": "32",
            "analyzeduration": "0",
        }
        if camera.transport == "udp":
            self._options["buffer_size"] = str(4 << 20)  # room for a keyframe's burst
        if self._url.startswith("rtsps"):
            self._options |= _tls_options(camera)
        self._timeline = LiveTimeline()
        self._timeout = TIMEOUT_SECONDS

    def frames(self) -> Generator[Frame | NoFrame]:
        """One connection's frames. It always ends in a `SourceError`."""
        # Raised out here, the error is not chained to FFmpeg's, which holds the password, and keeps no frame alive.
        raise (yield from self._connection())

    def _connection(self) -> Generator[Frame | NoFrame, None, SourceError]:
        timeout, self._timeout = self._timeout, TIMEOUT_SECONDS
        began, received = perf_counter(), False
        try:
            # FFmpeg's own timeout, since PyAV's takes the GIL on every read from the socket.
            with open_container(self._url, "rtsp", timeout=str(int(timeout * 1e6)), **self._options) as container:
                while True:
                    try:
                        for item in live_frames(container, self._timeline):
                            received = True
                            yield item
                        return Unreachable("the camera ended the stream")
                    except TimeoutError:
                        if received or perf_counter() - began > _FIRST_PACKET_SECONDS:
                            raise
        except av.FFmpegError as error:
            # FFmpeg reports silence during the handshake as invalid data.
            unanswered = not received and perf_counter() - began >= timeout
            if unanswered:
                self._timeout = _PATIENT_TIMEOUT_SECONDS
            return self._explain(error, silent=unanswered or isinstance(error, TimeoutError))
        except SourceError as error:
            return Unreachable(str(error))

    def _explain(self, error: av.FFmpegError, silent: bool) -> SourceError:
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            if "@" not in self._url:
                return PasswordRefused("the camera wants a user name and password: rtsp://USER:PASSWORD@HOST/PATH")
            hint = "; if the password has a % in it, write that as %25" if self._escaped_in_url else ""
            return PasswordRefused(f"the camera refused the user name or password{hint}")
        if isinstance(error, av.HTTPNotFoundError):
            return Unreachable("the camera has no stream at that path (404)")
        if silent:
            return Unreachable("the camera does not answer")
        if error.errno == errno.EIO and self._options.get("tls_verify") == "1":
            return Unreachable(
                "no trusted TLS connection; if the camera signs its own certificate, give that with --ca-file, "
                "or turn the check off with --no-verify-tls"
            )
        if error.errno == errno.EIO:
            return Unreachable("the host name is unknown, or the connection failed")
        if isinstance(error, av.InvalidDataError | av.EOFError):
            return Unreachable("the answer is not RTSP")
        return Unreachable(str(error.strerror).lower())


def _password(camera: Camera) -> str | None:
    variable = camera.password_env
    if variable is None:
        return None
    if variable not in os.environ:
        # What does not look like a variable's name may be the password itself, put there by mistake.
        shown = variable if re.fullmatch(r"[A-Z][A-Z\d]*(_[A-Z\d]+)+|[A-Z]+", variable) else "named by password_env"
        raise ValueError(f"the environment variable {shown} is not set")
    return os.environ[variable]


def _tls_options(camera: Camera) -> dict[str, str]:
    if camera.verify_tls is False:
        return {"tls_verify": "0"}
    if camera.ca_file and not Path(camera.ca_file).is_file():
        raise ValueError(f"there is no certificate file {camera.ca_file}")
    # The FFmpeg in PyAV's wheels looks for certificates where the machine that built it kept them.
    trusted = camera.ca_file or ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": trusted} if trusted else {})

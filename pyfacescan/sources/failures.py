"""What to tell the user when a network camera fails. None of it is an error's own text, which may quote a URL."""

from __future__ import annotations

import errno
import os
import re
import socket
import ssl
from http.client import HTTPException
from urllib.error import HTTPError

import av

from ..media.errors import Forbidden, PasswordRefused, SourceError, Unreachable
from .address import Address
from .camera import Camera
from .tls import Trust

_WINDOWS_TIMEOUT = 138  # the C library's number; Python's ETIMEDOUT is the socket library's there
# FFmpeg keeps the other numbers to itself.
_STATUSES = {
    av.HTTPUnauthorizedError: 401,
    av.HTTPForbiddenError: 403,
    av.HTTPNotFoundError: 404,
    av.HTTPClientError: 400,
    av.HTTPServerError: 500,
}


def is_timeout(error: BaseException) -> bool:
    return isinstance(error, TimeoutError | av.ExitError) or _number(error) == _WINDOWS_TIMEOUT


def may_be_the_certificate(error: BaseException) -> bool:
    return isinstance(error, ssl.SSLError) or _number(error) == errno.EIO


def _number(error: BaseException) -> int | None:
    return getattr(error, "errno", None)


class Failures:
    def __init__(self, address: Address, camera: Camera, trust: Trust) -> None:
        self._address, self._trust = address, trust
        self._is_rtsp = address.family == "rtsp"
        self._over_udp = self._is_rtsp and camera.transport == "udp"
        self._escaped_in_url = camera.password_env is None and bool(re.search("%[0-9a-fA-F]{2}", address.login))

    def while_opening(self, error: BaseException) -> SourceError:
        if isinstance(error, HTTPError):
            return self._refusal(error.code)
        if status := next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None):
            return self._refusal(status)
        if isinstance(error, SourceError):
            return type(error)(str(error))
        return Unreachable(self._reason(error))

    def while_reading(self, error: BaseException, got_video: bool) -> SourceError:
        if is_timeout(error) and self._over_udp and not got_video:
            return Unreachable("no video arrives over UDP, which a firewall may block; try --transport tcp")
        if isinstance(error, av.InvalidDataError | HTTPException) or _number(error) == errno.EIO:
            return Unreachable("the connection broke")
        return self.while_opening(error)

    def _refusal(self, status: int) -> SourceError:
        if status == 401 and not self._address.login:
            form = f"{self._address.scheme}://USER:PASSWORD@HOST/PATH"
            return PasswordRefused(f"the camera wants a user name and password: {form}")
        if status == 401:
            hint = "; if the password has a % in it, write that as %25" if self._escaped_in_url else ""
            return PasswordRefused(f"the camera refused the user name or password{hint}")
        if status == 403:
            return Forbidden("the camera forbids access (403): it has too many viewers, or this user may not watch")
        if status == 404:
            return Unreachable("the camera has no stream at that path (404)")
        if status >= 500:
            return Unreachable("the camera reports a fault of its own, or is too busy (5xx)")
        if status < 400:
            return Unreachable("the camera redirects in a circle, or to something that is not HTTP")
        causes = ": it may have no bandwidth for another viewer (453), or have lost the session (454)"
        return Unreachable(f"the camera turned the request down{causes if self._is_rtsp else f' ({status})'}")

    def _reason(self, error: BaseException) -> str:
        number, other_transport = _number(error), "tcp" if self._over_udp else "udp"
        if is_timeout(error):
            return "the camera does not answer"
        if may_be_the_certificate(error) and (self._trust.trouble or isinstance(error, ssl.SSLError)):
            return self._trust.trouble or "no trusted TLS connection to a server that the camera refers us to"
        if number == errno.EIO or isinstance(error, socket.gaierror):
            return "the host name is unknown, or the connection failed"
        if number == errno.EPROTONOSUPPORT:
            return f"the camera does not offer this transport (461); try --transport {other_transport}"
        if isinstance(error, av.InvalidDataError | av.EOFError) and self._is_rtsp:
            hint = f"try --transport {other_transport}"
            return f"the answer is not RTSP, or the camera sends only over {other_transport.upper()}; {hint}"
        if isinstance(error, OSError) and number and number != errno.EINVAL:
            return os.strerror(number).lower()
        return "what it sends is not a stream of video that we read"

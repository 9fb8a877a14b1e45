"""Streams over HTTP. Python fetches them and FFmpeg reads the bytes.

FFmpeg would fetch a playlist's segments itself, but without the certificates that it was told to trust.
"""

from __future__ import annotations

import urllib.request as urllib
from http.client import HTTPException, HTTPMessage, HTTPResponse
from ssl import SSLContext
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote

from av.container import InputContainer

from ..media.demuxing import open_container

# HLS starts two segments from the end, which is as near as does not run dry.
_HLS_OPTIONS = {"live_start_index": "-2", "http_persistent": "0", "http_multiple": "0", "http_seekable": "0"}


class Fetcher:
    """One connection to a camera. It opens http:// and https:// URLs and nothing else, whatever a stream names."""

    def __init__(self, url: str, login: str, context: SSLContext, timeout: float) -> None:
        """`login` is escaped, and goes only to the host of `url`."""
        self.error: BaseException | None = None
        """Why the latest fetch failed. FFmpeg is only told that there is no more."""
        self._url, self._timeout = url, timeout
        self._first: _Body | None = None
        self._bodies: list[_Body] = []
        handlers: list[urllib.BaseHandler] = [
            *(
                urllib.ProxyHandler(),
                urllib.UnknownHandler(),
                urllib.HTTPHandler(),
                urllib.HTTPSHandler(context=context),
            ),
            *(urllib.HTTPCookieProcessor(), urllib.HTTPRedirectHandler()),
            *(urllib.HTTPDefaultErrorHandler(), urllib.HTTPErrorProcessor()),
        ]
        if login:
            user, _, password = login.partition(":")
            logins = urllib.HTTPPasswordMgrWithDefaultRealm()
            logins.add_password(None, "/".join(url.partition("?")[0].split("/")[:3]), unquote(user), unquote(password))
            handlers += [_DigestOnce(logins), urllib.HTTPBasicAuthHandler(logins)]
        self._opener = urllib.OpenerDirector()
        for handler in handlers:
            self._opener.add_handler(handler)

    def open(self, limits: tuple[float, float], options: dict[str, str]) -> InputContainer:
        self._first = first = self._fetch(self._url, 0, {})
        if first.starts_with(b"#EXTM3U"):
            return open_container(first.url, "hls", limits, self._fetch, **options, **_HLS_OPTIONS)
        if first.is_multipart:  # FFmpeg would wait for a second of video, which it takes to be 25 frames
            options = options | {"probesize": "32"}
        return open_container(first.url, None, limits, self._fetch, **options)

    def close(self) -> None:
        while self._bodies:
            self._bodies.pop().close()

    def _fetch(self, url: str, _flags: int, options: dict[str, str]) -> _Body:
        if self._first:
            first, self._first = self._first, None
            return first
        headers = {"User-Agent": "pyfacescan"}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}"
        self.error, response = None, None
        try:
            request = urllib.Request(quote(url, "%/:?#[]@!$&'()*+,;=", errors="surrogateescape"), headers=headers)
            response = self._opener.open(request, timeout=self._timeout)
        except HTTPError as error:
            error.close()
            self.fail(error)
        except URLError as error:
            self.fail(error.reason if isinstance(error.reason, OSError) else ValueError())
        except (OSError, HTTPException, ValueError) as error:
            self.fail(error)
        self._bodies = [body for body in self._bodies if body.is_open] + [_Body(self, url, response)]
        return self._bodies[-1]

    def fail(self, error: BaseException) -> None:
        error.__context__ = None
        self.error = error.with_traceback(None)


class _Body:
    """An answer, as the file that FFmpeg reads. It raises nothing, since PyAV would print that with its URL."""

    def __init__(self, fetcher: Fetcher, url: str, response: HTTPResponse | None) -> None:
        self._fail, self._response, self._unread = fetcher.fail, response, b""
        self.url = response.url if response else url
        self.is_multipart = response is not None and response.headers.get_content_maintype() == "multipart"

    @property
    def is_open(self) -> bool:
        return self._response is not None

    def starts_with(self, prefix: bytes) -> bool:
        """It drops the line break that many cameras send first, which hides their format from FFmpeg."""
        start = b""
        for _ in range(16):
            if len(start) < len(prefix):
                start = (start + self.read(len(prefix))).lstrip(b"\r\n" if self.is_multipart else b"")
        self._unread = start
        return start.startswith(prefix)

    def read(self, size: int) -> bytes:
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        try:
            return self._response.read1(size) if self._response else b""
        except (OSError, HTTPException, ValueError) as error:
            self._fail(error)
            self.close()
            return b""

    def close(self) -> None:
        response, self._response = self._response, None
        if response:
            response.close()


class _DigestOnce(urllib.HTTPDigestAuthHandler):
    """The standard library tries a wrong password six times, which locks a camera's account."""

    def retry_http_digest_auth(self, req: urllib.Request, auth: str) -> Any:
        if req.has_header("Authorization"):
            raise HTTPError("", 401, "", HTTPMessage(), None)
        return super().retry_http_digest_auth(req, auth)

"""Streams over SRT, through the system's libsrt. The FFmpeg in PyAV's wheels is built without it."""

from __future__ import annotations

import atexit
import ctypes
import ctypes.util
import errno
import socket
import struct
import sys
import threading
from functools import cache
from time import perf_counter, sleep
from typing import Any
from urllib.parse import unquote_to_bytes

from av.container import InputContainer

from ..media.demuxing import open_container
from ..media.errors import PasswordRefused, SourceError, Unreachable
from .address import Address

# From srt.h.
_BLOCKING, _LATENCY, _PASSPHRASE, _CONNECT_TIMEOUT, _STREAM_ID = 2, 23, 26, 36, 46
_WRONG_PASSPHRASE, _PASSPHRASE_UNEXPECTED_OR_MISSING, _NO_ANSWER = 10, 11, 16
_CONNECTING, _CONNECTED, _NOTHING_YET = 4, 5, 6002
_LARGEST_MESSAGE_BYTES = 1500
# Latency is in microseconds in FFmpeg's URLs, and in milliseconds in everyone else's.
_LONGEST_LATENCY_MS = 20_000
_POLL_SECONDS = 0.01

# libsrt crashes if the process ends during a call. So none blocks, each holds this, and the end takes it for good.
_calling = threading.Lock()


def flags_for(address: Address, passphrase: str | None) -> dict[int, bytes]:
    """The socket's options, from the URL's query. What cannot work is raised here."""
    _library()
    pairs = (pair.partition("=") for pair in address.url().partition("?")[2].split("&"))
    query = {key: unquote_to_bytes(value) for key, _, value in pairs}
    if address.login or query.get("mode", b"caller") != b"caller":
        raise ValueError("we call an SRT listener, as srt://HOST:PORT?streamid=ID&passphrase=PASSPHRASE")
    secret = query.get("passphrase", b"") if passphrase is None else passphrase.encode(errors="surrogateescape")
    if secret and not 10 <= len(secret) <= 79:
        raise ValueError("an SRT passphrase has 10 to 79 characters")
    flags = {_PASSPHRASE: secret, _STREAM_ID: query.get("streamid", b"")}
    if (latency := query.get("latency", b"")[:9]).isdigit():
        flags[_LATENCY] = struct.pack("i", int(latency) // (1000 if int(latency) > _LONGEST_LATENCY_MS else 1))
    return {flag: value for flag, value in flags.items() if value}


class Caller:
    """One connection, as the file that FFmpeg reads."""

    def __init__(self, address: Address, flags: dict[int, bytes], timeout: float) -> None:
        self.error: BaseException | None = None
        """Why it failed. FFmpeg is only told that there is no more."""
        self._address, self._timeout, self._socket = address, timeout, _call("create_socket")
        self._message, self._unread = ctypes.create_string_buffer(_LARGEST_MESSAGE_BYTES), b""
        own = {_BLOCKING: struct.pack("i", 0), _CONNECT_TIMEOUT: struct.pack("i", round(timeout * 1000))}
        for flag, value in (flags | own).items():
            _call("setsockflag", self._socket, flag, value, len(value))

    def open(self, limits: tuple[float, float], options: dict[str, str]) -> InputContainer:
        try:
            peer = _socket_address(self._address)
        except (OSError, UnicodeError):
            self.error = socket.gaierror()
        else:
            _call("connect", self._socket, peer, len(peer))
            deadline = perf_counter() + self._timeout
            while (state := _call("getsockstate", self._socket)) == _CONNECTING and perf_counter() < deadline:
                sleep(_POLL_SECONDS)
            if state != _CONNECTED:
                self.error = _refusal(_NO_ANSWER if state == _CONNECTING else _call("getrejectreason", self._socket))
        return open_container("srt", None, limits, lambda *_: self, **options)

    def read(self, size: int) -> bytes:
        deadline = perf_counter() + self._timeout
        while not (self._unread or self.error):
            length = _call("recvmsg", self._socket, self._message, _LARGEST_MESSAGE_BYTES)
            if length > 0:
                self._unread = self._message.raw[:length]
            elif _call("getlasterror", None) != _NOTHING_YET:
                self.error = OSError(errno.EIO, "")
            elif perf_counter() > deadline:
                self.error = TimeoutError()
            else:
                sleep(_POLL_SECONDS)
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def close(self) -> None:
        _call("close", self._socket)


def _refusal(reason: int) -> BaseException:
    if reason == _WRONG_PASSPHRASE:
        return PasswordRefused("the camera refused the passphrase")
    if reason == _PASSPHRASE_UNEXPECTED_OR_MISSING:
        return PasswordRefused("the camera wants a passphrase and got none, or the other way round")
    if reason == _NO_ANSWER:
        return TimeoutError()
    return Unreachable("the camera turned the call down; check the streamid and the passphrase")


def _socket_address(address: Address) -> bytes:
    """A `struct sockaddr`, for IPv4 where the host has both kinds."""
    found = socket.getaddrinfo(address.host.strip("[]"), address.port, type=socket.SOCK_DGRAM)
    family, *_, place = min(found, key=lambda each: each[0] != socket.AF_INET)
    host = socket.inet_pton(family, str(place[0]).partition("%")[0])
    rest = host + bytes(8) if family == socket.AF_INET else bytes(4) + host + struct.pack("I", place[-1])
    kind = struct.pack("BB", 4 + len(rest), family) if sys.platform == "darwin" else struct.pack("H", family)
    return kind + struct.pack("!H", address.port) + rest


@cache
def _library() -> ctypes.CDLL:
    name = next(filter(None, map(ctypes.util.find_library, ("srt", "srt-gnutls"))), None)
    if name is None:
        raise SourceError("srt:// needs the library libsrt; on Debian, `apt install libsrt1.5-gnutls`")
    library = ctypes.CDLL(name)
    library.srt_setloglevel(0)  # it would print to the terminal, stream ids included
    library.srt_startup()
    atexit.register(lambda: _calling.acquire() and library.srt_cleanup())
    return library


def _call(function: str, *arguments: Any) -> int:
    with _calling:
        return int(getattr(_library(), f"srt_{function}")(*arguments))

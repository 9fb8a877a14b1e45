"""Where events are sent, and how to speak of it without its secrets."""

from __future__ import annotations

import os
import socket
import ssl
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Endpoint:
    scheme: str
    host: str
    port: int
    path: str = field(repr=False)
    """With the query. It may be a secret."""
    user: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str, option: str, ports: dict[str, int]) -> Endpoint:
        """`ports` has each scheme's usual one. A login in the environment comes before one in the URL."""
        wanted = f"--{option} takes {' or '.join(f'{scheme}://HOST[:PORT][/PATH]' for scheme in ports)}"
        try:
            parts = urlsplit(url.strip().replace("#", "%23"))
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:  # its text quotes the URL
            raise ValueError(f"{wanted}; in a password write / as %2F and ? as %3F") from None
        if parts.scheme not in ports or not host or " " in host or not host.isprintable():
            raise ValueError(wanted)
        path = parts.path + (f"?{parts.query}" if parts.query else "")
        if "@" in path and ":" in parts.netloc:  # what looks like the host may be a part of a login
            raise ValueError(f"--{option} can be read in two ways: write / in a password as %2F, and a later @ as %40")
        user = secret(option, "USER") or unquote(parts.username or "")
        password = secret(option, "PASSWORD") or unquote(parts.password or "")
        if password and not user:
            raise ValueError(f"--{option} has a password and no user; set {variable(option, 'USER')}")
        return cls(parts.scheme, host, port or ports[parts.scheme], path, user, password)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def explain(self, error: object) -> str:
        """Why a connection failed. A stranger's words are left out, since a server may repeat what it was sent."""
        if isinstance(error, ssl.SSLCertVerificationError):
            why = f"its certificate is not trusted ({error.verify_message}); SSL_CERT_FILE can name one to trust"
        elif isinstance(error, ssl.SSLError):
            why = "TLS failed, as on a port without it"
        elif isinstance(error, socket.gaierror):
            why = "no such host"
        elif isinstance(error, TimeoutError):
            why = "it does not answer"
        elif isinstance(error, OSError) and error.strerror:
            why = error.strerror.lower()
        else:
            why = "it hung up, or speaks another protocol"
        return f"{self}: {why}"


def variable(option: str, what: str) -> str:
    return f"PYFACESCAN_{option.upper()}_{what}"


def secret(option: str, what: str) -> str:
    # An environment file that was saved on Windows leaves a carriage return.
    return os.environ.get(variable(option, what), "").rstrip("\r\n")

"""Camera URLs: the form that we connect to, and the name that is safe to show."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import PurePath
from urllib.parse import quote, unquote_to_bytes

_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443, "rtmp": 1935, "rtmps": 443, "srt": 0}
_URL = re.compile(r"(?P<scheme>\w+)://(?:(?P<login>.*)@)?(?P<place>[^/?]*)(?P<rest>.*)", re.DOTALL)
_PLACE = re.compile(r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?")
_LOOKS_LIKE_URL = re.compile(
    rf"://|^({'|'.join(_PORTS)})[:/]|:.*@|^(\d+(\.\d+){{3}}|[\w.-]+:\d+)[/?]", re.IGNORECASE | re.DOTALL
)
_MAY_HOLD_URLS = {"url", "record_url", "name", "password_env", "webhook", "mqtt", "ray", "serve"}
_MAX_LOGIN_BYTES = 127  # FFmpeg cuts a longer one short without a word


class Address:
    """A URL in its parts. A `ValueError` says what is wrong with it, and quotes none of it."""

    def __init__(self, url: str) -> None:
        parts = _URL.fullmatch(url)
        if not parts or parts["scheme"].lower() not in _PORTS:
            raise ValueError("a camera's URL starts with rtsp(s)://, http(s)://, rtmp(s):// or srt://")
        self.scheme, self.login = parts["scheme"].lower(), parts["login"] or ""
        self.family = self.scheme.removesuffix("s")
        self.is_tls = self.family != self.scheme
        if re.search("[/?]", self.login):
            raise ValueError(
                "the URL can be read in two ways: in a password write / as %2F and ? as %3F, "
                "and after the host write @ as %40"
            )
        place = _PLACE.fullmatch(parts["place"])
        self.port = int(place["port"] or _PORTS[self.scheme]) if place else 0
        if not place or not 0 < self.port < 65536:
            form = f"{self.scheme}://USER:PASSWORD@HOST:PORT/PATH"
            raise ValueError(f"the URL has no valid host and port; its form is {form}")
        self.host, self._place, self._rest = place["host"], parts["place"], parts["rest"]

    @property
    def name(self) -> str:
        """Any part of a path or a query may be a secret, so a digest stands for them. The login has no part in it."""
        if self._rest in ("", "/"):
            return f"{self.host}:{self.port}"
        digest = hashlib.sha256(self._rest.encode(errors="surrogateescape")).hexdigest()
        return f"{self.host}:{self.port}-{digest[:6]}"

    def url(self, login: str = "") -> str:
        return f"{self.scheme}://{login}{'@' if login else ''}{self._place}{self._rest}"

    def escaped_login(self, password: str | None = None) -> str:
        """A separate `password` is taken literally; one in the URL may be escaped."""
        credentials = unquote_to_bytes(self.login)
        if password is not None:
            if not self.login or ":" in self.login:
                form = f"{self.scheme}://USER@HOST/PATH"
                raise ValueError(f"with password_env the URL holds a user name and no password: {form}")
            credentials += b":" + password.encode(errors="surrogateescape")
        login = quote(credentials, safe=":!$&'()*,;=")
        if len(login) > _MAX_LOGIN_BYTES:
            raise ValueError(f"the user name and password take more than {_MAX_LOGIN_BYTES} characters once escaped")
        return login


def redact(text: str) -> str:
    """A camera's name in place of its URL, and next to nothing of what may be a mistyped one. Other text stays."""
    if not _LOOKS_LIKE_URL.search(text):
        return text
    try:
        return Address(text).name
    except ValueError:
        scheme = re.match(r"\w+://", text)
        return f"{scheme[0] if scheme else ''}***"


def stray_url_in(settings: Mapping[str, object]) -> str | None:
    """The key of a URL that stands where a path belongs, and would show its password in messages and file names."""
    for key, value in settings.items():
        # A path has lost the second slash.
        if key not in _MAY_HOLD_URLS and isinstance(value, str | PurePath) and re.match(r"\w{3,}:/", str(value)):
            return key
    return None

"""Camera URLs: the form that FFmpeg gets, and the form that is safe to show."""

import re
from urllib.parse import quote, unquote_to_bytes

_RTSP = re.compile(r"(?P<scheme>rtsps?)://(?:(?P<login>.*)@)?(?P<host>[^/?]*)(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?")
_LOOKS_LIKE_URL = re.compile(r"://|^(rtsps?|https?)[:/]|:.*@", re.IGNORECASE | re.DOTALL)
_HARMLESS_SETTING = re.compile(r"(channel|chn|subtype|stream|camera|profile|resolution)=[\dx]{1,9}", re.IGNORECASE)
_PLAIN_WORDS = re.compile(r"(?!.*[^\W_]{12})[\w.-]{0,23}")
_MAX_LOGIN_BYTES = 127  # FFmpeg cuts a longer one short without a word


def is_rtsp(text: str) -> bool:
    return _RTSP.fullmatch(text) is not None


def redact(text: str) -> str:
    """`text` without the login, and without whatever in a URL's path or query could be a token."""
    if not _LOOKS_LIKE_URL.search(text):
        return text
    parts = re.fullmatch(r"(\w+://)?(?:(.*)@)?([^/?]*)([^?]*)(?:\?(.*))?", text, re.DOTALL)
    assert parts, "every group is optional"
    scheme, login, host, path, query = (part or "" for part in parts.groups())
    if not scheme or re.search("[/?]", login) or not _is_host(host):
        return f"{scheme}***"
    path = "/".join(segment if _PLAIN_WORDS.fullmatch(segment) else "***" for segment in path.split("/"))
    if query:
        path += "?" + "&".join(pair if _HARMLESS_SETTING.fullmatch(pair) else "***" for pair in query.split("&"))
    return scheme + host + path


def ffmpeg_url(url: str, password: str | None = None) -> str:
    """An RTSP URL with its login escaped. A separate `password` is taken literally; one in the URL may be escaped."""
    parts = _RTSP.fullmatch(url)
    assert parts, "callers check is_rtsp"
    login = parts["login"] or ""
    if re.search("[/?]", login):
        raise ValueError(
            "the URL can be read in two ways: in a password write / as %2F and ? as %3F, "
            "and after the host write @ as %40"
        )
    if not _is_host(parts["host"]):
        raise ValueError("the URL has no valid host and port; its form is rtsp://USER:PASSWORD@HOST:PORT/PATH")
    credentials = unquote_to_bytes(login)
    if password is not None:
        if not login or ":" in login:
            raise ValueError("with password_env the URL holds a user name and no password: rtsp://USER@HOST/PATH")
        credentials += b":" + password.encode(errors="surrogateescape")
    login = quote(credentials, safe=":!$&'()*,;=")
    if len(login) > _MAX_LOGIN_BYTES:
        raise ValueError(f"the user name and password take more than {_MAX_LOGIN_BYTES} characters once escaped")
    return f"{parts['scheme'].lower()}://{login}{'@' if login else ''}{parts['host']}{parts['rest']}"


def _is_host(text: str) -> bool:
    parts = _HOST.fullmatch(text)
    return parts is not None and int(parts["port"] or 0) < 65536

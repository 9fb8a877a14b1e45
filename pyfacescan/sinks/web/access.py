"""Who may see the page and the API."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler

TOKEN_VARIABLE = "PYFACESCAN_TOKEN"
_SHORTEST_TOKEN = 8
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    """Every route needs the token, except as its name says: "page", "asset" or "file".

    An <img> or <video> cannot send a header, so a cookie opens a visit's files. A browser hands cookies to every port
    of a host, so this one opens nothing else, and only the token can list the visits' ids.
    """

    def __init__(self, host: str, token: str | None) -> None:
        if not token and not is_loopback(host):
            raise ValueError(
                f"serving on {host} would show the cameras to the network; set a token in {TOKEN_VARIABLE}"
            )
        if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
            raise ValueError(f"{TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} characters, all of them ASCII")
        self._token = token
        self._pass = secrets.token_hex(16)

    def install(self, app: web.Application) -> None:
        app.middlewares.append(self._guard)
        app.on_response_prepare.append(self._add_headers)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        kind = request.match_info.route.name
        if not self._token:
            if _names_loopback(request):
                return await handler(request)
            # Another site could otherwise point a name of its own at this address, and read the pictures.
            raise web.HTTPForbidden(text=f"Use localhost, or set {TOKEN_VARIABLE} to serve other names.\n")
        has_cookie = _is_same(request.cookies.get(_cookie_name(request), ""), self._pass)
        if self._has_token(request) or kind == "asset" or (kind == "file" and has_cookie):
            return await handler(request)
        # The page holds nothing private, and asks for the token.
        response = await handler(request) if kind == "page" else web.Response(text="A token is needed.\n")
        response.set_status(401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    async def _add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        if request.match_info.route.name == "visits" and self._has_token(request):
            # With no Path it holds for the API's folder, wherever a proxy has put that.
            response.headers["Set-Cookie"] = f"{_cookie_name(request)}={self._pass}; HttpOnly; SameSite=Strict"

    def _has_token(self, request: web.Request) -> bool:
        return bool(self._token) and _is_same(request.headers.get("Authorization", ""), f"Bearer {self._token}")


def _names_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


def _cookie_name(request: web.Request) -> str:
    """Two runs on two ports of one host must not replace each other's."""
    return "pyfacescan-" + hashlib.sha256(request.host.encode(errors="replace")).hexdigest()[:8]


def _is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())

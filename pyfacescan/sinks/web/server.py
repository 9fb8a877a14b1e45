"""A web page of the cameras, and /metrics.

Viewers ask for each picture, so nothing is encoded while nobody looks and a stalled viewer leaves no backlog.
"""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
import logging
import math
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, Counter, generate_latest

from ...render import Renderer
from ...render.pictures import encode
from ...sources.status import Status
from ..screen import Screen
from ..status import OutputStatus
from .metrics import registry_for

TOKEN_VARIABLE = "PYFACESCAN_TOKEN"
_SHORTEST_TOKEN = 8
_LONGEST_SIDE = 960
_VIEWER_SECONDS = 3.0
_PAGE = Path(__file__).with_name("page")
_PUBLIC_FILES = ("page.css", "page.js")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# aiohttp would log each malformed request with a traceback and its text, which may hold the token.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Server(Screen):
    def __init__(
        self,
        host: str,
        port: int,
        statuses: Sequence[Status],
        outputs: Sequence[OutputStatus],
        renderer: Renderer,
        token: str | None,
    ) -> None:
        super().__init__("serve", renderer)
        if not token and not is_loopback(host):
            raise ValueError(
                f"serving on {host} would show the cameras to the network; set a token in {TOKEN_VARIABLE}"
            )
        if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
            raise ValueError(f"{TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} characters, all of them ASCII")
        self._statuses, self._outputs, self._token = statuses, outputs, token
        self._asked_at: dict[str, float] = {}
        self._encoded: dict[str, tuple[int, asyncio.Future[bytes]]] = {}
        self._registry = registry_for(statuses, outputs)
        self._encodings = Counter("pyfacescan_served_pictures", "Pictures encoded for viewers", registry=self._registry)
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/", self._page)
        app.router.add_get("/status", self._status)
        app.router.add_get("/outputs", self._output_status)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get(r"/picture/{index:\d{1,4}}", self._picture)
        app.router.add_get("/{file:page\\.(css|js)}", self._public_file)
        self._runner = web.AppRunner(app, access_log=None, logger=_SILENT, shutdown_timeout=0.05)
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._runner.setup())
        try:
            self._loop.run_until_complete(web.TCPSite(self._runner, host, port).start())
        except OSError as error:
            self._loop.close()
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error.strerror)
            raise OSError(f"cannot listen on {host}:{port}: {reason.lower()}") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}/"
        self._thread = threading.Thread(target=self._loop.run_forever, name="pyfacescan server", daemon=True)
        self._thread.start()

    def looks_at(self, source: str) -> bool:
        return perf_counter() - self._asked_at.get(source, -math.inf) < _VIEWER_SECONDS

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response: web.StreamResponse
        if not self._token and not is_loopback(request.url.host or ""):
            # Another site could otherwise point a name of its own at this address, and read the pictures.
            response = web.Response(status=403, text=f"Use localhost, or set {TOKEN_VARIABLE} to serve other names.\n")
        elif self._is_authorised(request) or request.path[1:] in _PUBLIC_FILES:
            response = await handler(request)
        else:
            # The page holds nothing private, and asks for the token.
            response = await self._page(request) if request.path == "/" else web.Response(text="A token is needed.\n")
            response.set_status(401)
            response.headers["WWW-Authenticate"] = "Bearer"
        response.headers.update(_HEADERS)
        return response

    def _is_authorised(self, request: web.Request) -> bool:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        return not self._token or hmac.compare_digest(given, f"Bearer {self._token}".encode())

    async def _page(self, _: web.Request) -> web.Response:
        return web.Response(body=(_PAGE / "index.html").read_bytes(), content_type="text/html", charset="utf-8")

    async def _public_file(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_PAGE / request.match_info["file"])

    async def _status(self, _: web.Request) -> web.Response:
        keys = ("name", "state", "reason", "fps", "detect_seconds", "faces", "dropped")
        return web.json_response([{key: getattr(status, key) for key in keys} for status in self._statuses])

    async def _output_status(self, _: web.Request) -> web.Response:
        keys = ("name", "source", "state", "reason", "lost")
        return web.json_response([{key: getattr(status, key) for key in keys} for status in self._outputs])

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _picture(self, request: web.Request) -> web.Response:
        """The newest picture, or 204 if there is none but the one numbered `?after=`."""
        index = int(request.match_info["index"])
        if index >= len(self._statuses):
            raise web.HTTPNotFound
        source = self._statuses[index].name
        self._asked_at[source] = perf_counter()
        number, result = self.newest.get(source, (0, None))
        if result is None or str(number) == request.query.get("after"):
            return web.Response(status=204)
        encoded, jpeg = self._encoded.get(source, (None, None))
        if jpeg is None or encoded != number:  # viewers share one encoding
            jpeg = self._loop.run_in_executor(
                None, lambda: encode(self.renderer.bgr(result, _LONGEST_SIDE), quality=80)
            )
            self._encoded[source] = number, jpeg
            self._encodings.inc()
        headers = {"X-Frame": str(number)}
        return web.Response(body=await asyncio.shield(jpeg), content_type="image/jpeg", headers=headers)

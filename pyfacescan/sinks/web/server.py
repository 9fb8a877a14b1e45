"""The web server: the page, the API and /metrics.

Viewers ask for each picture, so nothing is encoded while nobody looks and a stalled viewer leaves no backlog.
"""

from __future__ import annotations

import asyncio
import logging
import math
import os
import secrets
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Counter, generate_latest

from ...pipeline.live import Watch
from ...pipeline.results import Result
from ...render import Renderer
from ...render.pictures import encode
from ...sources.status import Status
from ...storage.history import History, as_text
from ..screen import Screen
from ..status import OutputStatus
from .access import TOKEN_VARIABLE, Access
from .assets import Assets
from .metrics import registry_for
from .query import whole_number
from .visits import VisitsApi

# Few, so that viewers share encodings.
_SIDES = (480, 960, 1920)
_USUAL_SIDE = 960
_VIEWER_SECONDS = 3.0
# aiohttp would log each malformed request with a traceback and its text, which may hold the token.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class Server(Screen):
    def __init__(
        self,
        address: tuple[str, int],
        watch: Watch,
        outputs: Sequence[OutputStatus],
        renderer: Renderer,
        history: History,
    ) -> None:
        super().__init__("serve", renderer)
        self._watch, self._outputs, self._history = watch, outputs, history
        self._run = secrets.token_hex(4)
        self._asked_at: dict[str, float] = {}
        self._encoded: dict[tuple[str, int], tuple[int, asyncio.Future[bytes]]] = {}
        self._encoders = ThreadPoolExecutor(2, "pyfacescan pictures")
        self._registry = registry_for(watch.statuses, outputs)
        self._encodings = Counter("pyfacescan_served_pictures", "Pictures encoded for viewers", registry=self._registry)
        app = web.Application()
        Access(address[0], os.environ.get(TOKEN_VARIABLE)).install(app)
        app.add_routes(
            [
                *Assets().routes(),
                web.get("/metrics", self._metrics),
                web.get("/api/status", self._status),
                web.get("/api/picture", self._picture),
                *VisitsApi(history, renderer.hides_faces).routes(),
            ]
        )
        self._runner = web.AppRunner(app, access_log=None, logger=_SILENT, shutdown_timeout=0.05)
        self._loop = asyncio.new_event_loop()
        self.url = self._listen(*address)
        self._thread = threading.Thread(target=self._loop.run_forever, name="pyfacescan server", daemon=True)
        self._thread.start()

    def looks_at(self, source: str) -> bool:
        return perf_counter() - self._asked_at.get(source, -math.inf) < _VIEWER_SECONDS

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._encoders.shutdown()
        self._loop.close()

    def _listen(self, host: str, port: int) -> str:
        self._loop.run_until_complete(self._runner.setup())
        try:
            self._loop.run_until_complete(web.TCPSite(self._runner, host, port).start())
        except OSError as error:
            self._loop.close()
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error.strerror)
            raise OSError(f"cannot listen on {host}:{port}: {reason.lower()}") from None
        return f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}/"

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _status(self, _: web.Request) -> web.Response:
        keys = ("name", "source", "state", "reason", "lost")
        return web.json_response(
            {
                "run": self._run,
                "history": bool(self._history.path),
                "cameras": [self._camera(status) for status in self._watch.statuses],
                "outputs": [{key: getattr(status, key) for key in keys} for status in self._outputs],
            }
        )

    def _camera(self, status: Status) -> dict[str, Any]:
        camera, (_, result) = self._watch.cameras[status.name], self.newest.get(status.name, (0, None))
        return {
            "name": as_text(status.name),
            "up": status.is_up,
            **{key: getattr(status, key) for key in ("state", "reason", "fps", "detect_seconds", "faces", "dropped")},
            "width": result and result.width,
            "height": result and result.height,
            "track": camera.track is not False,
            "zones": camera.zones,
            "ignore": camera.ignore,
        }

    async def _picture(self, request: web.Request) -> web.Response:
        """The newest picture, or 204 if there is none but the one numbered `?after=`."""
        sources = {as_text(status.name): status.name for status in self._watch.statuses}
        if (source := sources.get(request.query.get("source", ""))) is None:
            raise web.HTTPNotFound(text="source is the name of a camera in /api/status.\n")
        wanted = whole_number(request, "size", 1) or _USUAL_SIDE
        self._asked_at[source] = perf_counter()
        number, result = self.newest.get(source, (0, None))
        if result is None or str(number) == request.query.get("after"):
            return web.Response(status=204)
        enough = min(wanted, max(result.width, result.height), _SIDES[-1])
        side = next(side for side in _SIDES if side >= enough)
        encoded, jpeg = self._encoded.get((source, side), (None, None))
        if jpeg is None or encoded != number:
            jpeg = self._loop.run_in_executor(self._encoders, self._encode, result, side)
            self._encoded[source, side] = number, jpeg
            self._encodings.inc()
        headers = {"X-Frame": str(number), "X-Time": result.utc.isoformat(timespec="milliseconds")}
        return web.Response(body=await asyncio.shield(jpeg), content_type="image/jpeg", headers=headers)

    def _encode(self, result: Result, side: int) -> bytes:
        return encode(self.renderer.bgr(result, side), quality=80)

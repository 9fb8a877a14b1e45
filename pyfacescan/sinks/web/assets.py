"""The page's own files. Their folder is named after their content, so a browser may keep them for good."""

import hashlib
from pathlib import Path

from aiohttp import web

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).with_name("page")


class Assets:
    def __init__(self) -> None:
        self._files = {path.name: path.read_bytes() for path in sorted(_FOLDER.iterdir()) if path.suffix in _TYPES}
        self._folder = "page-" + hashlib.sha256(b"".join(self._files.values())).hexdigest()[:12]
        self._index = (_FOLDER / "index.html").read_text("utf-8").replace('="page/', f'="{self._folder}/')

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/", self._page, name="page"), web.get(f"/{self._folder}/{{file}}", self._asset, name="asset")]

    async def _page(self, _: web.Request) -> web.Response:
        return web.Response(text=self._index, content_type="text/html")

    async def _asset(self, request: web.Request) -> web.Response:
        if (name := request.match_info["file"]) not in self._files:
            raise web.HTTPNotFound
        kind, headers = _TYPES[Path(name).suffix], {"Cache-Control": "max-age=31536000, immutable"}
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8", headers=headers)

"""The API's visits, and their files. No request holds a path: a file is reached only through the row that names it."""

from __future__ import annotations

import asyncio
import base64
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from aiohttp import web

from ...storage.history import History, Visit, as_text
from .query import moment, parameter, whole_number
from .streaming import is_slow_to_open, stream_from

_USUAL_LIMIT, _MOST_LIMIT, _MOST_INLINE = 100, 1000, 100
_SLOT_SECONDS = 900
_LONGEST_ACTIVITY_SECONDS = 32 * 86_400
_MEDIA_TYPES = {
    ".jpg": "image/jpeg",
    ".mp4": "video/mp4",
    ".mov": "video/quicktime",
    ".mkv": "video/x-matroska",
    ".ts": "video/mp2t",
}
_T = TypeVar("_T")


class VisitsApi:
    def __init__(self, history: History, hides_faces: bool) -> None:
        self._history, self._hides_faces = history, hides_faces

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits", self._list, name="visits"),
            web.get("/api/visits/{visit}", self._one),
            web.get("/api/visits/{visit}/{file:picture|snapshot|clip}", self._file, name="file"),
            web.get("/api/activity", self._activity),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        limit = whole_number(request, "limit", 1, _MOST_LIMIT) or _USUAL_LIMIT
        # Read first, so that a change during the request is told twice and not never.
        revision, following = await _read(self._history.revision), None
        if (changed := whole_number(request, "changed", 0)) is not None:
            if request.query.keys() - {"changed", "limit", "inline"}:
                raise web.HTTPBadRequest(text="changed goes with limit and inline alone.\n")
            visits = await _read(self._history.changed, changed, limit)
            revision = visits[-1].revision if visits else revision
        else:
            before = moment(request, "before")
            end = parameter(request, "page", _place, "the `next` of an earlier answer")
            end = end or (None if before is None else (before, ""))
            source, since = request.query.get("source"), moment(request, "since")
            visits = await _read(self._history.newest, limit + 1, source, since, end)
            if len(visits) > limit:
                visits.pop()
                following = f"{visits[-1].started!r}_{visits[-1].visit}"
        records = list(map(self._record, visits))
        if inline := whole_number(request, "inline", 0, _MOST_INLINE):
            wanted = {record["visit"]: record for record in records[:inline] if record["picture"]}
            for visit, jpeg in (await _read(self._history.pictures, *wanted)).items():
                wanted[visit]["jpeg"] = base64.b64encode(jpeg).decode()
        return web.json_response({"visits": records, "next": following, "revision": revision})

    async def _one(self, request: web.Request) -> web.Response:
        return web.json_response(self._record(await self._find(request)))

    async def _file(self, request: web.Request) -> web.StreamResponse:
        visit, kind = await self._find(request), request.match_info["file"]
        if kind in self._files_of(visit):
            if kind == "picture":
                if jpeg := (await _read(self._history.pictures, visit.visit)).get(visit.visit):
                    return web.Response(body=jpeg, content_type="image/jpeg")
            elif await _read(_is_media, path := getattr(visit, kind)):
                if kind == "clip" and "stream" in request.query:
                    return await _stream(request, path, visit.clip_time or 0)
                name = f"inline; filename*=UTF-8''{quote(as_text(path.name))}"
                headers = {"Content-Type": _MEDIA_TYPES[path.suffix.lower()], "Content-Disposition": name}
                if kind == "clip" and await _read(is_slow_to_open, path):
                    headers["X-Unindexed"] = "1"
                return web.FileResponse(path, headers=headers)
        raise web.HTTPNotFound(text=f"This visit has no {kind}, or it has been deleted or moved.\n")

    async def _activity(self, request: web.Request) -> web.Response:
        since, before = moment(request, "since"), moment(request, "before")
        if since is None or before is None or before - since > _LONGEST_ACTIVITY_SECONDS:
            raise web.HTTPBadRequest(text="since and before are needed, at most 32 days apart.\n")
        counts = await _read(self._history.counts, since, before, _SLOT_SECONDS)
        return web.json_response(
            [
                {"source": source, "utc": _utc(since + slot * _SLOT_SECONDS), "visits": visits}
                for source, slot, visits in counts
            ]
        )

    async def _find(self, request: web.Request) -> Visit:
        # Whoever has just heard of a visit by MQTT or a webhook may ask before its row is written.
        for pause in (0, 0.05, 0.15, 0.8):
            await asyncio.sleep(pause)
            if visit := await _read(self._history.find, as_text(request.match_info["visit"])):
                return visit
        raise web.HTTPNotFound(text="The history has no such visit.\n")

    def _files_of(self, visit: Visit) -> list[str]:
        if self._hides_faces and visit.has_picture:  # it is from a run that hid nothing
            return []
        present = {"picture": visit.has_picture, "snapshot": visit.snapshot, "clip": visit.clip}
        return [kind for kind, is_there in present.items() if is_there]

    def _record(self, visit: Visit) -> dict[str, Any]:
        files = {kind: f"api/visits/{visit.visit}/{kind}" for kind in self._files_of(visit)}
        return {
            "visit": visit.visit,
            "source": visit.source,
            "id": visit.id,
            "utc": _utc(visit.started),
            "duration": visit.duration,
            "state": visit.state,
            "best": visit.best,
            **{kind: files.get(kind) for kind in ("picture", "snapshot", "clip")},
            "clip_time": round(visit.clip_time or 0, 3) if "clip" in files else None,
        }


async def _read(function: Callable[..., _T], *arguments: object) -> _T:
    """In a thread, so that a slow disk holds up no live picture."""
    try:
        return await asyncio.to_thread(function, *arguments)
    except OSError as error:
        raise web.HTTPServiceUnavailable(text=as_text(f"{error}\n")) from None


async def _stream(request: web.Request, path: Path, seconds: float) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "video/mp4"})
    await response.prepare(request)
    pieces = stream_from(path, seconds)
    with suppress(ConnectionError):
        while request.method == "GET" and (piece := await asyncio.to_thread(next, pieces, None)):
            await response.write(piece)
    return response


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in _MEDIA_TYPES and path.is_file() and not path.is_symlink()


def _place(text: str) -> tuple[float, str]:
    started, visit = text.split("_", 1)
    return float(started), visit


def _utc(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="milliseconds")

"""A request's parameters. A wrong one is a 400 that names it."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from aiohttp import web

_T = TypeVar("_T")


def parameter(request: web.Request, name: str, parse: Callable[[str], _T], wanted: str) -> _T | None:
    try:
        return parse(request.query[name]) if name in request.query else None
    except (ValueError, OverflowError):
        raise web.HTTPBadRequest(text=f"{name} is {wanted}.\n") from None


def whole_number(request: web.Request, name: str, least: int, most: int = 2**53) -> int | None:
    def parse(text: str) -> int:
        if not least <= int(text) <= most:
            raise ValueError
        return int(text)

    return parameter(request, name, parse, f"a whole number from {least} to {most}")


def moment(request: web.Request, name: str) -> float | None:
    return parameter(request, name, _unix_time, "a time such as 2027-01-04T15:30:00Z, or Unix seconds")


def _unix_time(text: str) -> float:
    if re.fullmatch(r"\d{1,11}(\.\d+)?", text):
        return float(text)
    # The + of an offset arrives as a space unless it was escaped, and a `utc` is often pasted as it is.
    when = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text))
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()

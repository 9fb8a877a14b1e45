"""What the search of a file gives, and its form as bytes, for a journal or another machine."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..faces import Faces
from ..media.packets import Packet
from ..pipeline.results import Result
from ..tracker import Tracked

# Journals on users' disks hold these, in this order.
_ARRAYS = (
    ("xyxy", "<f4", (-1, 4)),
    ("scores", "<f4", (-1,)),
    ("landmarks", "<f4", (-1, 5, 2)),
    ("ids", "<i8", (-1,)),
    ("quality", "<f4", (-1,)),
)


class Picture(NamedTuple):
    """An image file to write. A later one of the same path replaces it."""

    path: str
    data: bytes
    id: int | None = None
    """Of the tracked face that it shows."""


class Failure(NamedTuple):
    reason: str
    is_lasting: bool
    """Whether the file gave what it has, so that another attempt would give no more."""


Finding = Result | Picture | Packet | Failure


def packed(finding: Result | Picture | Failure) -> list[Any]:
    """Plain values, without the decoded picture or the source's name."""
    if isinstance(finding, Picture):
        return ["picture", finding.path.encode(errors="surrogateescape"), finding.data, finding.id]
    if isinstance(finding, Failure):
        return ["failure", finding.reason.encode(errors="backslashreplace").decode(), finding.is_lasting]
    tracked = finding.tracked
    return [
        "result",
        *(finding.frame, finding.time, finding.width, finding.height, _packed_faces(finding.faces)),
        *(finding.detect_seconds, finding.unix_time),
        tracked and [_packed_faces(tracked.hidden), _packed_faces(tracked.unconfirmed), tracked.ended, tracked.cut],
    ]


def encoded(findings: Iterable[list[Any]]) -> bytes:
    return msgspec.msgpack.encode(list(findings))


def decoded(data: bytes, source: str) -> Iterable[Finding]:
    for kind, *values in msgspec.msgpack.decode(data):
        if kind == "picture":
            yield Picture(values[0].decode(errors="surrogateescape"), *values[1:])
        elif kind == "failure":
            yield Failure(*values)
        else:
            frame, time, width, height, arrays, seconds, unix_time, known = values
            faces = _faces(arrays)
            tracked = known and Tracked(faces, _faces(known[0]), _faces(known[1]), tuple(known[2]), known[3])
            yield Result(source, frame, time, width, height, faces, seconds, unix_time, None, tracked)


def _packed_faces(faces: Faces) -> list[bytes | None]:
    arrays = ((getattr(faces, name), dtype) for name, dtype, _ in _ARRAYS)
    return [None if array is None else array.astype(dtype, copy=False).tobytes() for array, dtype in arrays]


def _faces(arrays: list[bytes | None]) -> Faces:
    columns: dict[str, Any] = {
        name: None if data is None else np.frombuffer(bytearray(data), dtype).reshape(shape)
        for data, (name, dtype, shape) in zip(arrays, _ARRAYS, strict=True)
    }
    return Faces(**columns)

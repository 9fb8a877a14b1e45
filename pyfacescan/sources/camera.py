"""One source and its settings, as a caller, the command line or cameras.toml gives them."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import msgspec

from ..settings import require_positive
from .address import redact

_LONGEST_MARGIN_SECONDS = 300


class Camera(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    url: str | int
    """A URL, a webcam's number or device, or a file."""
    name: str | None = None
    password_env: str | None = None
    """The environment variable that holds the password of the user named in `url`."""
    min_face: int | None = None
    ignore: tuple[tuple[float, float, float, float], ...] = ()
    """Regions as left, top, right, bottom in pixels. A face whose centre lies in one is left out."""
    transport: Literal["tcp", "udp"] | None = None
    ca_file: str | None = None
    """For a camera behind TLS, the certificate to trust in place of the system's."""
    verify_tls: bool | None = None
    """True unless set."""
    size: str | None = None
    """A webcam's picture size, such as "1280x720"."""
    fps: float | None = None
    """A webcam's frame rate."""
    rotate: Literal[0, 90, 180, 270] | None = None
    """Degrees to turn the picture clockwise."""
    timeout: float | None = None
    """Seconds of silence after which a network camera is connected again. By default this follows its frame rate."""
    doze: bool | None = None
    """Decode only keyframes while nothing happens."""

    # The search. None leaves a setting to the caller.
    model: str | None = None
    max_face: int | None = None
    threshold: float | None = None
    any_orientation: bool | None = None
    track: bool | None = None
    max_fps: float | None = None
    zones: tuple[tuple[tuple[float, float], ...], ...] = ()
    """Polygons of x, y in pixels. A face whose centre lies in none of them is left out."""

    # The command's outputs that each camera has to itself.
    output: str | None = None
    record: str | None = None
    record_url: str | None = None
    """The stream to record, if it is not the one that is searched."""
    record_on: Literal["always", "visits"] | None = None
    before: float | None = None
    after: float | None = None
    sound: bool | None = None
    segment: float | None = None
    snapshots: str | None = None
    keep: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.url, str | int):
            raise TypeError(f"a source is a URL, a path, a number or a Camera, not a {type(self.url).__name__}")
        for key in ("url", "name"):
            if not str(getattr(self, key)).strip():
                raise ValueError(f"{key} is empty")
        if self.min_face is not None and self.min_face < 8:
            raise ValueError(f"min_face is {self.min_face}; the smallest face is 8 px")
        if self.transport not in (None, "tcp", "udp"):
            raise ValueError('transport is "tcp" or "udp"')
        if self.size is not None and not re.fullmatch(r"[1-9]\d*x[1-9]\d*", self.size):
            raise ValueError("size is written as WIDTHxHEIGHT, such as 1280x720")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise ValueError(f"fps is {self.fps:g}; a rate above 0 is wanted")
        if self.rotate not in (None, 0, 90, 180, 270):
            raise ValueError(f"rotate is {self.rotate!r}; 0, 90, 180 or 270 is wanted")
        if self.timeout is not None and not 1 <= self.timeout <= 1000:
            raise ValueError(f"timeout is {self.timeout:g}; 1 to 1000 seconds are wanted")
        for region in self.ignore:
            left, top, right, bottom = region
            if not (right - left > 1 and bottom - top > 1):
                raise ValueError(f"ignore has the region {list(region)}; left, top, right, bottom in pixels is wanted")
        for zone in self.zones:
            twice_area = sum(x * next_y - y * next_x for (x, y), (next_x, next_y) in pairwise((*zone, *zone[:1])))
            if not 4 < abs(twice_area) < math.inf:
                raise ValueError("a zone is three or more corners around an area, each as [x, y] in pixels")
        require_positive(self, "max_fps", "segment", "keep")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold is {self.threshold:g}; a number from 0 to 1 is wanted")
        for key in ("before", "after"):
            if not 0 <= (getattr(self, key) or 0) <= _LONGEST_MARGIN_SECONDS:
                raise ValueError(f"{key} is {getattr(self, key):g}; 0 to {_LONGEST_MARGIN_SECONDS} seconds are wanted")

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.name if self.name and "://" not in self.name else redact(self.name or str(self.url))

    def __repr__(self) -> str:
        return f"Camera({self.label!r})"

    def __rich_repr__(self) -> Iterator[str]:  # type: ignore[override]
        yield self.label

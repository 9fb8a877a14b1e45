"""What holds for a whole run of `watch`. What may differ from camera to camera is in `sources.Camera`.

A field's name is that of its option, and of its key in cameras.toml.
"""

import math
import re
from typing import Literal

import msgspec

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMGT])(?:i?B)?", re.IGNORECASE)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    config: str | None = None
    """The file that these came from."""
    duration: float | None = None
    threads: int | None = None
    window: bool = True
    mirror: bool = False
    jsonl: str | None = None
    only_faces: bool = False
    events: str | None = None
    overwrite: bool = False
    keep_size: str | None = None
    serve: int | str | None = None
    blur: bool = False
    style: Literal["mosaic", "blur", "solid"] | None = None
    history: str | None = None
    webhook: str | None = None
    mqtt: str | None = None

    def __post_init__(self) -> None:
        require_positive(self, "duration")
        _ = self.address, self.keep_bytes

    @property
    def address(self) -> tuple[str, int] | None:
        """The host and port to serve on."""
        if self.serve is None:
            return None
        host, _, port = str(self.serve).rpartition(":")
        if not (port.isdecimal() and int(port) < 65536) or "/" in host:
            raise ValueError("serve is not PORT or HOST:PORT")
        return host.strip("[]") or "127.0.0.1", int(port)

    @property
    def keep_bytes(self) -> int | None:
        if self.keep_size is None:
            return None
        # A bare 50 would be taken for bytes, and delete everything.
        size = _SIZE.fullmatch(self.keep_size)
        if not size or not float(size[1]):
            raise ValueError("keep_size is a size above 0 with its unit, such as 500M, 50G or 1.5T")
        return math.ceil(float(size[1]) * 1024.0 ** ("KMGT".index(size[2].upper()) + 1))


def require_positive(settings: object, *keys: str) -> None:
    for key in keys:
        value = getattr(settings, key)
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{key} is {value:g}; a number above 0 is wanted")

"""cameras.toml."""

import os
import tomllib
from pathlib import Path

import msgspec

from .camera import Camera


def load_cameras(path: str | os.PathLike[str]) -> list[Camera]:
    """The cameras of a file of `[[camera]]` tables. An error names its place in the file."""
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None
    tables = document.pop("camera", None)
    if document:
        raise ValueError(f"{path}: unknown key `{next(iter(document))}`; settings go under a [[camera]] heading")
    if not tables or not isinstance(tables, list):
        raise ValueError(f"{path}: no cameras; start each with a [[camera]] heading, in double brackets")
    cameras: list[Camera] = []
    for number, table in enumerate(tables, 1):
        try:
            camera = msgspec.convert(table, Camera)
        except msgspec.ValidationError as error:
            raise ValueError(f"{path}: camera {number}: {str(error).replace('`$.', '`')}") from None
        if camera.name and any(camera.name == other.name for other in cameras):
            raise ValueError(f"{path}: camera {number}: the name {camera.label!r} is used twice")
        cameras.append(camera)
    return cameras

"""cameras.toml, and how it and the command line fill the settings."""

import difflib
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..settings import Settings
from .address import stray_url_in
from .camera import Camera

_RUN_KEYS = frozenset(Settings.__struct_fields__) - {"config"}
_CAMERA_KEYS = frozenset(Camera.__struct_fields__)
_OWN_KEYS = frozenset({"url", "name", "record_url"})
SHARED_KEYS = _RUN_KEYS | _CAMERA_KEYS - _OWN_KEYS
"""What may be given once for all cameras."""

_Struct = TypeVar("_Struct", Settings, Camera)


def load_cameras(path: str | os.PathLike[str]) -> list[Camera]:
    """The cameras of a file of `[[camera]]` tables. An error names its place in the file."""
    return load_settings(path)[1]


def load_settings(
    path: str | os.PathLike[str] | None, more: Sequence[Camera] = (), given: Mapping[str, Any] | None = None
) -> tuple[Settings, list[Camera]]:
    """The run's settings, and the file's cameras followed by `more`.

    A camera's own key comes first, then what is `given`, then the key at the top of the file.
    """
    top = _read(path) if path else {}
    tables = top.pop("camera", [])
    _check_keys(top, SHARED_KEYS, f"{path}: ", _OWN_KEYS, "belongs under a [[camera]] heading")
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables) or not (tables or more):
        raise ValueError(f"{path}: no cameras; start each with a [[camera]] heading, in double brackets")
    _split(top, f"{path}: ")
    settings, shared = _split({**top, **(given or {})}, "")
    cameras: list[Camera] = []
    for number, table in enumerate(tables, 1):
        place = f"{path}: camera {number}: "
        _check_keys(table, _CAMERA_KEYS, place, _RUN_KEYS, "holds for the whole run; put it above the first [[camera]]")
        camera = _convert(shared | table, Camera, place)
        if camera.name and any(camera.name == other.name for other in cameras):
            raise ValueError(f"{place}the name {camera.label!r} is used twice")
        cameras.append(camera)
    cameras += [_convert(shared | {"url": camera.url, "name": camera.name}, Camera, "") for camera in more]
    return msgspec.structs.replace(settings, config=os.fspath(path) if path else None), cameras


def _read(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ValueError(f"{path}: {str(error.strerror).lower()}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path}: not valid TOML: {error}") from None


def _check_keys(
    table: Mapping[str, Any], known: frozenset[str], place: str, misplaced: frozenset[str], advice: str
) -> None:
    for key in table:
        if key in misplaced:
            raise ValueError(f"{place}`{key}` {advice}")
        if key not in known:
            near = difflib.get_close_matches(key, [*known, "camera"], 1)
            raise ValueError(f"{place}unknown key `{key}`" + (f"; is `{near[0]}` meant?" if near else ""))


def _split(values: Mapping[str, Any], place: str) -> tuple[Settings, dict[str, Any]]:
    """The run's settings, and the checked keys that are for every camera."""
    shared = {key: value for key, value in values.items() if key not in _RUN_KEYS}
    _convert(shared | {"url": 0}, Camera, place)
    return _convert({key: values[key] for key in values.keys() & _RUN_KEYS}, Settings, place), shared


def _convert(table: Mapping[str, Any], kind: type[_Struct], place: str) -> _Struct:
    if key := stray_url_in(table):
        raise ValueError(f"{place}`{key}` cannot be a URL" + "; is `record_url` meant?" * (key == "record"))
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise ValueError(place + str(error).replace("`$.", "`")) from None

"""Model files: a list of typed stages in a NumPy archive. docs/model-format.md describes them."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

FORMAT_VERSION = 1
MAX_BYTES = 32 << 20

_BUNDLED = Path(__file__).parent / "models"
_HEADER = "model.json"


@dataclass(frozen=True, eq=False)
class Stage:
    kind: str
    name: str
    settings: Mapping[str, float] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)

    def with_settings(self, **settings: float) -> Stage:
        return replace(self, settings={**self.settings, **settings})


@dataclass(frozen=True, eq=False)
class Model:
    """A detector's stages, and the score from which a candidate counts as a face by default."""

    stages: tuple[Stage, ...]
    threshold: float = 0.5

    @cached_property
    def engine(self) -> _core.Model:
        return _core.Model(self.stages)

    def with_settings(self, **settings: float) -> Model:
        """A copy in which every stage that has one of these settings has its new value."""
        known = {key for stage in self.stages for key in stage.settings}
        if unknown := settings.keys() - known:
            raise ValueError(f"the model has no setting {min(unknown)!r}; it has {', '.join(sorted(known))}")
        stages = (
            stage.with_settings(**{key: settings[key] for key in settings.keys() & stage.settings.keys()})
            for stage in self.stages
        )
        return replace(self, stages=tuple(stages))

    def __reduce__(self) -> tuple[type[Model], tuple[object, ...]]:
        return Model, (self.stages, self.threshold)

    @classmethod
    def load(cls, model: str | os.PathLike[str]) -> Model:
        """Read a bundled model by its name, or a model file."""
        path = _BUNDLED / f"{model}.npz" if model in bundled_models() else Path(model)
        if not path.is_file():
            raise FileNotFoundError(
                f"no model file {str(path)!r}; the bundled models are {', '.join(bundled_models())}"
            )
        with path.open("rb") as file:
            try:
                loaded = _read(zipfile.ZipFile(file))
                _ = loaded.engine  # checks every size and index
            except Exception as error:  # zipfile, zlib, json and NumPy each have many ways to refuse
                reason = str(error).partition("\n")[0] or type(error).__name__
                raise ValueError(f"{str(path)!r} is not a usable model file: {reason}") from error
        return loaded

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model; a file already there is replaced only by a complete one."""
        stages = [
            {"kind": stage.kind, "name": stage.name, "settings": dict(stage.settings), "arrays": list(stage.arrays)}
            for stage in self.stages
        ]
        header = {"format": FORMAT_VERSION, "threshold": self.threshold, "stages": stages}
        members = {_HEADER: json.dumps(header, indent=1, default=float).encode()}
        for number, stage in enumerate(self.stages):
            for key, array in stage.arrays.items():
                np.save(content := io.BytesIO(), array, allow_pickle=False)
                members[f"{number}/{key}.npy"] = content.getvalue()
        unfinished = Path(f"{os.fspath(path)}.part")
        with zipfile.ZipFile(unfinished, "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # undated, so reproducible
        unfinished.replace(path)


def bundled_models() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.npz"))


def _read(archive: zipfile.ZipFile) -> Model:
    budget = MAX_BYTES

    def member(name: str) -> bytes:
        nonlocal budget
        size = archive.getinfo(name).file_size
        if (budget := budget - size) < 0:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
        with archive.open(name) as content:
            return content.read(size + 1)

    header = json.loads(member(_HEADER))
    if header["format"] != FORMAT_VERSION:
        raise ValueError(f"its format is {header['format']!r}, and this pyfacescan reads format {FORMAT_VERSION}")
    if not 0 <= header["threshold"] <= 1:
        raise ValueError("its threshold is not between 0 and 1")
    stages = (
        Stage(
            stage["kind"],
            stage["name"],
            stage["settings"],
            {key: np.load(io.BytesIO(member(f"{number}/{key}.npy")), allow_pickle=False) for key in stage["arrays"]},
        )
        for number, stage in enumerate(header["stages"])
    )
    return Model(tuple(stages), header["threshold"])

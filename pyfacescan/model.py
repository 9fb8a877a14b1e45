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
from .storage.atomic import replacing

FORMAT_VERSION = 2
MAX_BYTES = 32 << 20

_BUNDLED = Path(__file__).parent / "models"
_HEADER = "model.json"
# By kind and setting, where a scan has a scale of its own for what the networks give in log-odds.
_OWN_UNITS = {("trees", "leniency"): "votes", ("sgi", "cutoff"): "the SVM's margin"}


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

    def with_settings(self, stage: str | None = None, **settings: float) -> Model:
        """A copy with new values for these settings: in the stage of that name, or else in every stage that has them.

        Without a stage, a setting whose units differ from stage to stage is refused.
        """
        chosen = [each for each in self.stages if stage in (None, each.name)]
        if stage is not None and not chosen:
            raise ValueError(f"the model has no stage {stage!r}; it has {', '.join(each.name for each in self.stages)}")
        known = {key for each in chosen for key in each.settings}
        if unknown := settings.keys() - known:
            owner = "the model" if stage is None else f"stage {stage!r}"
            raise ValueError(f"{owner} has no setting {min(unknown)!r}; it has {', '.join(sorted(known))}")
        for key in settings:
            units = {each.name: _OWN_UNITS.get((each.kind, key), "log-odds") for each in chosen if key in each.settings}
            if len(set(units.values())) > 1:
                listed = ", ".join(f"{unit} in {name!r}" for name, unit in units.items())
                raise ValueError(f"{key!r} is in {listed}; say which is meant with stage=")
        stages = (
            each.with_settings(**{key: settings[key] for key in settings.keys() & each.settings.keys()})
            if each in chosen
            else each
            for each in self.stages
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
        with replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # undated, so reproducible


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
    if header["format"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"its format is {header['format']!r}, and this pyfacescan reads 1 to {FORMAT_VERSION}")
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

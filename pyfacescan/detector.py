"""Faces in single images."""

from __future__ import annotations

import math
import os
from numbers import Integral, Real
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .cores import usable_cores
from .faces import Faces
from .luma import Picture, pixels_of
from .model import Model

SMALLEST_FACE = 8
MAX_THREADS = 256


class Detector:
    """Finds faces. It never changes, so threads can share one.

    `model` is a bundled model's name, a path or a `Model`. Face sizes are in pixels: the square root of a box's area.
    `threshold` is the lowest score returned, by default the model's own. `threads` defaults to the cores that the
    process may use, and does not affect the result. `any_orientation` also finds faces that lie on their side or upside
    down, in up to four times as long.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = "default",
        min_face: float = 24,
        max_face: float | None = None,
        threshold: float | None = None,
        threads: int | None = None,
        any_orientation: bool = False,
    ) -> None:
        _require("min_face", min_face, Real, SMALLEST_FACE, 1e6)
        if max_face is not None:
            _require("max_face", max_face, Real, min_face, math.inf)
        if threshold is not None:
            _require("threshold", threshold, Real, 0, 1)
        if threads is not None:
            _require("threads", threads, Integral, 1, MAX_THREADS)
        if not isinstance(any_orientation, bool | np.bool_):
            raise TypeError(f"any_orientation is {any_orientation!r}; True or False is wanted")
        self._model = model if isinstance(model, Model) else Model.load(model)
        self._given = {
            "min_face": min_face,
            "max_face": max_face,
            "threshold": threshold,
            "threads": threads,
            "any_orientation": any_orientation,
        }
        self._engine = self._model.engine
        self._threads = int(threads or min(usable_cores(), MAX_THREADS))
        self._settings = _core.Settings(
            min_face, max_face or math.inf, log_odds(self.threshold), self.threads, self.any_orientation
        )

    @property
    def model(self) -> Model:
        return self._model

    @property
    def min_face(self) -> float:
        return self._given["min_face"] or SMALLEST_FACE

    @property
    def max_face(self) -> float | None:
        return self._given["max_face"]

    @property
    def threshold(self) -> float:
        given = self._given["threshold"]
        return self._model.threshold if given is None else given

    @property
    def threads(self) -> int:
        return self._threads

    @property
    def any_orientation(self) -> bool:
        return bool(self._given["any_orientation"])

    def detect(
        self,
        image: Picture,
        pixel_aspect: SupportsFloat | None = 1,
        *,
        profile: _core.Profile | None = None,
    ) -> Faces:
        """The faces in a grey, BGR or BGRA uint8 array, a decoded frame or a PIL image, best first."""
        return Faces(*self._engine.detect(pixels_of(image, pixel_aspect), self._settings, profile))

    def verify(self, image: Picture, boxes: ArrayLike, pixel_aspect: SupportsFloat | None = 1) -> Faces:
        """What the model makes of (N, 4) boxes, each roughly on a face or not: a corrected row for each, in order.

        Neither the threshold nor the limits on size apply.
        """
        if not self._engine.has_verifiers:
            raise ValueError("this model only scans; one with a network that verifies, such as 'default', is wanted")
        return Faces(*self._engine.verify(pixels_of(image, pixel_aspect), self._settings, _checked_boxes(boxes)))

    def replace(self, **settings: Any) -> Detector:
        """A detector with some settings changed. It shares the loaded model."""
        return Detector(**{"model": self._model, **self._given, **settings})

    def __reduce__(self) -> tuple[type[Detector], tuple[object, ...]]:
        return Detector, (self._model, *self._given.values())

    def __repr__(self) -> str:
        return f"Detector({', '.join(f'{name}={getattr(self, name)!r}' for name in self._given)})"


def log_odds(probability: float) -> float:
    if probability in (0, 1):
        return math.inf if probability else -math.inf
    return math.log(probability / (1 - probability))


def _checked_boxes(boxes: ArrayLike) -> NDArray[np.float32]:
    corners = np.asarray(boxes, np.float32)
    if corners.shape == (0,):
        return corners.reshape(0, 4)
    if corners.shape[1:] != (4,):
        raise ValueError(f"the boxes have shape {corners.shape}; (N, 4) is wanted")
    if not ((np.abs(corners) <= 1e6).all() and (corners[:, 2:] >= corners[:, :2]).all()):
        raise ValueError("a box is inside out or out of range; left, top, right and bottom in pixels are wanted")
    return corners


def _require(name: str, value: float, kind: type, low: float, high: float) -> None:
    wanted = "a whole number" if kind is Integral else "a number"
    wanted += f" from {low:g} to {high:g}" if high < 1e6 else f" of at least {low:g}"
    if isinstance(value, bool) or not isinstance(value, kind):
        raise TypeError(f"{name} is {value!r}; {wanted} is wanted")
    if not low <= value <= high:
        raise ValueError(f"{name} is {value!r}; {wanted} is wanted")

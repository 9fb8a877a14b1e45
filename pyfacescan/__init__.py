"""Real-time face detection for webcams and RTSP cameras on an ordinary CPU."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import features
from ._core import Profile, simd_target
from .detector import Detector
from .faces import Face, Faces
from .tracker import Tracker

if TYPE_CHECKING:
    from .pipeline import watch

__all__ = ["Detector", "Face", "Faces", "Profile", "Tracker", "features", "simd_target", "watch"]


def __getattr__(name: str) -> object:
    if name == "watch":  # it brings in PyAV, which a program that has its own frames should not pay for
        from .pipeline import watch

        return watch
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

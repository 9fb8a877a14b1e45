"""Real-time face detection for webcams and RTSP cameras on an ordinary CPU."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

if find_spec("._core", __name__) is None:
    raise ImportError(
        f"{__path__[0]} is pyfacescan's source, which has no compiled core: "
        "start Python in another folder, or install with `pip install -e .`"
    )

from . import features
from ._core import Profile, simd_target
from .detector import Detector
from .faces import Face, Faces
from .tracker import Tracker

if TYPE_CHECKING:
    from .archive.scanning import scan
    from .media.frame import upright
    from .pipeline.live import watch

__all__ = ["Detector", "Face", "Faces", "Profile", "Tracker", "features", "scan", "simd_target", "upright", "watch"]


def __getattr__(name: str) -> object:
    if name == "watch":  # it brings in PyAV, which a program that has its own frames should not pay for
        from .pipeline.live import watch

        return watch
    if name == "scan":
        from .archive.scanning import scan

        return scan
    if name == "upright":
        from .media.frame import upright

        return upright
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

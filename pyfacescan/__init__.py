"""Real-time face detection for webcams and RTSP cameras on an ordinary CPU."""

from __future__ import annotations

from importlib import import_module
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
    from .blurring.files import blur_file, blur_files
    from .masking.arrays import blur
    from .media.frame import upright
    from .pipeline.live import watch

__all__ = [
    "Detector",
    "Face",
    "Faces",
    "Profile",
    "Tracker",
    "blur",
    "blur_file",
    "blur_files",
    "features",
    "scan",
    "simd_target",
    "upright",
    "watch",
]
# Most of these bring in PyAV, which a program that has its own frames should not pay for.
_ON_DEMAND = {
    "blur": ".masking.arrays",
    "blur_file": ".blurring.files",
    "blur_files": ".blurring.files",
    "scan": ".archive.scanning",
    "upright": ".media.frame",
    "watch": ".pipeline.live",
}


def __getattr__(name: str) -> object:
    if name in _ON_DEMAND:
        return getattr(import_module(_ON_DEMAND[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

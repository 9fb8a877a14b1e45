"""Where frames come from: files, network cameras and webcams."""

from ..media.errors import PasswordRefused, SourceError
from .camera import Camera
from .config import load_cameras

__all__ = ["Camera", "PasswordRefused", "SourceError", "load_cameras"]

"""Where frames come from: files, RTSP cameras and webcams."""

from .camera import Camera
from .config import load_cameras
from .errors import PasswordRefused, SourceError

__all__ = ["Camera", "PasswordRefused", "SourceError", "load_cameras"]

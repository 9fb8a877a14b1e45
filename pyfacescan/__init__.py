"""Real-time face detection on an ordinary CPU."""

from .faces import Face, Faces

__all__ = ["Face", "Faces"]

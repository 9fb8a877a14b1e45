"""Made-up events and histories."""

import io
from functools import cache

import numpy as np

from pyfacescan import Faces
from pyfacescan.pipeline.events import Best, Event
from pyfacescan.storage.history import History, Visit

from .media import FACE, portrait

NOON = 1_767_268_800.0  # 2026-01-01 UTC


@cache
def jpeg():
    portrait().save(encoded := io.BytesIO(), "JPEG")
    return encoded.getvalue()


def event(kind, number=0, source="door", at=NOON, duration=0.3, **more):
    """An event of the visit that began `at`, as outputs get it."""
    face = Faces(np.array([FACE], np.float32), np.array([0.99], np.float32))
    best = Best(duration, face, 0.8, jpeg=more.pop("picture", jpeg()))
    passed = 0 if kind == "start" else duration
    return Event(kind, source, passed, at + passed, f"{number:016x}", number, duration, best, **more)


def visit(number, source="door", started=None, **more):
    best = {"time": 1.0, "box": list(FACE), "score": 0.99, "quality": 0.8}
    started = NOON + 60 * number if started is None else started
    return Visit(f"{number:016x}", source, started, 5.0, "ended", number, best)._replace(**more)


def write_history(path, visits, picture=None):
    history = History(path)
    for first in range(0, len(visits), 1000):
        history.save(*visits[first : first + 1000], jpeg=picture or jpeg())
    history.close()
    return path

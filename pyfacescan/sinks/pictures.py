"""Image files: overlaid stills, and a snapshot of each new face."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..pipeline.results import Result
from ..render.overlay import overlaid_bgr
from ..storage.paths import Guard, Pattern, check_folder, write_whole
from ..storage.retention import mark_of
from .worker import Worker

PICTURE_FORMATS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".webp": "WEBP",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
}
_FORGET_SECONDS = 60.0
_SNAPSHOT_MARGIN = 0.75  # of the face's width and height, on each side


def encode(bgr: NDArray[np.uint8], suffix: str = ".jpg", quality: int = 92, comment: str = "") -> bytes:
    image = Image.frombuffer("RGB", (bgr.shape[1], bgr.shape[0]), np.ascontiguousarray(bgr), "raw", "BGR", 0, 1)
    encoded = io.BytesIO()
    image.save(encoded, PICTURE_FORMATS[suffix.lower()], quality=quality, comment=comment, compress_level=1)
    return encoded.getvalue()


class Stills:
    """Saves each still with its overlay, at the path given for its source."""

    def __init__(self, paths: Mapping[str, Path], guard: Guard) -> None:
        self._paths, self._guard = paths, guard
        self._worker = Worker(self._save, depth=2)

    def write(self, result: Result) -> None:
        self._worker.put(result, wait=True)

    def close(self) -> None:
        self._worker.close()

    def _save(self, result: Result) -> None:
        path = self._paths[result.source]
        self._guard.save(path, encode(overlaid_bgr(result), path.suffix))


class Snapshots:
    """Saves the first sight of each tracked face of one source, with its surroundings."""

    def __init__(self, folder: Path, name: str, guard: Guard) -> None:
        check_folder(folder)
        self.pattern = Pattern(f"{str(folder).replace('%', '%%')}/{{name}}-%Y%m%d-%H%M%S.jpg")
        self._name, self._guard = name, guard
        self._last_seen: dict[int, float] = {}
        self._worker = Worker(self._save, depth=4)

    def write(self, result: Result) -> None:
        ids = [] if result.faces.ids is None else result.faces.ids.tolist()
        new = [row for row, face_id in enumerate(ids) if face_id not in self._last_seen]
        if new:
            if not self._worker.put((result, new), wait=False):
                return  # they are still new in the next frame
            self._last_seen = {i: seen for i, seen in self._last_seen.items() if result.time - seen < _FORGET_SECONDS}
        self._last_seen.update(dict.fromkeys(ids, result.time))

    def close(self) -> None:
        self._worker.close()

    def _save(self, job: tuple[Result, list[int]]) -> None:
        result, rows = job
        image, moment = result.decoded.bgr(), self.pattern.path(self._name, result.utc)
        for face in result.faces[rows]:
            margin = (face.xyxy[2:] - face.xyxy[:2]) * _SNAPSHOT_MARGIN + 1
            left, top, right, bottom = np.r_[face.xyxy[:2] - margin, face.xyxy[2:] + margin].clip(0).astype(int)
            path = self._guard.create(moment.with_stem(f"{moment.stem}-id{face.id}"), numbered=True)
            write_whole(path, encode(image[top:bottom, left:right], comment=mark_of(path, self._name)))

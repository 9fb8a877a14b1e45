"""A detector's run over the images of a label file."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..detector import Detector
from ..evaluation import Evaluation, Matches, match, squares_of
from ..evaluation.labels import Label, read_labels
from ..media.errors import SourceError
from ..media.stills import Still, read_still
from ..sources.files import FileSource

_log = logging.getLogger(__name__)
_MOST_WORKERS = 8


def read_set(path: Path) -> list[Label]:
    """The labels, once every image is known to be there and to have one line."""
    labels = read_labels(path)
    if not labels:
        raise ValueError(f"{path}: there are no labels in it")
    lines: dict[Path, int] = {}
    for label in labels:
        where = f"{path}, line {label.line}: {label.image}"
        try:
            FileSource(label.image).check()
        except SourceError as error:
            raise SourceError(f"{where}: {error}") from None
        if (first := lines.setdefault(label.image, label.line)) != label.line:
            raise ValueError(f"{where} is on line {first} too; give an image one line, with all its faces")
    return labels


def picture_of(label: Label) -> NDArray[np.uint8]:
    """Upright, in BGR."""
    return _still_of(label).bgr()


def _still_of(label: Label, min_face: float = 0) -> Still:
    try:
        return read_still(label.image, min_face)
    except SourceError as error:
        raise SourceError(f"line {label.line}: {label.image}: {error}") from None


def survey(labels: Sequence[Label], detector: Detector, on_image: Callable[[], object] = lambda: None) -> Evaluation:
    """Match every candidate, whatever the detector's threshold. Faces count from its `min_face` on."""
    lenient = detector.replace(threshold=0.0, threads=1)

    def examine(label: Label) -> Matches:
        still = _still_of(label, detector.min_face)
        width, height = still.size
        if (label.faces[:, :2] >= (width, height)).any():
            _log.warning("line %d: a face lies outside %s, which is %dx%d px", label.line, label.image, width, height)
        faces = lenient.detect(still.picture)
        return match(label, faces.xyxy, faces.scores, detector.min_face)

    sizes = np.concatenate([np.empty(0), *(squares_of(label.faces)[:, 2] for label in labels)])
    if len(sizes) and sizes.max() < detector.min_face:
        raise ValueError(
            f"the largest labelled face is {sizes.max():.3g} px, and faces count from {detector.min_face:g} px; "
            "boxes are in pixels, not in shares of the image"
        )
    evaluation = Evaluation(detector.min_face)
    with ThreadPoolExecutor(min(detector.threads, _MOST_WORKERS), "pyfacescan evaluation") as pool:
        for matches in pool.map(examine, labels):
            evaluation.images.append(matches)
            on_image()
    return evaluation

"""What the two papers' benchmarks share: timing, tables and plots."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import thread_time
from typing import Any, TypeVar

import cv2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.tables import print_table
from pyfacescan import _core

Name = TypeVar("Name")

opencv: Any = cv2
"""Untyped: the project is checked against OpenCV 5, which has neither HOG nor Haar."""


def haar_cascade() -> Any:
    if not hasattr(cv2, "CascadeClassifier"):
        raise SystemExit(f"this is OpenCV {cv2.__version__}; the benchmark needs opencv-python-headless<5")
    cv2.setNumThreads(1)
    return opencv.CascadeClassifier(opencv.data.haarcascades + "haarcascade_frontalface_alt.xml")


def best_seconds(runs: Mapping[Name, Callable[[], object]], rounds: int) -> dict[Name, float]:
    """The least CPU time of each. They take turns, so that a busy spell of the machine hits all alike."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, run in runs.items():
            began = thread_time()
            run()
            best[name] = min(best[name], thread_time() - began)
    return best


def print_titled(title: str, heads: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title} ({_core.simd_target()})\n")
    print_table(" | ".join(map(str, heads)), rows)


@contextmanager
def plots(path: Path, count: int) -> Iterator[list[Axes]]:
    """Two plots to a row, saved with few colours to keep the file small."""
    rows = (count + 1) // 2
    figure = Figure(figsize=(4.8 * min(count, 2), 3.5 * rows), dpi=90, layout="constrained")
    axes = list(figure.subplots(rows, min(count, 2), squeeze=False).flat)
    yield axes
    for plot in axes:
        plot.grid(alpha=0.3)
        plot.legend(fontsize=8)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)

"""One sentence on the bottleneck, and the setting that would help."""

from __future__ import annotations

from collections.abc import Sequence

from ..sources.v4l2 import Mode
from .machine import is_too_busy
from .measure import DECODING, DRAWING, WAITING, Measurement

_DETECTION, _READING = "detection", "reading the file"
# Shares move by about this much from one run to the next.
_LEVEL_RATIO = 1.4
_LESS_DECODING = {
    "rtsp": "the camera's sub-stream would cost less",
    "webcam": "a smaller --size would cost less",
    "file": "only a smaller picture or a lighter codec would decode faster",
}


def advise(measured: Measurement, is_still: bool = False, modes: Sequence[Mode] = ()) -> str:
    """`modes` are a webcam's, with the one in use first."""
    shares = {name: stage.share for name, stage in measured.stages.items()}
    waiting, drawing = shares.pop(WAITING), shares.pop(DRAWING, 0.0)
    del shares[DECODING]
    detection, decoding = sum(shares.values()), min(measured.decoding_share, 1)
    keeps_up = measured.dropped <= 0.05 * measured.frames and max(decoding, detection + drawing) < 0.8
    if measured.kind != "file" and keeps_up:
        return (
            f"The camera itself sends {measured.source_fps:.3g} fps, "
            f"and {waiting:.0%} of the time is spent waiting for it; {_more_frames(measured, modes)}."
        )
    costs = {DECODING: decoding, _DETECTION: detection, DRAWING: drawing}
    costs |= {_READING: waiting} if measured.kind == "file" else {}
    first, second, *_ = sorted(costs, key=costs.__getitem__, reverse=True)
    if is_too_busy(measured.others_share):
        return (
            f"The machine is too busy to tell: other programs took {measured.others_share:.0%} of its CPU, "
            f"so run this again when it is quiet before you blame {first}."
        )
    remedies = {
        DECODING: _LESS_DECODING[measured.kind],
        _DETECTION: _less_detection(measured, is_still),
        DRAWING: _less_drawing(measured, drawing),
        _READING: "a faster disk would help",
    }
    if costs[first] < _LEVEL_RATIO * costs[second]:
        one, other = (name for name in costs if name in (first, second))  # in the same order on every run
        return (
            f"{one.capitalize()} and {other} are level, with {costs[one]:.0%} and {costs[other]:.0%} of the time; "
            f"{remedies[one]}, and {remedies[other]}."
        )
    return f"{first.capitalize()} dominates, with {costs[first]:.0%} of the time; {remedies[first]}."


def _more_frames(measured: Measurement, modes: Sequence[Mode]) -> str:
    if measured.kind != "webcam":
        return "for more, raise the rate in the camera's own settings"
    if not modes:
        return "more light may raise that, or another --size or --fps if the camera has such a mode"
    current = modes[0]
    if measured.source_fps < 0.8 * current.fps:
        return f"its mode has {current.fps:.3g} fps, so more light would help"
    faster = [mode for mode in modes if round(mode.fps) > round(current.fps)]
    if not faster:
        return "it has no faster mode"
    best = min(faster, key=lambda mode: (abs(mode.width * mode.height - current.width * current.height), -mode.fps))
    return f"for more, try --size {best.width}x{best.height} --fps {best.fps:.4g}"


def _less_drawing(measured: Measurement, share: float) -> str:
    gain = f" and reach about {measured.fps / (1 - share):,.0f} fps" if measured.kind == "file" else ""
    return f"--no-window would save the drawing{gain}"


def _less_detection(measured: Measurement, is_still: bool) -> str:
    if not (measured.tracking or is_still):
        return "without --no-track only what changed would be searched"
    if measured.small_face and 0.8 * measured.small_face > 1.2 * measured.min_face:
        return (
            f"the faces here measure {measured.small_face:.0f} px or more, "
            f"so --min-face {0.8 * measured.small_face:.0f} would be faster and still find them"
        )
    return f"--min-face {2 * measured.min_face:.0f} would be faster, if you can do without smaller faces"

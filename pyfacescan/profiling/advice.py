"""One sentence on the bottleneck, and the setting that would help."""

from __future__ import annotations

from .measure import DECODING, DRAWING, WAITING, Measurement

_LESS_DECODING = {
    "rtsp": "the camera's sub-stream would cost less",
    "webcam": "a smaller --size would cost less",
    "file": "only a smaller picture or a lighter codec would help",
}
_MORE_FRAMES = {
    "rtsp": "for more, raise the rate in the camera's own settings",
    "webcam": "for more, try a higher --fps, a smaller --size or more light",
}


def advise(measured: Measurement, is_still: bool = False) -> str:
    shares = {name: stage.share for name, stage in measured.stages.items()}
    waiting, drawing = shares.pop(WAITING), shares.pop(DRAWING, 0.0)
    del shares[DECODING]
    detection, decoding = sum(shares.values()), measured.decoding_share
    busiest = max(detection, decoding, drawing)
    keeps_up = measured.dropped <= 0.05 * measured.frames and max(decoding, detection + drawing) < 0.8
    if measured.kind != "file" and keeps_up:
        return (
            f"The camera itself sends {measured.source_fps:.0f} fps, "
            f"and {waiting:.0%} of the time is spent waiting for it; {_MORE_FRAMES[measured.kind]}."
        )
    if measured.kind == "file" and waiting > busiest:
        return f"Reading the file dominates, with {waiting:.0%} of the time; a faster disk would help."
    if busiest == decoding:
        return f"Decoding dominates, with {min(decoding, 1):.0%} of the time; {_LESS_DECODING[measured.kind]}."
    if busiest == drawing:
        fps = measured.fps / (1 - drawing)
        gain = f" and reach about {fps:,.0f} fps" if measured.kind == "file" else ""
        return f"Drawing dominates, with {drawing:.0%} of the time; --no-window would save that{gain}."
    return f"Detection dominates, with {detection:.0%} of the time; {_less_detection(measured, is_still)}."


def _less_detection(measured: Measurement, is_still: bool) -> str:
    if not (measured.tracking or is_still):
        return "without --no-track only what changed would be searched"
    if measured.small_face and 0.8 * measured.small_face > 1.2 * measured.min_face:
        return (
            f"the faces here measure {measured.small_face:.0f} px or more, "
            f"so --min-face {0.8 * measured.small_face:.0f} would be faster and still find them"
        )
    return f"--min-face {2 * measured.min_face:.0f} would be faster, if you can do without smaller faces"

"""What cameras do to a labelled picture."""

import math
from collections.abc import Callable

import av
import cv2
import numpy as np

from benchmarks.accuracy.scoring import Sample
from benchmarks.peers import Picture
from pyfacescan.evaluation import squares_of
from pyfacescan.evaluation.labels import Floats, Label

Random = np.random.Generator


def roll(label: Label, picture: Picture, rng: Random, degrees: float = 30) -> Sample:
    """Either way, on a canvas that holds all of it."""
    height, width = picture.shape[:2]
    side = round(math.hypot(width, height))
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), float(rng.choice([-degrees, degrees])), 1)
    turn[:, 2] += ((side - width) / 2, (side - height) / 2)

    def turned(boxes: Floats) -> Floats:
        centres = squares_of(boxes)[:, :2]
        return np.asarray(boxes + np.tile(centres @ turn[:, :2].T + turn[:, 2] - centres, 2))

    return Label.of_boxes(turned(label.faces), turned(label.ignore)), cv2.warpAffine(picture, turn, (side, side))


def any_roll(label: Label, picture: Picture, rng: Random) -> Sample:
    return roll(label, picture, rng, rng.uniform(0, 180))


def low_light(label: Label, picture: Picture, rng: Random) -> Sample:
    """A quarter of the brightness, with noise of 4 levels in each channel."""
    return label, _bytes(0.25 * picture + 4 * rng.standard_normal(picture.shape, np.float32))


def fog(label: Label, picture: Picture, rng: Random) -> Sample:
    """An eighth of the contrast."""
    return label, _bytes(picture / 8 + 140.5)


def grey(label: Label, picture: Picture, rng: Random) -> Sample:
    return label, cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def tint(label: Label, picture: Picture, rng: Random) -> Sample:
    """Light of a strong colour: one channel at 45% and another at 70%."""
    return label, _bytes(picture * rng.permutation([0.45, 0.7, 1]) + 0.5)


def infrared(label: Label, picture: Picture, rng: Random) -> Sample:
    """Grey with a purple cast."""
    return label, _bytes(grey(label, picture, rng)[1][..., None] * np.array([1.1, 0.75, 1]))


def swapped(label: Label, picture: Picture, rng: Random) -> Sample:
    return label, np.ascontiguousarray(picture[..., ::-1])


def noise(label: Label, picture: Picture, rng: Random) -> Sample:
    return label, _bytes(picture + 20 * rng.standard_normal((*picture.shape[:2], 1), np.float32))


def backlight(label: Label, picture: Picture, rng: Random) -> Sample:
    """Heads at a quarter of their contrast under a veil of glare, before a burnt-out background."""
    heads = np.zeros(picture.shape[:2], np.float32)
    for x, y, size in squares_of(label.faces):
        cv2.ellipse(heads, ((x, y), (1.3 * size, 1.7 * size), 0), (1,), cv2.FILLED)
    share = cv2.blur(heads, (7, 7))[..., None]
    return label, _bytes(share * (0.25 * picture + 25) + (1 - share) * (0.8 * picture + 150))


def motion_blur(label: Label, picture: Picture, rng: Random) -> Sample:
    """Sideways, over a fifth of the median face."""
    return label, cv2.blur(picture, (max(round(np.median(squares_of(label.faces)[:, 2]) / 5), 1), 1))


def heavy_h264(label: Label, picture: Picture, rng: Random) -> Sample:
    """One key frame at quantiser 45."""
    height, width = (side // 2 * 2 for side in picture.shape[:2])
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt, encoder.thread_count = width, height, "yuv420p", 1
    encoder.options = {"qp": "45", "preset": "veryfast", "x264-params": "ipratio=1"}
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture[:height, :width]), "bgr24")
    (packet,) = encoder.encode(frame) + encoder.encode(None)
    return label, (decoder.decode(packet) + decoder.decode(None))[0].to_ndarray(format="bgr24")


def cut_by_edge(label: Label, picture: Picture, rng: Random) -> Sample:
    """The frame's left, top, right or bottom edge takes 30% of the largest face."""
    edge, face = rng.integers(4), label.faces[_largest(label)]
    window = np.array([0, 0, *picture.shape[1::-1]])
    window[edge] = face[edge] + 0.3 * (face[edge - 2] - face[edge])
    return _cropped(label, picture, window)


def filling_the_frame(label: Label, picture: Picture, rng: Random) -> Sample:
    """The largest face, as tall as a frame of 480 px."""
    left, top, right, bottom = label.faces[_largest(label)]
    middle, reach = (left + right) / 2, (bottom - top) * 2 / 3
    label, picture = _cropped(label, picture, np.array([middle - reach, top, middle + reach, bottom]))
    zoom = 480 / len(picture)
    return Label.of_boxes(label.faces * zoom, label.ignore * zoom), cv2.resize(picture, None, fx=zoom, fy=zoom)


Degrade = Callable[[Label, Picture, Random], Sample]
COLOURS: dict[str, Degrade] = {
    "In colour": lambda label, picture, rng: (label, picture),
    "In grey": grey,
    "Strongly tinted": tint,
    "Infrared, with a purple cast": infrared,
    "Red and blue swapped": swapped,
}
DEGRADATIONS: dict[str, Degrade] = {
    "Unchanged": COLOURS["In colour"],
    "Rolled by 30°": roll,
    "Rolled by 45°": lambda label, picture, rng: roll(label, picture, rng, 45),
    "An eighth of the contrast": fog,
    "Low light with noise": low_light,
    "Noise of 20 grey levels": noise,
    "Backlight": backlight,
    "Motion blur": motion_blur,
    "H.264 at quantiser 45": heavy_h264,
    "30% cut off by the frame's edge": cut_by_edge,
    "Filling the frame": filling_the_frame,
}


def _bytes(levels: Picture) -> Picture:
    return np.asarray(levels.clip(0, 255), np.uint8)


def _largest(label: Label) -> int:
    return int(squares_of(label.faces)[:, 2].argmax())


def _cropped(label: Label, picture: Picture, window: Picture) -> Sample:
    """Only the largest face counts."""
    left, top, right, bottom = window.clip(0, picture.shape[1::-1] * 2).astype(int)
    boxes = np.vstack([label.faces, label.ignore]).clip((left, top) * 2, (right, bottom) * 2) - (left, top) * 2
    counted = _largest(label)
    return Label.of_boxes(boxes[counted], np.delete(boxes, counted, axis=0)), picture[top:bottom, left:right]

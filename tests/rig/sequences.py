"""Made-up video whose truth is known, for the tracker's tests and its benchmark. The faces are the demo clip's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from time import perf_counter

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from pyfacescan import Detector, Face, Faces, Profile, Tracker
from pyfacescan.apps.demo import CLIP
from pyfacescan.evaluation import FALSE_ALARM, match, squares_of
from pyfacescan.evaluation.labels import Label

Point = tuple[float, float]
Box = tuple[float, float, float, float]

_PORTRAITS = ((170.5, 191.0, 75.0), (475.0, 201.5, 84.0))
"""The centre and size of each face in the demo clip's first frame."""
_HEAD = 1.1  # face sizes from the centre to the edge of a head's picture
_CAMERA_REACH = 200
_MOSTLY_HIDDEN, _BARELY_HIDDEN = 0.95, 0.1


@dataclass(frozen=True)
class Actor:
    """A head that is at `centre` at time 0. Later actors pass in front of earlier ones."""

    centre: Point
    size: float = 60
    portrait: int = 0
    velocity: Point = (0, 0)
    appears: float = -math.inf
    leaves: float = math.inf
    covered: tuple[float, float] = (0, 0)
    """From when to when a board hides it."""


@dataclass(frozen=True)
class Scene:
    actors: Sequence[Actor] = ()
    size: tuple[int, int] = (640, 360)
    backdrop: int = 0
    noise: float = 0
    """Its standard deviation, in grey levels."""
    exposure: Callable[[float], float] = lambda time: 1
    camera: Callable[[float], Point] = lambda time: (0, 0)

    def place(self, actor: Actor, time: float) -> Point:
        x, y = np.add(actor.centre, np.multiply(actor.velocity, time)) - np.round(self.camera(time))
        return float(x), float(y)

    def picture(self, time: float) -> NDArray[np.uint8]:
        width, height = self.size
        left, top = (_CAMERA_REACH + round(shift) for shift in self.camera(time))
        canvas = _backdrop(self.size, self.backdrop).crop((left, top, left + width, top + height))
        for actor in self.actors:
            if actor.appears <= time < actor.leaves:
                head, outline = _head(actor.portrait, round(2 * _HEAD * actor.size))
                x, y = (round(each - head.width / 2) for each in self.place(actor, time))
                if actor.covered[0] <= time < actor.covered[1]:
                    canvas.paste(90, (x, y, x + head.width, y + head.height))
                else:
                    canvas.paste(head, (x, y), outline)
        levels = np.asarray(canvas, np.float32) * self.exposure(time)
        if self.noise:
            start = np.random.default_rng(round(abs(time) * 1e4)).integers(levels.size)
            levels += self.noise * _noise(2 * levels.size)[start : start + levels.size].reshape(levels.shape)
        return np.asarray(levels.clip(0, 255), np.uint8)

    def truth(self, time: float) -> tuple[dict[int, Box], list[Box]]:
        """The boxes of the actors in plain view, by their numbers, and the boxes of those partly in view."""
        plain, partly = {}, []
        heads_in_front: list[Box] = []
        for number, actor in reversed(list(enumerate(self.actors))):
            if actor.appears <= time < actor.leaves and not actor.covered[0] <= time < actor.covered[1]:
                box = _square(self.place(actor, time), actor.size)
                hidden = max(
                    [1 - _share_within(box, (0, 0, *self.size)), *(_share_within(box, h) for h in heads_in_front)]
                )
                heads_in_front.append(_square(self.place(actor, time), 2 * _HEAD * actor.size))
                if hidden < _BARELY_HIDDEN:
                    plain[number] = box
                elif hidden < _MOSTLY_HIDDEN:
                    partly.append(box)
        return plain, partly


def flicker(time: float) -> float:
    """Mains light, beating against the frame rate."""
    return 1 + 0.06 * math.sin(math.tau * 9.3 * time)


def exposure_steps(time: float) -> float:
    return (1, 0.7, 1.2)[int(time / 0.7) % 3]


def swaying_camera(time: float) -> Point:
    return 45 * math.sin(2.5 * time), 15 * math.sin(3.7 * time)


@dataclass(frozen=True)
class Step:
    """What a detector or a tracker made of one frame."""

    time: float
    faces: Faces
    truth: dict[int, Box]
    found: dict[int, Face]
    """By the actor's number."""
    strays: Faces
    seconds: float
    stages: dict[str, tuple[float, int | None]]


def frame_times(fps: float, seconds: float) -> list[float]:
    return [number / fps for number in range(round(fps * seconds))]


def play(scene: Scene, times: Iterable[float], finder: Detector | Tracker) -> list[Step]:
    steps, profile = [], Profile()
    for time in times:
        picture = scene.picture(time)
        began = perf_counter()
        if isinstance(finder, Tracker):
            faces = finder.update(picture, time, profile=profile)
        else:
            faces = finder.detect(picture, profile=profile)
        seconds = perf_counter() - began
        plain, partly = scene.truth(time)
        owners = match(Label.of_boxes(list(plain.values()), partly), faces.xyxy, faces.scores, 0).faces
        found = {list(plain)[owner]: face for owner, face in zip(owners, faces, strict=True) if owner >= 0}
        steps.append(Step(time, faces, plain, found, faces[owners == FALSE_ALARM], seconds, profile.stages))
    return steps


def latency(steps: list[Step], actor: int) -> float:
    """Seconds from the first frame that shows an actor to the first that has its box."""
    shown = min(step.time for step in steps if actor in step.truth)
    return min((step.time for step in steps if actor in step.found), default=math.inf) - shown


def afterlife(steps: list[Step], actor: int) -> float:
    """Seconds from the last frame that shows an actor to the last in which its id is on nothing."""
    ids = set(ids_of(steps, actor))
    shown = max(step.time for step in steps if actor in step.truth)
    return max([shown, *(step.time for step in steps if any(face.id in ids for face in step.strays))]) - shown


def ids_of(steps: list[Step], actor: int) -> list[int | None]:
    return [step.found[actor].id for step in steps if actor in step.found]


def id_switches(steps: list[Step], actor: int) -> int:
    return sum(before != after for before, after in pairwise(ids_of(steps, actor)))


def recall(steps: list[Step]) -> float:
    return sum(len(step.found) for step in steps) / sum(len(step.truth) for step in steps)


def jitter(steps: list[Step], actor: int, part: str = "xyxy") -> float:
    """The root mean square of the moves of a face's `part` from one frame to the next, in pixels."""
    values = np.array([getattr(step.found[actor], part) for step in steps if actor in step.found])
    return float(np.sqrt(np.mean(np.diff(values, axis=0) ** 2)))


def offset(steps: list[Step], actor: int) -> NDArray[np.float64]:
    """How far right of and below the face its box is, on average."""
    seen = [step for step in steps if actor in step.found]
    boxes, truths = np.array([(step.found[actor].xyxy, step.truth[actor]) for step in seen]).swapaxes(0, 1)
    return np.asarray((squares_of(boxes) - squares_of(truths))[:, :2].mean(axis=0))


def _square(centre: Point, side: float) -> Box:
    return centre[0] - side / 2, centre[1] - side / 2, centre[0] + side / 2, centre[1] + side / 2


def _share_within(box: Box, region: Box) -> float:
    across, down = (max(min(box[axis + 2], region[axis + 2]) - max(box[axis], region[axis]), 0) for axis in (0, 1))
    return across * down / (box[2] - box[0]) ** 2


@cache
def _demo_frame() -> Image.Image:
    with av.open(CLIP) as container:
        return Image.fromarray(next(container.decode(video=0)).to_ndarray(format="rgb24")).convert("L")


@cache
def _head(portrait: int, side: int) -> tuple[Image.Image, Image.Image]:
    """A head and its soft outline. Portraits 2 and 3 are the mirror images of 0 and 1."""
    x, y, size = _PORTRAITS[portrait % 2]
    head = _demo_frame().resize((side, side), box=_square((x, y), 2 * _HEAD * size))
    outline = Image.new("L", head.size)
    ImageDraw.Draw(outline).ellipse((0.14 * side, 0.04 * side, 0.86 * side, 0.96 * side), 255)
    if portrait % 4 >= 2:
        head = head.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return head, outline.filter(ImageFilter.GaussianBlur(side / 60))


@cache
def _backdrop(size: tuple[int, int], seed: int) -> Image.Image:
    """Overlapping panels with a grain, larger than the frame so that the camera can move."""
    rng = np.random.default_rng(seed)
    width, height = (side + 2 * _CAMERA_REACH for side in size)
    panels = Image.new("L", (width, height), 120)
    for _ in range(width * height // 2500):
        x, y, across, down = (int(each) for each in rng.integers((0, 0, 8, 8), (width, height, 160, 160)))
        panels.paste(int(rng.integers(40, 200)), (x, y, x + across, y + down))
    grain = Image.fromarray(rng.integers(0, 256, (height // 3, width // 3), np.uint8)).resize(panels.size)
    return Image.blend(panels, grain, 0.08).filter(ImageFilter.GaussianBlur(0.7))


@cache
def _noise(count: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(count, np.float32)

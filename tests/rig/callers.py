"""Visits whose truth is known, for the tests and the benchmark."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

from pyfacescan.media.frame import Frame
from pyfacescan.pipeline.finder import Finder
from pyfacescan.pipeline.visits import Visits

from .media import portrait
from .sequences import Actor, Scene, exposure_steps, flicker, frame_times

_SECONDS = 7


def events_of(frames, detector):
    finder, visits = Finder("made up", detector, track=True), Visits(detector.threshold)
    return [event for frame in frames for event in visits.update(finder(frame))] + visits.end()


def enlarged(frames, size):
    return (Frame(frame.picture.reformat(*size), frame.time) for frame in frames)


def counts_in_made_up_scene(seed, detector):
    """How many visits each of two people got, and how many nobody did. They walk, and are hidden for up to 2.5 s."""
    rng = np.random.default_rng(seed)
    actors = []
    for lane in range(2):
        appears, hidden_from = rng.uniform(0, 1), rng.uniform(2, 3)
        actors.append(
            Actor(
                (160 + 320 * lane, rng.uniform(150, 210)),
                size=rng.uniform(36, 90),
                portrait=rng.integers(4),
                velocity=(rng.uniform(-10, 10), rng.uniform(-6, 6)),
                appears=appears,
                leaves=rng.uniform(6, _SECONDS),
                covered=(hidden_from, hidden_from + rng.choice([0, 0.3, 1, 2, 2.5])),
            )
        )
    exposure = (lambda _: 1, flicker, exposure_steps)[seed % 3]
    scene = Scene(actors, backdrop=seed, noise=rng.uniform(0, 5), exposure=exposure)
    frames = (Frame(scene.picture(time), time) for time in frame_times(rng.choice([5, 10, 15, 25]), _SECONDS))
    counts = [0, 0, 0]
    for event in events_of(frames, detector):
        if event.kind == "end":
            centre = np.reshape(event.best.box, (2, 2)).mean(axis=0)
            near = [np.hypot(*(centre - scene.place(actor, event.best.time))) < actor.size / 2 for actor in actors]
            counts[[*near, True].index(True)] += 1
    return counts[:2], counts[2]


def write_visits(path, spans, seconds, fps=10, gop=5, picture_at=lambda _: portrait()):
    """A clip in which the portrait's face is there in these spans of time, on a backdrop that stays."""
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", fps, {"preset": "ultrafast", "sc_threshold": "0", "g": str(gop)})
        video.codec_context.width, video.codec_context.height = 640, 240
        backdrop = Image.fromarray(Scene(size=(640, 240)).picture(0)).convert("RGB")
        for number, time in enumerate(frame_times(fps, seconds)):
            picture = backdrop.copy()
            if any(start <= time < end for start, end in spans):
                picture.paste(picture_at(time).crop((60, 30, 170, 160)), (60, 30))
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = number, Fraction(1, fps)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return path

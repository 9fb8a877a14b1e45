"""The bundled `sgi-svm` and `mct-bbx`, as a user meets them."""

import av
import numpy as np
import pytest
from PIL import Image
from rig.media import FACE, iou, portrait

from pyfacescan import Detector, Tracker
from pyfacescan.model import Model

both = pytest.mark.parametrize("name", ["sgi-svm", "mct-bbx"])
FACE_SIZE = np.sqrt((FACE[2] - FACE[0]) * (FACE[3] - FACE[1]))


def grey(zoom=1):
    return np.asarray(portrait().convert("L").resize((round(320 * zoom), round(240 * zoom)), Image.Resampling.LANCZOS))


@both
@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_the_face_is_found_and_nothing_else(name, zoom):
    faces = Detector(name).detect(grey(zoom))
    assert len(faces) == 1
    assert iou(faces.xyxy[0], np.multiply(FACE, zoom)) > 0.6
    assert faces.scores[0] < 1


@both
def test_a_face_of_16_px_is_the_best_candidate(name):
    zoom = 16 / FACE_SIZE
    faces = Detector(name, min_face=16, threshold=0.0).detect(grey(zoom))
    assert iou(faces.xyxy[0], np.multiply(FACE, zoom)) > 0.5


@both
def test_sizes_are_honoured(name):
    for smallest, largest, count in [(55, 95, 1), (120, None, 0), (16, 45, 0)]:
        boxes = Detector(name, smallest, largest).detect(grey()).xyxy
        assert sum(iou(box, FACE) > 0.5 for box in boxes) == count


@both
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_image_has_no_candidate(name, level):
    assert not len(Detector(name, threshold=0.0).detect(np.full((200, 300), level, np.uint8)))


@both
def test_range_and_pixel_aspect_are_honoured(name):
    squeezed = av.VideoFrame.from_image(portrait().resize((240, 240))).reformat(format="yuv420p")
    detector = Detector(name)
    assert iou(detector.detect(squeezed, pixel_aspect=4 / 3).xyxy[0], detector.detect(grey()).xyxy[0]) > 0.85


@both
def test_the_tracker_follows_a_moving_face(name):
    tracker, ids = Tracker(Detector(name)), []
    for shift in range(0, 90, 3):
        faces = tracker.update(np.roll(grey(), shift, axis=1))
        assert all(iou(box - [shift, 0, shift, 0], FACE) > 0.5 for box in faces.xyxy)
        ids += faces.ids.tolist()
    assert len(ids) >= 27 and len(set(ids)) == 1


def test_the_offset_tree_finds_a_face_that_falls_between_grid_points():
    def found(use_offsets):
        detector = Detector(Model.load("mct-bbx").with_settings(grid_spacing=6, use_offsets=use_offsets))
        return np.mean([len(detector.detect(grey(0.5)[y:, x:])) > 0 for y, x in np.ndindex(12, 12)])

    assert found(1) > found(0) + 0.1


def test_the_early_exit_changes_no_score():
    early, full = (Detector(Model.load("sgi-svm").with_settings(early_exit=on)).detect(grey()) for on in (1, 0))
    assert len(early) and np.array_equal(early.scores, full.scores)

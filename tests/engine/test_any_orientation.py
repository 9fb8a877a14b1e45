from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rig.scenes import best_ious, crowd, portrait, resized

from pyfacescan import Detector, Tracker, _core
from pyfacescan.luma import pixels_of
from pyfacescan.model import Model, bundled_models

MODELS = [*bundled_models(), Path(__file__).with_name("format_1") / "trees-and-networks.npz"]
DETECTOR = Detector(any_orientation=True)


def turned_points(points, shape, turns):
    """Where points go when np.rot90 turns their picture."""
    height, width = shape[:2]
    for _ in range(turns):
        points, height, width = np.stack([points[..., 1], width - points[..., 0]], -1), width, height
    return points


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("turns", range(4))
def test_a_turned_face_has_one_box_and_its_landmarks_in_the_pictures_coordinates(model, turns):
    picture = portrait()[:200]
    upright = Detector(model).detect(picture)[0]
    faces = Detector(model, any_orientation=True).detect(np.rot90(picture, turns))
    box = np.sort(turned_points(upright.xyxy.reshape(2, 2), picture.shape, turns), axis=0).ravel()
    assert best_ious(box, faces.xyxy[:1]) > 0.8 and (best_ious(faces.xyxy[1:], box) < 0.3).all()
    if upright.landmarks is not None:
        assert faces.landmarks[0] == pytest.approx(turned_points(upright.landmarks, picture.shape, turns), abs=3)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turned_kernels_equal_a_turned_picture(turns):
    """Cells of 6 px tile this picture, and each sample of colour lies within one of its blocks of 4."""
    picture = portrait()[:192:4, 19:211:4].repeat(4, 0).repeat(4, 1)
    scan = DETECTOR.model.stages[0].with_settings(
        face_cells=12, first_scale=1, scale_step=2, gate_cutoff=-99, cutoff=-99
    )
    settings = _core.Settings(72, 100, any_orientation=True)
    upright, turned = (
        Model((scan,)).engine.candidates(pixels_of(np.rot90(picture, each)), settings) for each in (0, turns)
    )
    assert len(upright) > 3 and np.array_equal(upright[:3, 4], turned[:3, 4])
    assert turned[:3, :2] == pytest.approx(turned_points(upright[:3, :2], picture.shape, turns), abs=0.01)


def test_faces_of_every_turn_share_a_picture():
    picture = np.hstack([np.rot90(portrait(), turns) for turns in range(4)])
    faces = DETECTOR.detect(picture)
    assert sorted(faces.xyxy[:, 0] // 230) == [0, 1, 2, 3] and (np.diff(faces.scores) <= 0).all()
    assert (DETECTOR.verify(picture, faces.xyxy + 4).scores > 0.9).all()
    assert len(DETECTOR.detect(crowd())) == 15


@pytest.mark.parametrize("model", MODELS)
def test_a_turned_face_may_have_pixels_that_are_not_square(model):
    picture, detector = np.rot90(portrait()[:200]), Detector(model, any_orientation=True)
    narrow = detector.detect(resized(picture, 0.5, 1), pixel_aspect=2)
    assert best_ious(detector.detect(picture).xyxy[:1], narrow.xyxy) > 0.7


@pytest.mark.parametrize("model", MODELS)
def test_the_tracker_finds_a_turned_face_that_appears_late(model):
    tracker, picture = Tracker(Detector(model, any_orientation=True)), np.full((360, 640), 90, np.uint8)
    picture[:, :200] = 200
    tracker.update(picture, 0)
    picture[210:325, 480:595] = np.rot90(resized(portrait(), 0.5))[..., 1]
    steps = [tracker.step(picture, number / 20) for number in range(1, 9)]
    assert not any(step.cut for step in steps) and best_ious([506, 251, 547, 284], steps[-1].faces.xyxy) > 0.5


def test_the_tracker_follows_a_face_all_the_way_round():
    tracker, image = Tracker(DETECTOR), Image.fromarray(portrait())
    backdrop = np.kron(np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8), np.ones((70, 70, 1), np.uint8))
    ids = []
    for degrees in range(0, 400, 3):
        backdrop[100:330, 200:430] = image.rotate(degrees, Image.Resampling.BILINEAR, center=(115, 100))
        faces = tracker.update(backdrop)
        ids += faces.ids.tolist()
        for eyes_to_mouth in faces.landmarks[:, 3:].mean(axis=1) - faces.landmarks[:, :2].mean(axis=1):
            assert np.cos(np.arctan2(*eyes_to_mouth) - np.radians(degrees)) > 0.8
    assert set(ids) == {1} and len(ids) > 125


def test_faces_of_ten_pixels_are_found():
    box = Detector().detect(portrait()).xyxy[0]
    small = np.pad(resized(portrait(), 32 / 230), ((20, 20), (20, 20), (0, 0)), "edge")
    assert best_ious(box * 32 / 230 + 20, Detector(min_face=8, threshold=0.2).detect(small).xyxy) > 0.5

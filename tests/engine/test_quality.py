import numpy as np
import pytest
from PIL import Image, ImageFilter
from rig.scenes import FACE, portrait, resized

from pyfacescan import Detector, Tracker

DETECTOR = Detector()
SPOILT = {
    "small": lambda image: resized(image, 0.35),
    "out of focus": lambda image: np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(2.5))),
    "moving across": lambda image: np.uint8(np.mean([np.roll(image, shift, 1) for shift in range(-4, 5)], axis=0)),
    "moving down": lambda image: np.uint8(np.mean([np.roll(image, shift, 0) for shift in range(-4, 5)], axis=0)),
    "dark": lambda image: image // 8,
    "burnt out": lambda image: np.uint8(np.minimum(image * 2.0, 255)),
    "cut off": lambda image: image[:, :136],
}


@pytest.mark.parametrize("fault", SPOILT)
def test_a_worse_picture_has_a_lower_quality(fault):
    spoilt = SPOILT[fault](portrait())
    (good,), (bad,) = (DETECTOR.verify(image, [FACE * len(image) / 230]).quality for image in (portrait(), spoilt))
    assert 0 < bad < 0.85 * good < 0.85


def test_a_mirror_image_is_as_good():
    plain, mirrored = (DETECTOR.detect(image)[0].quality for image in (portrait(), portrait()[:, ::-1]))
    assert mirrored == pytest.approx(plain, rel=0.15)


@pytest.mark.parametrize("model", ["default", "mct-bbx"])
def test_the_tracker_gives_the_same_quality(model):
    detector = Detector(model)
    faces = detector.detect(portrait())
    assert faces.quality.shape == faces.scores.shape and faces[:1].quality == faces[0].quality > 0.2
    assert np.array_equal(Tracker(detector).update(portrait()).quality, faces.quality)

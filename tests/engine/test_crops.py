import cmath

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st
from rig.media import portrait

from pyfacescan import Detector, Faces
from pyfacescan.crops import TEMPLATE


def faces_of(box, landmarks=None):
    return Faces(np.float32([box]), np.float32([1]), None if landmarks is None else np.float32([landmarks]))


def test_xywh():
    assert faces_of([10, 20, 40, 70]).xywh.tolist() == [[10, 20, 30, 50]]
    assert Faces.empty().xywh.shape == (0, 4)


@limits(max_examples=25)
@given(st.floats(-3.1, 3.1), st.floats(0.7, 4), st.sampled_from([112, 160]))
def test_landmarks_land_on_the_template(angle, scale, size):
    points = (TEMPLATE @ (1, 1j) - (56 + 72j)) * cmath.rect(scale, angle) + (200.3 + 190.6j)
    rows, columns = np.mgrid[:400, :400] + 0.5
    dots = sum(np.exp(-((abs(columns + 1j * rows - point) / (2 * scale)) ** 2)) for point in points)
    faces = faces_of([0, 0, 1, 1], np.c_[points.real, points.imag])
    (crop,) = faces.crops((255 * dots).astype(np.uint8), size, align=True)
    rows, columns = np.mgrid[:size, :size] + 0.5
    places = columns + 1j * rows
    for expected in (TEMPLATE + 0.5) @ (1, 1j) * size / 112:
        weights = crop * (abs(places - expected) < size / 14)
        assert abs((weights * places).sum() / weights.sum() - expected) < 0.2


def test_a_plain_crop_is_the_square_around_the_box_and_black_outside():
    image = np.random.default_rng(0).integers(1, 256, (60, 80, 3), np.uint8)
    assert np.array_equal(faces_of([14, 10, 26, 30]).crops(image, 20)[0], image[10:30, 10:30])
    (edge,) = faces_of([0, 10, 10, 30]).crops(image, 20)
    assert not edge[:, :5].any() and np.array_equal(edge[:, 5:], image[10:30, :15])
    assert not faces_of([500, 500, 520, 520]).crops(image).any()


def test_a_large_face_is_averaged_down():
    stripes = np.tile(np.uint8([0, 255]), (1000, 500))
    assert np.ptp(faces_of([50, 50, 930, 930]).crops(stripes)) < 8


def test_every_kind_of_image_gives_bgr():
    bgr = np.asarray(portrait())[..., ::-1]
    faces = Detector().detect(bgr)
    expected = faces.crops(bgr, align=True)
    assert expected.shape == (1, 112, 112, 3)
    for image in (portrait(), av.VideoFrame.from_image(portrait()), np.dstack([bgr, bgr[..., 0]])):
        assert np.array_equal(faces.crops(image, align=True), expected)


def test_mistakes():
    image = np.zeros((9, 9, 3), np.uint8)
    assert Faces.empty().crops(image, align=True).shape == (0, 112, 112, 3)
    with pytest.raises(ValueError, match="no landmarks"):
        faces_of([0, 0, 5, 5]).crops(image, align=True)
    with pytest.raises(ValueError, match="size is 0"):
        faces_of([0, 0, 5, 5]).crops(image, 0)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rig import scenes
from rig.hidden import is_blacked_out

import pyfacescan
from pyfacescan.masking.painting import CELLS, STYLES, Cover, Plane, paint

SIZE = 120, 90
ovals = st.tuples(st.floats(-30, 150), st.floats(-30, 120), st.floats(1, 200), st.floats(1, 200), st.floats(-360, 360))


def noise(*shape):
    return np.random.default_rng(0).integers(1, 256, shape, np.uint8)


def reach(oval, grown_by=0):
    """For each pixel, under 1 if its centre is in the oval."""
    x, y, width, height, tilt = oval
    points = (np.arange(SIZE[0]) + 0.5 - x + 1j * (np.arange(SIZE[1])[:, None] + 0.5 - y)) * np.exp(
        -1j * np.radians(tilt)
    )
    return np.hypot(points.real / (width / 2 + grown_by), points.imag / (height / 2 + grown_by))


@given(ovals, st.sampled_from([1, 2]))
def test_a_solid_mask_is_its_oval_in_planes_of_any_resolution(oval, step):
    plane = noise(SIZE[1] // step, SIZE[0] // step)
    paint([Plane(plane)], SIZE, Cover(np.array([oval])), "solid")
    painted = (plane == 0).repeat(step, 0).repeat(step, 1)
    assert painted[reach(oval) < 0.97].all() or min(oval[2:4]) < 4 * step
    assert step > 1 or not painted[reach(oval, 1) > 1].any()


@given(ovals, st.sampled_from(["mosaic", "blur"]))
def test_no_style_keeps_more_than_its_cells(oval, style):
    plane = noise(*SIZE[::-1]).astype(np.uint16) * 4
    painted = plane.copy()
    paint([Plane(painted)], SIZE, Cover(np.array([oval])), style)
    inside = reach(oval) < 0.97
    assert np.array_equal(painted[reach(oval, 1) > 1], plane[reach(oval, 1) > 1])
    if style == "mosaic":
        assert len(np.unique(painted[inside])) <= CELLS**2
    elif inside.sum() > 2000 and min(oval[2:4]) > 40:
        assert painted[inside].std() < plane[inside].std() / 4


@pytest.mark.parametrize("style", ["mosaic", "blur"])
@pytest.mark.parametrize("side", [24, 240, 1200])
def test_a_large_region_is_as_coarse_as_a_small_one(style, side):
    plane = noise(CELLS * 2, CELLS * 2).repeat(side // 12, 0).repeat(side // 12, 1)
    paint([Plane(plane)], (side, side), Cover(boxes=[(0, 0, side, side)]), style)
    strengths = np.linalg.svd(plane.astype(float), compute_uv=False)
    assert strengths[CELLS] < 0.002 * strengths[0]  # what is left there is rounding


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_an_array_comes_back_as_a_copy_with_no_face(style, channels):
    colour = scenes.portrait()
    image = {1: colour[..., 1], 3: colour, 4: np.dstack([colour, np.full((230, 230), 255, np.uint8)])}[channels].copy()
    image.flags.writeable = False
    hidden = pyfacescan.blur(image, style)
    assert hidden.shape == image.shape and np.array_equal(hidden[-20:], image[-20:])
    left, top, right, bottom = scenes.FACE
    assert np.mean(hidden[top:bottom, left:right] != image[top:bottom, left:right]) > 0.6
    assert channels != 4 or hidden[..., 3].min() == 255


def test_the_mask_covers_the_whole_face_and_the_hair():
    hidden = pyfacescan.blur(scenes.portrait(), "solid")
    left, top, right, bottom = scenes.FACE
    assert not hidden[top:bottom, left + 4 : right - 4].any() and not hidden[top - 20, left + 20 : right - 20].any()


@pytest.mark.parametrize("degrees", [30, 90, 180, -90, -60])
def test_the_mask_follows_the_heads_tilt(degrees):
    canvas = Image.new("RGB", (400, 400), "grey")
    canvas.paste(Image.fromarray(scenes.portrait()), (85, 107))
    hidden = pyfacescan.blur(np.asarray(canvas.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="grey")), "solid")
    masked = np.asarray(Image.fromarray(hidden).rotate(-degrees)).max(axis=2) == 0
    assert masked[170:230, 175:225].all()
    assert masked[100:300, 200].sum() > 1.1 * masked[192, 100:300].sum()


def test_every_face_of_a_crowd_is_hidden():
    hidden = pyfacescan.blur(scenes.crowd(), "solid")
    for row, zoom in enumerate((1, 0.7, 0.45)):
        for column in range(5):
            assert is_blacked_out(hidden, scenes.FACE * zoom + np.tile([230 * column, 230 * row], 2))


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match="mosaic, blur, solid"):
        pyfacescan.blur(scenes.portrait(), "pixelate")
    with pytest.raises(TypeError, match="blur_file"):
        pyfacescan.blur("photo.jpg")

"""The MCT and SGI features, on each target, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rig import paper_references as reference

from pyfacescan import _core, features
from pyfacescan.luma import Pixels, pixels_of

pytestmark = pytest.mark.usefixtures("target")
seeded = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


@st.composite
def images(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1 << 30)))
    levels = draw(st.sampled_from([2, 4, 256]))  # few levels make ties
    image = rng.integers(0, levels, (rng.integers(6, 70), rng.integers(6, 150)), np.uint8) * (255 // (levels - 1))
    return draw(st.sampled_from([image, image[1:, 3:], image[::-1], image[::2, ::-1], image.T]))


@seeded
@given(images())
def test_mct(image):
    assert np.array_equal(features.mct(image), reference.mct(image))


def test_mct_bits_run_from_the_top_left():
    assert features.mct(np.uint8([[9, 0, 0], [0, 0, 0], [0, 9, 0]])).tolist() == [[0b100_000_010]]


@seeded
@given(images(), st.floats(1, 20), st.booleans())
def test_gradient_sums(image, cell, overlapping):
    sums, _ = reference.gradient_sums(image, cell, overlapping)
    assert np.array_equal(_core.sgi(pixels_of(image), cell, overlapping, True), sums.astype(np.float32))


@seeded
@given(images(), st.floats(1, 20), st.booleans())
def test_sgi(image, cell, overlapping):
    found = features.sgi(image, cell, overlapping)
    np.testing.assert_allclose(found, reference.sgi(image, cell, overlapping), rtol=1e-4, atol=1e-4)
    own = _core.simd_target()
    _core.use_simd_target(_core.simd_targets()[-1])
    plainest = features.sgi(image, cell, overlapping)
    _core.use_simd_target(own)
    assert found.tobytes() == plainest.tobytes()


def test_an_even_slope_has_no_deviation_or_correlation():
    slope = np.add.outer(2 * np.arange(24), 7 * np.arange(24)).astype(np.uint8)
    assert (features.sgi(slope)[1:-1, 1:-1] == [14, 0, 4, 0, 0]).all()


def test_sgi_is_in_full_range_levels_and_display_pixels():
    image = np.random.default_rng(0).integers(16, 236, (24, 24), np.uint8)
    gains = np.array([0.5, 0.5, 1, 1, 219 / 255]) * 255 / 219
    found = _core.sgi(Pixels(image, True, 2.0, 1.0), 4, False, False)
    np.testing.assert_allclose(found, features.sgi(image) * gains, rtol=1e-5)


def test_a_checkerboard_is_summed_exactly_in_the_largest_cell_of_an_8k_frame():
    side = 4320
    board = np.tile(np.kron(np.uint8([[0, 255], [255, 0]]), np.ones((2, 2), np.uint8)), (side // 4, 7680 // 4))
    # Every gradient is ±255, but for those of the frame's own first column, first row and last row, which are 0.
    squares = [255**2 * side * (side - 1), 255**2 * side * (side - 2)]
    assert min(squares) > 200 << 32
    assert _core.sgi(pixels_of(board), side, False, True).tolist() == [
        [[0, np.float32(squares[0]), 0, np.float32(squares[1]), 0]]
    ]
    np.testing.assert_allclose(features.sgi(board, side)[0, 0], [0, 255, 0, 255, 0], atol=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (40, 2)])
def test_an_image_too_small_for_a_feature_gives_an_empty_array(shape):
    image = np.zeros(shape, np.uint8)
    assert features.mct(image).size == features.sgi(image).size == features.sgi(image, overlapping=True).size == 0


@pytest.mark.parametrize("cell", [0, 0.5, -4, np.nan, np.inf])
def test_a_wrong_cell_is_refused(cell):
    with pytest.raises(ValueError, match="a cell is"):
        features.sgi(np.zeros((24, 24), np.uint8), cell)

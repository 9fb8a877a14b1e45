"""The two papers' scans, with random weights, on each target against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from rig import paper_references as reference

from pyfacescan import _core
from pyfacescan.luma import Pixels, pixels_of
from pyfacescan.model import Model, Stage

GEOMETRY = {
    "first_scale": 1,
    "scale_step": 1.25,
    "window_per_face": 1,
    "face_aspect": 1,
    "score_scale": 1,
    "score_offset": 0,
}


def sgi_stage(rng, **settings):
    arrays = {
        "band_sizes": np.float32([28]),
        "ends": np.int32([3, 64]),
        "cells": np.uint8([60, 7, 36, *range(61)]),
        "weights": rng.normal(0, 1, (2, 64, 5)).astype(np.float32) * np.float32([1, 0.1, 1, 0.1, 1]),
        "biases": rng.normal(0, 1, (2, 2)).astype(np.float32),
    }
    return Stage("sgi", "scan", GEOMETRY | {"early_exit": 1, "cutoff": -5, "contrast_floor": 3} | settings, arrays)


def mct_stage(rng, patch=14, **settings):
    arrays = {
        "ends": np.int32([4, 12]),
        "cutoffs": np.int32([-60, -100]),
        "places": rng.integers(0, 17, (12, 2), np.uint8),
        "votes": rng.integers(-128, 128, (12, 512), np.int8),
        "tests": rng.integers(0, patch, (31, 2, 2), np.uint8),
        "offsets": rng.integers(0, 20 - patch, (32, 2), np.uint8),
    }
    own = {"grid_spacing": 3, "use_offsets": 1, "patch": patch, "depth": 5, "against_mean": 0}
    return Stage("mct", "scan", GEOMETRY | own | settings, arrays)


def scan(stage, image, smallest, largest=np.inf, threads=1):
    pixels = image if isinstance(image, Pixels) else pixels_of(image)
    return Model((stage,)).engine.candidates(pixels, _core.Settings(smallest, largest, threads=threads))


def noise(rng, shape=(61, 147)):
    return rng.integers(0, 256, (shape[0], shape[1] + 3), np.uint8)[::-1, 3:]


@pytest.mark.parametrize(("size", "band"), [(16, 0), (24, 0), (33.75, 1)])
@pytest.mark.parametrize(("early_exit", "floor"), [(0, 0), (0, 3), (1, 3)])
def test_sgi_scan(target, size, band, early_exit, floor):
    rng = np.random.default_rng(1)
    stage, image, cell = sgi_stage(rng, early_exit=early_exit, contrast_floor=floor), noise(rng), size / 6
    windows = reference.sgi_windows(image, cell)
    if floor:
        windows[..., :4] /= np.linalg.norm(windows[..., :4], axis=3, keepdims=True) + floor
    terms = (windows[:, :, stage.arrays["cells"]] * stage.arrays["weights"][band]).sum(axis=3)
    gate, margins = np.moveaxis(np.add.reduceat(terms, [0, 3], axis=2) + stage.arrays["biases"][band], 2, 0)
    stage = stage.with_settings(cutoff=float(np.quantile(margins, 0.3) + 1e-3))
    rows, columns = np.nonzero((margins >= stage.settings["cutoff"]) & ((gate >= 0) | (not early_exit)))
    assert 0 < len(rows) < margins.size
    expected = np.column_stack([(columns + 3) * cell, (rows + 3) * cell, np.full((len(rows), 2), size)])
    found = scan(stage, image, size, size)
    np.testing.assert_allclose(found[:, :4], expected, rtol=1e-6)
    np.testing.assert_allclose(found[:, 4], margins[rows, columns], rtol=1e-4, atol=2e-3)
    np.testing.assert_allclose(
        _core.sgi_windows(pixels_of(image), expected[:, :3] + 1e-6, floor),
        windows[rows, columns],
        rtol=1e-3,
        atol=1e-3,
    )


@pytest.mark.parametrize(
    ("size", "patch", "settings"),
    [
        (19, 14, {"use_offsets": 0, "grid_spacing": 5}),
        (28.5, 14, {"use_offsets": 0, "grid_spacing": 2}),
        (28.5, 10, {}),
        (23.75, 17, {"against_mean": 1}),
        (19, 14, {"against_mean": 1, "grid_spacing": 7}),
    ],
)
def test_mct_scan(target, size, patch, settings):
    rng = np.random.default_rng(2)
    stage, image, cell, border = mct_stage(rng, patch, **settings), noise(rng, (47, 83)), size / 19, 40
    means = _core.cell_planes(pixels_of(image), cell, border)[0]
    last_row, last_column = (int((pixels + 0.49) / cell) + 4 - 19 for pixels in image.shape)
    spacing, expected, windows = stage.settings["grid_spacing"], [], []
    for point in np.ndindex(last_row + 20, last_column + 20):
        if ((corner := np.array(point) - 4) % spacing).any():
            continue
        if stage.settings["use_offsets"]:
            corner -= reference.patch_offset(stage, means[corner[0] + border :, corner[1] + border :][:patch, :patch])
        row, column = corner
        if -4 <= row <= last_row and -4 <= column <= last_column:
            window = means[row + border :, column + border :][:19, :19]
            if (votes := reference.cascade_votes(stage, window)) is not None:
                expected.append([(column + 9.5) * cell, (row + 9.5) * cell, size, size, votes])
                windows.append(window)
    found = scan(stage, image, size, size)
    assert len(expected) > 10
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    seen_in_training = _core.mct_windows(pixels_of(image), found[:, :3], 0)
    assert np.array_equal(seen_in_training, windows)
    assert np.array_equal(_core.mct_of_windows(seen_in_training), [reference.mct(window) for window in windows])


@pytest.mark.parametrize("make", [sgi_stage, mct_stage])
def test_targets_and_threads_give_the_same_bits(target, make):
    rng = np.random.default_rng(3)
    stage, image = make(rng), Pixels(noise(rng, (601, 703)), True, 1.3, 1.0)
    found = scan(stage, image, 18, threads=3)
    _core.use_simd_target(_core.simd_targets()[-1])
    assert len(found) > 1000
    assert found.tobytes() == scan(stage, image, 18).tobytes()


@pytest.mark.parametrize("make", [sgi_stage, mct_stage])
def test_any_shape_of_image_gives_windows_on_it(target, make):
    rng, counts = np.random.default_rng(4), []
    stage = make(rng)
    for shape in [(1, 1), (1, 300), (300, 1), (11, 11), (16, 16), (17, 200), (200, 17), (19, 33), (45, 45)]:
        for scale_x in (1.0, 4.0):
            found = scan(stage, Pixels(noise(rng, shape).copy(), False, scale_x, 1.0), 16)
            assert ((found[:, :2] > 0) & (found[:, :2] < [shape[1] * scale_x, shape[0]])).all()
            counts.append(len(found))
    assert not any(counts[:6]) and any(counts)


@pytest.mark.parametrize(
    ("make", "key", "value"),
    [
        (sgi_stage, "cells", np.full(64, 61, np.uint8)),
        (sgi_stage, "ends", np.int32([64, 64])),
        (sgi_stage, "ends", np.int32([])),
        (sgi_stage, "weights", np.full((2, 64, 5), np.nan, np.float32)),
        (sgi_stage, "band_sizes", np.float32([28, 40])),
        (sgi_stage, "biases", np.zeros((2, 1), np.float32)),
        (sgi_stage, "scale_step", 1),
        (mct_stage, "places", np.full((12, 2), 17, np.uint8)),
        (mct_stage, "ends", np.int32([5, 12])),
        (mct_stage, "votes", np.zeros((12, 256), np.int8)),
        (mct_stage, "tests", np.full((31, 2, 2), 14, np.uint8)),
        (mct_stage, "offsets", np.full((32, 2), 6, np.uint8)),
        (mct_stage, "depth", 31),
        (mct_stage, "grid_spacing", 0),
        (mct_stage, "grid_spacing", 2.5),
    ],
)
def test_a_damaged_stage_is_refused(make, key, value):
    stage = make(np.random.default_rng(5))
    part = "arrays" if key in stage.arrays else "settings"
    with pytest.raises(ValueError, match=f"'{key}'"):
        _core.Model([replace(stage, **{part: getattr(stage, part) | {key: value}})])

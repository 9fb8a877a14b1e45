"""Each kernel, on each target, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from pyfacescan import _core, features
from pyfacescan.luma import Pixels, pixels_of
from pyfacescan.model import Stage

pytestmark = pytest.mark.usefixtures("target")
seeded = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])

LAYOUTS = {
    "plain": lambda a: a,
    "cropped": lambda a: a[1:, 3:],
    "upside down": lambda a: a[::-1],
    "mirrored": lambda a: a[:, ::-1],
    "every second": lambda a: a[::2, 1::2],
    "every third": lambda a: a[:, ::3],
    "turned": np.rot90,
    "turned back": lambda a: np.rot90(a, 3),
    "columns first": np.asfortranarray,
    "channels reversed": lambda a: a[..., ::-1],
    "three of four": lambda a: a[..., -3:] if a.ndim == 3 else a,
}
generators = st.integers(0, 1 << 30).map(np.random.default_rng)


def noise(rng, channels=()):
    return rng.integers(0, 256, (rng.integers(2, 100), rng.integers(4, 200), *channels), np.uint8)


def edges(pixels, cell):
    return np.unique(np.minimum((np.arange(max(int(pixels / cell + 0.5), 1) + 1) * cell + 0.5).astype(int), pixels))


def summed(values, ys, xs):
    inside = values[: ys[-1], : xs[-1]]
    return np.add.reduceat(np.add.reduceat(inside, ys[:-1], 0, np.int64), xs[:-1], 1)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@seeded
@given(generators)
def test_luma_and_integral(channels, rng):
    for layout in LAYOUTS.values():
        image = layout(noise(rng, channels))
        luma = (image[..., :3].astype(int) @ [15, 75, 38] + 64) >> 7 if channels else image.astype(int)
        assert np.array_equal(features.integral(image), np.pad(luma.cumsum(0).cumsum(1), (1, 0)))


@seeded
@given(generators, st.floats(1, 40), st.integers(1, 3))
def test_cell_sums(rng, cell, threads):
    image = noise(rng)[:, 1:]
    expected = summed(image, edges(image.shape[0], cell), edges(image.shape[1], cell))
    assert np.array_equal(_core.cell_sums(pixels_of(image), cell, threads), expected)


def test_sums_of_a_white_8k_frame_do_not_wrap():
    white = np.full((4320, 7680), 255, np.uint8)
    assert features.integral(white)[-1, -1] == 255 * white.size > 1 << 32
    for cell in (7.3, 720, 2900, 4320, 7680):
        areas = np.outer(np.diff(edges(4320, cell)), np.diff(edges(7680, cell)))
        assert np.array_equal(_core.cell_sums(pixels_of(white), cell, 2), np.float32(255 * areas))


@seeded
@given(generators, st.floats(1, 12), st.integers(0, 5), st.booleans())
def test_cell_planes(rng, cell, border, limited):
    image = noise(rng)[::-1, 1:]
    ys, xs = edges(image.shape[0], cell), edges(image.shape[1], cell)
    means = summed(image, ys, xs) / np.outer(np.diff(ys), np.diff(xs))
    means = np.clip((means - 16) * 255 / 219, 0, 255) if limited else means
    mean, census, across, down = _core.cell_planes(Pixels(image, limited, 1.0, 1.0), cell, border).astype(int)
    assert np.abs(mean + 128 - np.pad(np.sqrt(255 * means), border, "edge")).max() <= 0.52

    around = sliding_window_view(np.pad(mean, 2, "edge"), (5, 5))
    ring = around[:, :, [0, 1, 1, 2, 2, 3, 3, 4], [2, 1, 3, 0, 4, 1, 3, 2]]
    assert np.array_equal(census, np.clip(mean[..., None] - ring, -10, 10).sum(axis=2))
    assert np.array_equal(across, np.minimum(np.abs(around[:, :, 2, 1] - around[:, :, 2, 3]), 127))
    assert np.array_equal(down, np.minimum(np.abs(around[:, :, 1, 2] - around[:, :, 3, 2]), 127))


@seeded
@given(generators)
def test_trees(rng):
    planes = rng.integers(-128, 128, (4, rng.integers(12, 60), rng.integers(12, 250)), np.int8)
    count = 4 * rng.integers(1, 6)
    cells = rng.integers(0, (4, 12, 12), (count, 6, 2, 3), np.uint8)
    margins, leaves = rng.integers(-128, 128, (count, 6), np.int8), rng.integers(0, 256, (count, 64), np.uint8)
    cutoffs = np.int16(np.arange(4, count + 1, 4) * rng.integers(100, 170))
    constants = {"first_scale": 1, "scale_step": 2, "score_scale": 1, "score_offset": 0, "leniency": 0}
    arrays = {"cells": cells, "margins": margins, "leaves": leaves, "cutoffs": cutoffs}
    scan = _core.TreeScan(Stage("trees", "trees", {"half_window_cells": 6, "face_cells": 8, **constants}, arrays))

    read = sliding_window_view(planes.astype(int), (4, 12, 12))[0][:, :, cells[..., 0], cells[..., 1], cells[..., 2]]
    bits = read[..., 0] > np.clip(read[..., 1] + margins, -128, 127)
    sums = leaves[np.arange(count), bits @ (1 << np.arange(5, -1, -1))].astype(int).cumsum(axis=2)[..., 3::4]
    alive = (sums >= cutoffs).all(axis=2)
    assert np.array_equal(scan.surviving_windows(planes), np.column_stack([*np.nonzero(alive), sums[alive, -1]]))


def normalised(cells):
    rim = len(cells) // 4
    middle = np.floor(4 * cells[rim:-rim, rim:-rim]) / 4
    return np.clip(128 + 40 * (cells - middle.mean()) / np.hypot(middle.std(), 3), 0, 255)


def area_weights(start, step, size, pixels):
    width = max(step, 1)
    starts = start + (np.arange(size) + 0.5) * step - width / 2
    before = np.clip((np.arange(pixels + 1) - starts[:, None]) / width, 0, 1)
    before[:, 0], before[:, -1] = 0, 1
    return np.diff(np.rint(64 * before), axis=1) / 64


@seeded
@given(generators, st.integers(8, 64), st.floats(0.3, 14), st.booleans())
def test_patches(rng, size, step, mirrored):
    image = noise(rng)[::-1, 1:]
    height, width = image.shape
    step = round(step * 16) / 16  # exact in floats, so that both sides round alike
    x, y = rng.integers(-10, (width + 10, height + 10)) + 0.25
    side, skip = step * size, int(np.clip(step // 2, 1, height))
    rows = image[::skip]
    down = area_weights((y - side / 2 - 0.5) / skip + 0.5, step / skip, size, len(rows))
    group = 2 if step >= 4 and width >= 64 else 1
    rows = rows[:, : width // group * group].reshape(len(rows), -1, group).mean(axis=2)
    cells = np.floor(down @ rows + 0.5) @ area_weights((x - side / 2) / group, step / group, size, width // group).T

    patch = _core.patches(pixels_of(image), np.array([[x, y, side]]), 1.0, size, mirrored, False)[0]
    errors = np.abs((patch[:, ::-1] if mirrored else patch) - normalised(cells))
    assert np.quantile(errors, 0.85) <= 0.6  # a weight that lies halfway between two 64ths may round either way
    assert errors.max() <= 12


def random_layer(arrays, suffix, values, shape, strides, rng, extreme=False):
    """Adds a layer to `arrays`, and returns its outputs before they are rounded."""
    shape = (*shape, values.shape[3])
    weights = np.int8(rng.choice([-63, 63], shape) if extreme else rng.integers(-63, 64, shape))
    biases, scales = rng.integers(-5000, 5000, shape[0], np.int32), np.float32(rng.uniform(0, 0.004, shape[0]))
    arrays |= {f"weights{suffix}": weights, f"biases{suffix}": biases, f"scales{suffix}": scales}
    windows = sliding_window_view(np.clip(np.rint(values), 0, 255).astype(int), shape[1:3], (1, 2))
    sums = np.einsum("nyxcij,oijc->nyxo", windows[:, :: strides[0], :: strides[1]], weights.astype(int))
    return np.float32(sums + biases) * scales


def chroma_at(bgr, ys, xs, gain):
    points = bgr[np.clip(ys, 0, len(bgr) - 1).astype(int)][:, np.clip(xs, 0, bgr.shape[1] - 1).astype(int), :3]
    return np.clip(128 + gain * (points @ np.array([[64, -10], [-42, -54], [-22, 64]])) / 128, 0, 255)


@pytest.mark.parametrize("channels", [3, 4])
@seeded
@given(generators, st.sampled_from([1, 1.5, 3, 4.25]), st.sampled_from(list(LAYOUTS)))
def test_dense_lines(channels, rng, cell, layout):
    image = LAYOUTS[layout](rng.integers(0, 256, (rng.integers(30, 80), rng.integers(30, 400), channels), np.uint8))
    blocks = _core.dense_lines(pixels_of(image), cell).astype(int)
    blocks = blocks.reshape(-1, 5, blocks.shape[1])
    rows, columns = 2 * len(blocks), blocks.shape[2]
    mean, census = _core.cell_planes(pixels_of(image), cell, 0)[:2, :rows, :columns].astype(int) + 128
    assert np.array_equal(blocks[:, :2].reshape(rows, -1), mean)
    assert np.array_equal(blocks[:, 2:4].reshape(rows, -1), census)
    expected = chroma_at(image, np.arange(1, rows, 2) * cell, np.arange(1, columns, 2) * cell, 2)
    assert np.abs(blocks[:, 4] - expected.reshape(rows // 2, -1)).max() <= 0.5


@seeded
@given(generators, st.sampled_from([8, 32, 56, 64]), st.sampled_from([0.5, 1, 2.25]), st.booleans())
def test_a_colour_patch_is_the_grey_one_with_lines_of_chroma(rng, size, step, mirrored):
    image = np.uint8(rng.integers(0, 4, (90, 70, 3)) + rng.integers(100, 104, (90, 70, 1)) + [0, 8, 20])  # so flat
    x, y = rng.integers(-10, 100, 2) + 0.125
    grey, colour = (
        _core.patches(pixels_of(image), np.array([[x, y, step * size]]), 1.0, size, mirrored, coloured)[0]
        for coloured in (False, True)
    )
    blocks, offsets = colour.reshape(-1, 3, size), (np.arange(1, size, 2) - size / 2) * step
    assert np.array_equal(blocks[:, :2].reshape(size, size), grey)
    expected = chroma_at(image, y + offsets, x + (-offsets if mirrored else offsets), 4)  # that the gain is its most
    assert np.abs(blocks[:, 2] - expected.reshape(size // 2, -1)).max() <= 0.5


def test_colour_network():
    rng, arrays = np.random.default_rng(0), {"strides": np.uint8([2, 1])}
    patches = rng.integers(0, 256, (30, 15, 10), np.uint8)
    hidden = random_layer(arrays, 0, patches[..., None], (16, 6, 4), (3, 2), rng)
    expected = random_layer(arrays, 1, hidden, (16, 4, 4), (1, 1), rng)
    outputs = _core.network_outputs(Stage("colour-network", "test", {"patch_size": 10}, arrays), patches)
    assert np.array_equal(outputs, expected[:, 0, 0])


@pytest.mark.parametrize(("height", "width", "threads"), [(24, 36, 1), (120, 300, 1), (720, 252, 2)])
def test_dense_scan(height, width, threads):
    rng, arrays = np.random.default_rng(height), {"strides": np.uint8([2, 2, 1, 1, 1, 1])}
    image = rng.integers(0, 256, (height // 3, width // 3, 3), np.uint8).repeat(3, axis=0).repeat(3, axis=1)
    lines = _core.dense_lines(pixels_of(np.pad(image, ((36, 36), (36, 36), (0, 0)), "edge")), 3.0)[5:-5, 2:-2]
    values = random_layer(arrays, 0, lines[None, ..., None], (16, 10, 4), (5, 2), rng)
    values = random_layer(arrays, 1, values, (32, 3, 3), (2, 2), rng)
    values = random_layer(arrays, 2, values, (48, 3, 3), (1, 1), rng)
    gate = random_layer(arrays, "_gate", values, (16, 1, 1), (1, 1), rng)[0, 1:-1, 1:-1, 0]
    for index, shape in enumerate([(32, 3, 3), (32, 1, 1), (16, 1, 1)], 3):
        values = random_layer(arrays, index, values, shape, (1, 1), rng)
    arrays["scales5"][1:] = 0  # so that each box stays on its window
    scores = values[0, ..., 0]
    cutoffs = {"gate_cutoff": np.median(gate), "cutoff": np.quantile(scores, 0.3), "leniency": 0}
    settings = {"trunk_layers": 3, "face_cells": 8, "first_scale": 1, "scale_step": 2, **cutoffs}
    engine = _core.Model([Stage("dense", "scan", settings, arrays)])
    found = engine.candidates(pixels_of(image), _core.Settings(24, 24, threads=threads))
    rows, columns = np.nonzero((gate >= np.float32(cutoffs["gate_cutoff"])) & (scores >= cutoffs["cutoff"]))
    assert len(rows)
    assert np.array_equal(
        found[:, [0, 1, 4]], np.column_stack([12 * columns + 6, 12 * rows + 6, scores[rows, columns]])
    )


@pytest.mark.parametrize("channels", [16, 32, 48, 64, 80, 96])
@pytest.mark.parametrize("extreme", [False, True])
def test_network(channels, extreme):
    rng = np.random.default_rng(channels)
    values = patches = rng.integers(255 if extreme else 0, 256, (19, 21, 21, 1), np.uint8)
    layers = [(4, 2, channels), (3, 1, 32), (3, 2, channels), (3, 1, 16)]
    arrays = {"strides": np.uint8([stride for _, stride, _ in layers])}
    for index, (kernel, stride, outputs) in enumerate(layers):
        values = random_layer(arrays, index, values, (outputs, kernel, kernel), (stride, stride), rng, extreme)
    outputs = _core.network_outputs(Stage("network", "test", {"patch_size": 21}, arrays), patches[..., 0])
    assert np.array_equal(outputs, values[:, 0, 0])


@pytest.mark.parametrize("weight", [1, 7, 8, 15, 16, 21, 31, 32, 42, 43, 63])
def test_sums_in_shorts_hold_for_the_worst_input(weight):
    weights = np.int8([weight, -weight] * 8).repeat(32 * 32).reshape(16, 32, 32, 1)
    arrays = {"weights0": weights, "biases0": np.zeros(16, np.int32), "scales0": np.ones(16, np.float32)}
    stage = Stage("network", "test", {"patch_size": 32}, {"strides": np.uint8([1]), **arrays})
    outputs = _core.network_outputs(stage, np.uint8([0, 255]).repeat(32 * 32).reshape(2, 32, 32))
    assert np.array_equal(outputs, np.outer([0, 255], weights.sum(axis=(1, 2, 3))))


@seeded
@given(generators)
def test_cell_patches(rng):
    means = rng.integers(-rng.integers(1, 128), 128, (rng.integers(16, 40), rng.integers(16, 90)), np.int8)
    row, column = rng.integers(8, np.subtract(means.shape, 7))
    expected = normalised(means[row - 8 : row + 8, column - 8 : column + 8].astype(int))
    assert np.abs(_core.cell_patches(means, np.array([[column, row]]))[0] - expected).max() <= 0.51

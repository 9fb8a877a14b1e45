"""The papers' features and scans in plain NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def mct(plane):
    blocks = sliding_window_view(plane.astype(int), (3, 3)).reshape(plane.shape[0] - 2, plane.shape[1] - 2, 9)
    return (blocks > blocks.mean(axis=2, keepdims=True)) @ (256 >> np.arange(9))


def gradient_sums(image, cell, overlapping=False):
    """Ix, Ix², Iy, Iy² and IxIy in each cell, and the cells' areas."""
    padded = np.pad(image.astype(np.int64), 1, mode="edge")
    x, y = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    integrals = np.pad(np.dstack([x, x * x, y, y * y, x * y]).cumsum(0).cumsum(1), ((1, 0), (1, 0), (0, 0)))
    ys, xs = (
        ((np.arange(max(int((pixels + 0.49) / cell) - overlapping, 0) + 1) + overlapping / 2) * cell + 0.5).astype(int)
        for pixels in image.shape
    )
    corners = integrals.take(ys, axis=0, mode="clip").take(xs, axis=1, mode="clip")
    return np.diff(np.diff(corners, axis=0), axis=1), np.outer(np.diff(ys), np.diff(xs))


def sgi(image, cell, overlapping=False):
    sums, areas = gradient_sums(image, cell, overlapping)
    x, xx, y, yy, xy = np.moveaxis(sums, 2, 0)
    spread_x, spread_y = np.sqrt(areas * xx - x * x), np.sqrt(areas * yy - y * y)
    correlation = (areas * xy - x * y) / np.maximum(spread_x * spread_y, 1)
    return np.dstack([x / areas, spread_x / areas, y / areas, spread_y / areas, correlation])


def sgi_windows(image, cell):
    """(rows, columns, 61, 5), with the scan's gain on the means."""
    parts = [sliding_window_view(sgi(image, cell, over), (6 - over, 6 - over), (0, 1)) for over in (0, 1)]
    cells = np.concatenate([part.reshape(*part.shape[:3], -1) for part in parts], axis=3).swapaxes(2, 3)
    return cells * [cell / 4, 1, cell / 4, 1, 1]


def patch_offset(stage, patch):
    tests, node = stage.arrays["tests"], 0
    while node < len(tests):
        first, second = patch[tuple(tests[node, 0])], patch[tuple(tests[node, 1])]
        node = 2 * node + 1 + int(first <= (patch.mean() if stage.settings["against_mean"] else second))
    return stage.arrays["offsets"][node - len(tests)].astype(int)


def cascade_votes(stage, window):
    """The window's summed votes, or None if a step rejects it."""
    places, votes = stage.arrays["places"], stage.arrays["votes"].astype(int)
    sums = votes[np.arange(len(votes)), mct(window)[places[:, 0], places[:, 1]]].cumsum()
    return sums[-1] if (sums[stage.arrays["ends"] - 1] >= stage.arrays["cutoffs"]).all() else None

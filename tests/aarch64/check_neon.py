"""NEON gives the same faces, to the bit: `pytest tests/aarch64/check_neon.py`.

It cross-compiles the engine, so it is not part of a plain `pytest`. It needs g++-aarch64-linux-gnu and qemu-user from
Debian, and cmake, ninja and pythran from PyPI.
"""

import json
import subprocess
import sys
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
from rig.sequences import Actor, Scene

from pyfacescan import Detector, Tracker
from pyfacescan.apps.demo import CLIP
from pyfacescan.detector import log_odds
from pyfacescan.model import bundled_models


@pytest.fixture(scope="module")
def driver(request):
    build = request.config.cache.mkdir("aarch64")
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_BUILD_TYPE": "Release",
        "Python_EXECUTABLE": sys.executable,
    }
    defines = (f"-D{key}={value}" for key, value in settings.items())
    subprocess.run(["cmake", "-S", Path(__file__).parent, "-B", build, "-G", "Ninja", *defines], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return build / "driver"


def frames():
    """Times and (H, W, bytes per pixel) arrays, in every layout that has a kernel. Of two bytes the first is luma."""
    with av.open(CLIP) as container:
        for number, frame in enumerate(islice(container.decode(video=0), 0, 12, 3)):
            yield number / 10, frame.to_ndarray(format=("bgr24", "bgra", "yuyv422")[number % 3])
    crowd = [Actor((45 + 83 * (n % 5), 50 + 95 * (n // 5)), 20 + 3 * n, n, (40, 0)) for n in range(15)]
    for time in (5, 5.1, 5.2):
        yield time, Scene(crowd, (431, 303), noise=12).picture(time)[..., None]
    yield 9, Scene([Actor((150, 150), 200)], (301, 299)).picture(0)[..., None]


def encoded(*items):
    return b"".join(
        b"%d " % item.size + item.tobytes() if isinstance(item, np.ndarray) else f"{json.dumps(item)} ".encode()
        for item in items
    )


def model_items(model):
    yield len(model.stages)
    for stage in model.stages:
        yield from (stage.kind, stage.name, len(stage.settings))
        for setting in stage.settings.items():
            yield from setting
        yield len(stage.arrays)
        for key, array in stage.arrays.items():
            yield from (key, np.array(array.shape, np.int64), array.dtype.name, array)


def assert_same(line, faces, shape):
    rows = np.array(line.split(), np.float32).reshape(-1, 16)
    corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
    np.testing.assert_array_equal(corners.clip(0, shape[1::-1] * 2), faces.xyxy)
    np.testing.assert_array_equal(np.float32(1 / (1 + np.exp(-np.float64(rows[:, 4])))), faces.scores)
    np.testing.assert_array_equal(rows[:, 5], faces.quality)
    if faces.landmarks is not None:
        np.testing.assert_array_equal(rows[:, 6:].reshape(-1, 5, 2), faces.landmarks)


@pytest.mark.parametrize("model", bundled_models())
def test_neon_finds_the_same_faces(driver, model):
    detector, video = Detector(model, threshold=0.01), list(frames())
    request = encoded(*model_items(detector.model), detector.min_face, log_odds(detector.threshold), len(video))
    for time, array in video:
        height, width, step = array.shape
        request += encoded(time, height, width, 1 if step == 2 else step, step, array)
    target, *lines = subprocess.check_output(["qemu-aarch64", driver], input=request).decode().splitlines()
    assert target == "neon" and sum(map(bool, lines)) > len(video)
    tracker = Tracker(detector)
    for (time, array), detected, tracked in zip(video, lines[::2], lines[1::2], strict=True):
        image = array[..., 0] if array.shape[2] == 2 else array
        assert_same(detected, detector.detect(image), array.shape)
        assert_same(tracked, tracker.update(image, time), array.shape)

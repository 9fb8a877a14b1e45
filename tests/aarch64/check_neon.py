"""Other processors, under emulation, give the same faces to the bit: `pytest tests/aarch64/check_neon.py`.

It cross-compiles the engine, so it is not part of a plain `pytest`.
"""

import subprocess
import sys
from itertools import islice

import av
import numpy as np
import pytest
from rig.arm import PROCESSORS, build_driver, request_for
from rig.sequences import Actor, Scene

from pyfacescan import Detector, Tracker
from pyfacescan.apps.demo import CLIP
from pyfacescan.model import bundled_models


@pytest.fixture(scope="module")
def driver(request):
    return build_driver(request.config.cache.mkdir("aarch64"))


def frames():
    """Times and (H, W, bytes per pixel) arrays, in every layout that has a kernel. Of two bytes the first is luma."""
    with av.open(CLIP) as container:
        for number, frame in enumerate(islice(container.decode(video=0), 0, 12, 3)):
            yield number / 10, frame.to_ndarray(format=("bgr24", "bgra", "yuyv422")[number % 3])
    crowd = [Actor((45 + 83 * (n % 5), 50 + 95 * (n // 5)), 20 + 3 * n, n, (40, 0)) for n in range(15)]
    for time in (5, 5.1, 5.2):
        yield time, Scene(crowd, (431, 303), noise=12).picture(time)[..., None]
    yield 9, Scene([Actor((150, 150), 200)], (301, 299)).picture(0)[..., None]


def assert_same(line, faces, shape):
    rows = np.array(line.split(), np.float32).reshape(-1, 16)
    corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2])
    np.testing.assert_array_equal(corners.clip(0, shape[1::-1] * 2), faces.xyxy)
    np.testing.assert_array_equal(np.float32(1 / (1 + np.exp(-np.float64(rows[:, 4])))), faces.scores)
    np.testing.assert_array_equal(rows[:, 5], faces.quality)
    if faces.landmarks is not None:
        np.testing.assert_array_equal(rows[:, 6:].reshape(-1, 5, 2), faces.landmarks)


@pytest.mark.parametrize("wanted", PROCESSORS)
@pytest.mark.parametrize("model", bundled_models())
def test_neon_finds_the_same_faces(driver, model, wanted):
    detector, video = Detector(model, threshold=0.01, threads=2, any_orientation=model == "default"), list(frames())
    command = ["qemu-aarch64", "-cpu", PROCESSORS[wanted], driver]
    target, *lines = subprocess.check_output(command, input=request_for(detector, video)).decode().splitlines()
    assert target == wanted and sum(map(bool, lines)) > len(video)
    tracker = Tracker(detector)
    for (time, array), detected, tracked in zip(video, lines[::2], lines[1::2], strict=True):
        image = array[..., 0] if array.shape[2] == 2 else array
        assert_same(detected, detector.detect(image), array.shape)
        assert_same(tracked, tracker.update(image, time), array.shape)


@pytest.mark.parametrize(("processor", "wanted"), [("IvyBridge", "baseline"), ("Haswell", "avx2")])
def test_an_older_x86_processor_gets_no_instruction_that_it_lacks(processor, wanted, tmp_path):
    np.save(tmp_path / "picture.npy", picture := next(frames())[1])
    code = "import sys, numpy, pyfacescan as p; print(p.simd_target(), p.Detector().detect(numpy.load(sys.argv[1])))"
    command = ["qemu-x86_64", "-cpu", processor, sys.executable, "-P", "-c", code, tmp_path / "picture.npy"]
    assert subprocess.check_output(command, text=True) == f"{wanted} {Detector().detect(picture)}\n"

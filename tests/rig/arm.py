"""The engine, cross-compiled for 64-bit Arm and run under qemu.

It needs g++-aarch64-linux-gnu and qemu-user from Debian, and cmake, ninja and pythran from PyPI.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from pyfacescan.detector import log_odds

PROCESSORS = {"neon": "cortex-a72", "neon-dot": "cortex-a76"}
"""For each target, the one in a Raspberry Pi 4 and 5."""


def build_driver(folder):
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_BUILD_TYPE": "Release",
        "Python_EXECUTABLE": sys.executable,
    }
    defines = (f"-D{key}={value}" for key, value in settings.items())
    source = Path(__file__).parents[1] / "aarch64"
    for arguments in (["-S", source, "-B", folder, "-G", "Ninja", *defines], ["--build", folder]):
        subprocess.run(["cmake", *arguments], check=True, stdout=sys.stderr)
    return folder / "driver"


def request_for(detector, video, track=True):
    """The driver's input. `video` has times and (H, W, bytes per pixel) arrays; of two bytes the first is luma."""
    settings = detector.min_face, log_odds(detector.threshold), detector.threads, int(detector.any_orientation)
    request = _encoded(*_model_items(detector.model), *settings, int(track), len(video))
    for time, array in video:
        height, width, step = array.shape
        request += _encoded(time, height, width, 1 if step == 2 else step, step, array)
    return request


def _encoded(*items):
    return b"".join(
        b"%d " % item.size + item.tobytes() if isinstance(item, np.ndarray) else f"{json.dumps(item)} ".encode()
        for item in items
    )


def _model_items(model):
    yield len(model.stages)
    for stage in model.stages:
        yield from (stage.kind, stage.name, len(stage.settings))
        for setting in stage.settings.items():
            yield from setting
        yield len(stage.arrays)
        for key, array in stage.arrays.items():
            yield from (key, np.array(array.shape, np.int64), array.dtype.name, array)

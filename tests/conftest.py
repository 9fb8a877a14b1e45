import os
import shutil

import pytest
from hypothesis import settings
from rig.command import Command
from rig.media import portrait, write_clip
from rig.rtsp import Server

from pyfacescan import _core

# The same examples on every run, and no failures from a busy machine.
settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(params=_core.simd_targets())
def target(request):
    """Runs the test once on each instruction set that this processor has."""
    before = _core.simd_target()
    _core.use_simd_target(request.param)
    yield request.param
    _core.use_simd_target(before)


@pytest.fixture(scope="session")
def need():
    """Skip a test that lacks a program, except in CI, where that would hide it."""

    def check(*programs):
        for program in programs:
            if not shutil.which(program):
                (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is not on PATH")

    return check


@pytest.fixture
def start(tmp_path):
    commands = []

    def launch(*arguments, **options):
        commands.append(Command(tmp_path, *arguments, **options))
        return commands[-1]

    yield launch
    for command in commands:
        command.discard()


@pytest.fixture
def run(start):
    return lambda *arguments, **options: start(*arguments, **options).wait()


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """One second: ten frames of the portrait."""
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4")


@pytest.fixture(scope="session")
def long_clip(tmp_path_factory):
    """A minute, for runs that the test ends."""
    return write_clip(tmp_path_factory.mktemp("clip") / "long.mp4", frames=1200, fps=20, gop=20)


@pytest.fixture
def photo(tmp_path):
    portrait().save(tmp_path / "photo.jpg", quality=95)
    return tmp_path / "photo.jpg"


@pytest.fixture
def idle_server(need, tmp_path):
    """An RTSP server that is not started yet."""
    need("mediamtx")
    server = Server(tmp_path)
    yield server
    server.kill()


@pytest.fixture
def server(idle_server):
    return idle_server.start()

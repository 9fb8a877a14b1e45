"""RTSP cameras as they are: slow, full, fussy, or changing their minds."""

import time

import av
import pytest
from PIL import Image
from rig.cameras import RtspCamera
from rig.media import write_clip
from rig.watching import complaint_about, first, has_the_face, until

import pyfacescan
from pyfacescan.sources import Camera, network, reader, rhythm
from pyfacescan.sources.failures import is_timeout
from pyfacescan.sources.rhythm import Rhythm


@pytest.fixture
def camera(tmp_path):
    with RtspCamera(write_clip(tmp_path / "face.ts", fps=25, frames=25)) as running:
        yield running


def test_the_frame_rate_is_the_cameras_own(camera):
    assert first(camera.url)[0].decoded.fps == 25


def test_a_full_camera_is_asked_again(camera, monkeypatch, caplog):
    monkeypatch.setattr(reader, "RETRY_SECONDS", 0.05)
    camera.refusals["DESCRIBE"] = "403 Forbidden"
    assert "too many viewers" in complaint_about(camera.url)
    monkeypatch.setattr(reader._log, "warning", lambda *_: camera.refusals.clear())
    assert first(camera.url)


@pytest.mark.parametrize(
    ("method", "status", "words"),
    [
        ("SETUP", "461 Unsupported Transport", "--transport udp"),
        ("SETUP", "453 Not Enough Bandwidth", "no bandwidth for another viewer"),
        ("PLAY", "454 Session Not Found", "lost the session"),
        ("DESCRIBE", "503 Service Unavailable", "too busy"),
    ],
)
def test_refusals_are_explained(camera, method, status, words):
    camera.refusals[method] = status
    assert words in complaint_about(camera.url)


def test_a_camera_that_answers_with_udp_whatever_is_asked(camera):
    camera.transport = "RTP/AVP;unicast;client_port=5000-5001"
    assert "--transport udp" in complaint_about(camera.url)


def test_a_slow_describe_connects_without_a_complaint(camera, monkeypatch, caplog):
    monkeypatch.setattr(network, "TICK_SECONDS", 0.3)
    camera.delays["DESCRIBE"] = 1
    assert first(camera.url)
    assert not caplog.text


def test_timeout_sets_the_patience(camera):
    camera.delays["DESCRIBE"] = 8
    assert "does not answer" in complaint_about(Camera(camera.url, timeout=1))


def test_a_slow_camera_is_neither_stalled_nor_dropped(tmp_path, monkeypatch, caplog):
    """A frame a second, under limits that are a tenth of the usual ones."""
    for module, name in ((network, "TICK_SECONDS"), (rhythm, "STALL_SECONDS"), (rhythm, "SHORTEST_PATIENCE_SECONDS")):
        monkeypatch.setattr(module, name, getattr(module, name) / 10)
    with RtspCamera(write_clip(tmp_path / "slow.ts", fps=1, gop=3)) as camera:
        found = first(camera.url, 6)
    assert not caplog.text
    assert len({int(result.faces.ids[0]) for result in found[1:]}) == 1
    assert found[5].time - found[2].time == pytest.approx(3, abs=0.9)


@pytest.mark.parametrize(("gap", "stall", "patience"), [(0.04, 2.5, 5.5), (3, 7.5, 9), (10, 25, 30)])
def test_limits_follow_the_rhythm(gap, stall, patience):
    beat = Rhythm()
    for number in range(4):
        assert min(beat.stall_seconds, beat.patience) > gap
        beat.add(number * gap)
    assert (beat.stall_seconds, beat.patience) == pytest.approx((stall, patience))


def test_patience_grows_for_a_camera_that_gave_one_frame_and_shrinks_again():
    beat, patiences = Rhythm(), []
    for frames in (0, 1, 1, 5):
        for number in range(frames):
            beat.add(number * 0.04)
        beat.reconnect()
        patiences.append(beat.patience)
    assert patiences == [15, 30, 60, 15]


def test_udp_that_never_arrives_is_explained(camera):
    camera.transport, camera.delays["VIDEO"] = "RTP/AVP;unicast;client_port=5000-5001", 60
    assert "--transport tcp" in complaint_about(Camera(camera.url, transport="udp", timeout=1))


def test_the_stall_clock_starts_with_the_reader(camera, monkeypatch, caplog):
    monkeypatch.setattr(rhythm, "FIRST_PATIENCE_SECONDS", 2)
    with pyfacescan.watch(camera.url, duration=30) as results:
        time.sleep(2.1)
        next(results)
    assert not caplog.text


@pytest.mark.parametrize("codecs", [("libx264", "libx265"), ("libx265", "libx264")])
def test_a_change_of_codec_is_an_outage(tmp_path, monkeypatch, codecs):
    monkeypatch.setattr(rhythm, "FIRST_PATIENCE_SECONDS", 4)
    face = write_clip(tmp_path / "face.ts", codec=codecs[0])
    wall = write_clip(tmp_path / "wall.ts", Image.effect_noise((320, 240), 9).convert("RGB"), codec=codecs[1])
    with RtspCamera(face) as camera, pyfacescan.watch(camera.url, duration=40) as results:
        until(results, has_the_face)
        camera.clip, (status,) = wall, results.statuses
        before = status.frames
        stale = []
        for result in results:
            if status.retries:
                break
            stale.append(result.frame)
        until(results, lambda result: not len(result.faces))
    assert camera.connections == 2
    assert max(stale, default=0) <= before + 3


def test_a_timeout_on_windows_is_a_timeout():
    assert is_timeout(av.error.UndefinedError(138, "Error number -138 occurred"))
    assert not is_timeout(av.error.InvalidDataError(1094995529, "Invalid data"))

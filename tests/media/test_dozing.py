"""Cameras that doze. Most of these run the policy over a file, as fast as it goes."""

from itertools import pairwise, takewhile

import numpy as np
import pytest
from PIL import Image, ImageDraw
from rig.cameras import RtspCamera
from rig.media import write_clip
from rig.visitors import write_scene
from rig.waiting import wait_until
from rig.watching import until

import pyfacescan
from pyfacescan.media import dozing
from pyfacescan.media.dozing import Doze, _Scene
from pyfacescan.media.frame import Frame
from pyfacescan.media.policy import Policy
from pyfacescan.sources import Camera
from pyfacescan.sources.files import FileSource

GREY = Image.new("RGB", (320, 240), "grey")


def play(clip, doze=None, each=None):
    """The frames that come out, numbered, and the numbers of those with a face."""
    detector = pyfacescan.Detector(min_face=24)
    doze = doze or Doze(lambda frame: bool(len(detector.detect(frame.picture))))
    policy, tracker, frames, with_faces = Policy(live=True, doze=doze), pyfacescan.Tracker(detector), [], []
    for frame in FileSource(clip).frames(each, policy):
        frame.number = len(frames) + policy.passed
        frames.append(frame)
        if not frame.is_empty and len(tracker.update(frame.picture, frame.time)):
            with_faces.append(frame.number)
            doze.keep_awake()
    assert [frame.number for frame in frames] == [round(frame.time * 10) for frame in frames]
    assert all(a.time < b.time for a, b in pairwise(frames))
    return frames, with_faces


@pytest.mark.parametrize("options", [{}, {"bit_rate": 600_000}, {"bf": "2", "preset": "superfast"}])
def test_a_visit_is_searched_from_its_start_and_an_empty_scene_is_not_decoded(tmp_path, options):
    frames, with_faces = play(write_scene(tmp_path / "a.mp4", 28, [(10.7, 13.7, 1)], **options))
    assert with_faces[0] <= 109 and with_faces[-1] == 136 and len(with_faces) >= 28
    numbers = {frame.number for frame in frames}
    assert numbers & set(range(101)) == set(range(0, 101, 20))
    assert numbers & set(range(220, 260)) == {220, 240}
    assert numbers >= set(range(260, 280))  # what was held when the stream ended


def test_larger_packets_wake_it_between_keyframes(tmp_path):
    _, with_faces = play(write_scene(tmp_path / "a.mp4", 12, [(8.3, 9.5, 1)], noise=0.5))
    assert len(with_faces) >= 10


def test_a_face_wakes_it_although_nothing_changed(tmp_path):
    frames, _ = play(write_clip(tmp_path / "a.mp4", GREY, frames=120, gop=20), Doze(lambda frame: frame.time == 10))
    assert [frame.number for frame in frames if frame.was_held] == list(range(81, 101))


def test_a_viewer_wakes_it(tmp_path):
    doze = Doze(lambda _: False)
    clip = write_clip(tmp_path / "a.mp4", GREY, frames=120, gop=20)
    frames, _ = play(clip, doze, lambda packet: round(packet.time * 10) == 85 and doze.keep_awake())
    assert [frame.number for frame in frames] == [0, 20, 40, 60, *range(80, 120)]


def test_a_keyframe_that_the_decoder_gives_late_is_not_given_twice(tmp_path):
    doze = Doze(lambda _: False)
    clip = write_clip(tmp_path / "a.mp4", GREY, frames=40, gop=20, options={"preset": "veryfast", "b_strategy": "0"})
    frames, _ = play(clip, doze, lambda packet: len(doze.held) == 1 and packet.time > 2 and doze.keep_awake())
    assert [frame.number for frame in frames] == [0, *range(20, 40)]


def test_it_dozes_off_sound_after_a_run_of_damage(tmp_path):
    doze = Doze(lambda _: False)
    policy = Policy(live=True, doze=doze)

    def harm(packet):
        if packet.time == 0:
            doze.keep_awake()
        elif 5.45 < packet.time < 5.95:
            packet.data.update(b"\xff" * packet.size)

    clip = write_clip(tmp_path / "a.mp4", GREY, frames=90, gop=20)
    seen = [
        (frame.time, policy.is_broken)
        for frame in takewhile(lambda f: f.time < 8.1, FileSource(clip).frames(harm, policy))
    ]
    assert policy.damaged and seen[-3:] == [(pytest.approx(5.4), False), (6, False), (8, False)]


def test_mjpeg_is_looked_at_once_a_second(tmp_path):
    frames, _ = play(write_clip(tmp_path / "a.mkv", GREY, frames=120, codec="mjpeg", pixel_format="yuvj420p"))
    assert 4 <= sum(60 <= frame.number < 105 for frame in frames) <= 5


@pytest.mark.parametrize(("gop", "limit", "words"), [(50, 1 << 20, "more than 4 s apart"), (20, 100, "it sends over")])
def test_some_cameras_cannot_doze(tmp_path, monkeypatch, gop, limit, words):
    monkeypatch.setattr(dozing, "MOST_HELD_BYTES", limit)
    doze = Doze(lambda _: False)
    assert len(play(write_clip(tmp_path / "a.mp4", GREY, frames=200, gop=gop), doze)[0]) == 200
    assert words in doze.obstacle


def test_a_clock_and_the_exposure_are_no_change_but_a_figure_is():
    def shot(second, figure=False):
        picture = Image.new("L", (640, 360), 90 + 20 * (second % 2))
        ImageDraw.Draw(picture).text((10, 10), f"12:{second * 7:02}:{second * 13 % 60:02}", 255, font_size=30)
        if figure:
            ImageDraw.Draw(picture).rectangle((300, 100, 325, 170), 30)
        return Frame(np.asarray(picture))

    scene = _Scene()
    assert not any([scene.changes_to(shot(second)) for second in range(40)][25:])
    assert scene.changes_to(shot(40, figure=True))


def test_a_dozing_camera_is_up_and_wakes_for_a_face(tmp_path, caplog):
    empty, face = write_clip(tmp_path / "empty.ts", GREY, frames=30, gop=30), write_clip(tmp_path / "face.ts")
    with RtspCamera(empty) as camera, pyfacescan.watch(Camera(camera.url, doze=True), duration=60) as results:
        (status,) = results.statuses
        until(results, lambda _: status.state == "dozing")
        searched, frames = status.searched, status.frames
        until(results, lambda result: result.frame >= frames + 20)  # 3 s, which is longer than a stall
        assert status.searched <= searched + 2 and status.is_up
        camera.clip = face
        until(results, lambda result: len(result.faces))
        wait_until(lambda: status.state == "live")
    assert not caplog.text


def test_the_status_says_why_a_camera_does_not_doze(tmp_path, monkeypatch):
    monkeypatch.setattr(dozing, "LONGEST_KEYFRAME_GAP_SECONDS", 0.2)
    with (
        RtspCamera(write_clip(tmp_path / "a.ts")) as camera,
        pyfacescan.watch(Camera(camera.url, doze=True), duration=30) as results,
    ):
        until(results, lambda _: results.statuses[0].reason.startswith("not dozing, since its keyframes"))

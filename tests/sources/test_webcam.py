"""Webcams, through PyAV's real V4L2 input and a fake device."""

import subprocess
from pathlib import Path

import av
import pytest
from PIL import Image
from rig.media import FACE, iou, portrait

from pyfacescan.sources import Camera, SourceError, webcam


@pytest.fixture(scope="session")
def library(need, tmp_path_factory):
    need("gcc")
    path = tmp_path_factory.mktemp("fakecam") / "fakecam.so"
    source = Path(__file__).parents[1] / "rig/fakecam.c"
    subprocess.run(["gcc", "-O1", "-Wall", "-Werror", "-shared", "-fPIC", "-o", path, source, "-ldl"], check=True)
    return path


@pytest.fixture
def camera(library, tmp_path):
    """The environment in which the camera is there. Its folder is `tmp_path`."""
    for width, height in ((640, 480), (1280, 720)):
        picture = Image.new("RGB", (width, height))
        picture.paste(portrait())
        picture.save(tmp_path / f"MJPG-{width}x{height}", "JPEG", quality=90, subsampling="4:2:2")
        packed = av.VideoFrame.from_image(picture).to_ndarray(format="yuyv422")
        (tmp_path / f"YUYV-{width}x{height}").write_bytes(packed.tobytes())
    return {"LD_PRELOAD": str(library), "FAKECAM": str(tmp_path)}


def test_listing(run, camera, tmp_path):
    lines = run("cameras", env=camera).stdout.splitlines()
    assert lines[0].split() == ["42", "/dev/video42", "Fake", "camera"]
    assert lines[2].split() == ["1280x720", "yuyv422", "10,", "5", "fps"]
    assert len(lines) == 5
    (tmp_path / "forbidden").touch()
    assert "no permission" in run("cameras", env=camera).stdout


@pytest.mark.parametrize(
    ("arguments", "mode"),
    [
        ("", "YUYV-640x480@30"),
        ("42 --size 1280x720", "MJPG-1280x720@30"),
        ("/dev/video42 --size 1280x720 --fps 10", "YUYV-1280x720@10"),
        ("--fps 15", "YUYV-640x480@15"),
    ],
)
def test_modes(start, camera, tmp_path, arguments, mode):
    command = start("watch", *arguments.split(), "--jsonl", "-", env=camera)
    command.until_more_records(3)
    assert command.stop().status == 0
    record = command.records[-1]
    assert (tmp_path / "mode").read_text() == mode
    assert f"{record['width']}x{record['height']}" in mode
    assert record["source"] == "/dev/video42"
    assert iou(record["faces"][0]["box"], FACE) > 0.5


@pytest.mark.parametrize(
    ("fault", "arguments", "words"),
    [
        ("busy", "", "is busy"),
        ("forbidden", "", "no permission"),
        ("unplugged", "", "no webcam was found"),
        ("unplugged", "42", "no such webcam"),
        ("none", "--size 800x600", "it has 640x480, 1280x720"),
        ("none", "--fps 60", "at most 30 fps"),
    ],
)
def test_trouble_at_the_start_is_an_error(run, camera, tmp_path, fault, arguments, words):
    (tmp_path / fault).touch()
    command = run("watch", *arguments.split(), "--no-window", env=camera)
    assert command.status == 1
    assert words in command.stderr
    assert command.stderr.count("\n") == 1


@pytest.mark.parametrize(("fault", "words"), [("unplugged", "was unplugged"), ("stalled", "has stopped sending")])
def test_it_comes_back(start, camera, tmp_path, fault, words):
    command = start("watch", "--jsonl", "-", env=camera)
    command.until_more_records()
    (tmp_path / fault).touch()
    command.until_said(words)
    (tmp_path / fault).unlink()
    command.until_said("frames are flowing")
    command.until_more_records()
    (tmp_path / "stalled").touch()
    assert command.stop().status == 0


def test_profile_blames_a_slow_camera(run, camera):
    command = run("profile", 42, "--size", "1280x720", "--fps", 5, "--duration", 2, env=camera)
    assert "The camera itself sends" in command.stdout.splitlines()[-1]


@pytest.mark.parametrize(("size", "turned"), [("640x480", (480, 640)), ("1280x720", (720, 1280))])
def test_raw_video_and_mjpeg_can_be_turned(start, camera, size, turned):
    command = start("watch", "--size", size, "--rotate", 90, "--jsonl", "-", env=camera)
    command.until_more_records(1)
    assert (command.records[0]["width"], command.records[0]["height"]) == turned


def test_a_multiplanar_device_is_a_webcam(run, camera, tmp_path):
    (tmp_path / "multiplanar").touch()
    assert len(run("cameras", env=camera).stdout.splitlines()) == 5


@pytest.fixture
def mac(monkeypatch):
    """What AVFoundation lists, and what was opened."""
    names, opened = ["Capture screen 0"], []

    def listed(_):
        return [av.device.DeviceInfo(str(number), name, False, ["video"]) for number, name in enumerate(names)]

    def refuse(url, _, **options):
        opened.append((url, options.get("video_size")))
        raise av.error.OSError(5, "Input/output error")

    monkeypatch.setattr(webcam, "DEMUXER", "avfoundation")
    monkeypatch.setattr(av, "enumerate_input_devices", listed)
    monkeypatch.setattr(webcam, "open_container", refuse)
    return names, opened


def test_a_macs_screen_is_never_opened(mac):
    names, opened = mac
    with pytest.raises(SourceError, match="no webcam was found"):
        webcam.first_webcam()
    with pytest.raises(SourceError, match="no such webcam"):
        webcam.WebcamSource(Camera(0))
    names.insert(0, "USB Camera")
    source = webcam.WebcamSource(Camera(0))
    del names[0]
    with pytest.raises(SourceError, match="unplugged"):
        next(source.packets())
    assert not opened


def test_a_mac_is_asked_for_the_usual_size_first(mac):
    names, opened = mac
    names.insert(0, "USB Camera")
    with pytest.raises(SourceError):
        next(webcam.WebcamSource(Camera(0)).packets())
    assert opened == [("0:none", "640x480"), ("0:none", None)]


def test_windows_without_a_microphone_lists_its_cameras(monkeypatch):
    def fail(*_, **options):
        pieces = ['"USB Camera"', " (video", ")", "\n", '  Alternative name "@device_pnp_usb"\n']
        for piece in pieces * ("list_devices" in options):
            av.logging.log(av.logging.INFO, "dshow", piece)
        raise av.error.OSError(5, "Input/output error")

    monkeypatch.setattr(webcam, "DEMUXER", "dshow")
    monkeypatch.setattr(av, "enumerate_input_devices", fail)
    monkeypatch.setattr(webcam, "open_container", fail)
    assert webcam.list_webcams() == [(0, "@device_pnp_usb", "USB Camera", [])]

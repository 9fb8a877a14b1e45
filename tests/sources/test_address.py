from urllib.parse import unquote, urlsplit

import pytest
import rich.pretty
from hypothesis import given
from hypothesis import strategies as st

from pyfacescan.sources import Camera
from pyfacescan.sources.address import ffmpeg_url, redact


@pytest.mark.parametrize(
    ("given_text", "shown"),
    [
        ("rtsp://admin:hunter2@10.0.0.5:554/Streaming/Channels/101", "rtsp://10.0.0.5:554/Streaming/Channels/101"),
        ("rtsp://admin:a@b#c:d@cam.test/h264Preview_01_main", "rtsp://cam.test/h264Preview_01_main"),
        ("rtsp://cam.test/cam/realmonitor?channel=1&token=12", "rtsp://cam.test/cam/realmonitor?channel=1&***"),
        ("rtsp://cam.test/user=admin_password=hunter2_channel=1.sdp", "rtsp://cam.test/***"),
        ("rtsps://cam.test:7441/5nPr7RCmueGTKMP7?enableSrtp", "rtsps://cam.test:7441/***?***"),
        ("rtsp://[::1]:554/a", "rtsp://[::1]:554/a"),
        ("rtsp://cam.test/live?user=me@mail.test&pass=hunter2", "rtsp://***"),
        ("rtsp://admin:hunter2/stream", "rtsp://***"),
        ("rtsp:/admin:hunter2@cam.test/a", "***"),
        ("admin:hunter2@cam.test/a", "***"),
        ("holiday 12:30 é.mp4", "holiday 12:30 é.mp4"),
    ],
)
def test_what_is_shown(given_text, shown):
    assert redact(given_text) == shown


passwords = st.text("ab1@#:%/?&= é\\[]+", max_size=8)


@given(passwords, passwords)
def test_no_password_is_shown(before, after):
    url = f"rtsp://cam:{before}SECRET{after}@cam.test/stream"
    assert "SECRET" not in redact(url) + repr(Camera(url)) + rich.pretty.pretty_repr(Camera(url))
    try:
        assert urlsplit(ffmpeg_url(url)).hostname == "cam.test"
    except ValueError as error:
        assert "%2F" in str(error)
        assert "SECRET" not in str(error)


@given(passwords)
def test_a_separate_password_arrives_unchanged(password):
    assert unquote(urlsplit(ffmpeg_url("rtsp://cam@cam.test/stream", password)).password) == password

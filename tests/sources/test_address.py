import re
from urllib.parse import unquote, urlsplit

import pytest
import rich.pretty
from hypothesis import given
from hypothesis import strategies as st

from pyfacescan.sources import Camera
from pyfacescan.sources.address import Address, redact


@pytest.mark.parametrize(
    ("given_text", "shown"),
    [
        ("rtsp://admin:hunter2@10.0.0.5:554/Streaming/Channels/101", "10.0.0.5:554-DIGEST"),
        ("rtsp://admin:a@b#c:d@cam.test/Xk3v9-Qp7Lm2_Zr8Tw4Yb", "cam.test:554-DIGEST"),
        ("RTSP://cam.test/admin/hunter2/live", "cam.test:554-DIGEST"),
        ("rtsps://cam.test:7441/5nPr7RCmueGTKMP7?enableSrtp", "cam.test:7441-DIGEST"),
        ("http://cam.test?token=12", "cam.test:80-DIGEST"),
        ("rtmp://cam.test/live/key", "cam.test:1935-DIGEST"),
        ("srt://cam.test:8890?passphrase=hunter2", "cam.test:8890-DIGEST"),
        ("rtsp://[::1]:554/", "[::1]:554"),
        ("ftp://cam.test/hunter2", "ftp://***"),
        ("10.0.0.5/admin/hunter2/live", "***"),
        ("cam.test:554/hunter2", "***"),
        ("rtsp://cam.test/live?user=me@mail.test&pass=hunter2", "rtsp://***"),
        ("rtsp://admin:hunter2/stream", "rtsp://***"),
        ("rtsp:/admin:hunter2@cam.test/a", "***"),
        ("admin:hunter2@cam.test/a", "***"),
        ("holiday 12:30 é.mp4", "holiday 12:30 é.mp4"),
    ],
)
def test_what_is_shown(given_text, shown):
    assert re.sub("-[0-9a-f]{6}$", "-DIGEST", redact(given_text)) == shown


def test_a_name_tells_streams_apart_and_outlasts_a_new_password():
    assert redact("rtsp://cam:old@cam.test/1") == redact("rtsp://cam:new@cam.test:554/1") == "cam.test:554-3f294b"
    assert redact("rtsp://cam.test/live?channel=1") != redact("rtsp://cam.test/live?channel=2")


passwords = st.text("ab1@#:%/?&= é\\[]+", max_size=8)


@given(passwords, passwords)
def test_no_password_is_shown(before, after):
    url = f"rtsp://cam:{before}SECRET{after}@cam.test/stream"
    assert "SECRET" not in redact(url) + repr(Camera(url)) + rich.pretty.pretty_repr(Camera(url))
    try:
        assert urlsplit(Address(url).url(Address(url).escaped_login())).hostname == "cam.test"
    except ValueError as error:
        assert "%2F" in str(error)
        assert "SECRET" not in str(error)


@given(passwords)
def test_a_separate_password_arrives_unchanged(password):
    address = Address("rtsp://cam@cam.test/stream")
    assert unquote(urlsplit(address.url(address.escaped_login(password))).password) == password

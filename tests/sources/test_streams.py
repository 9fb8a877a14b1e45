"""HTTP, HLS, RTMP and SRT, and the certificates of cameras behind TLS."""

import base64
import os
import shutil
import subprocess
import traceback
from itertools import islice, pairwise

import pytest
from rig.cameras import WebCamera
from rig.media import write_clip
from rig.rtsp import make_certificate
from rig.watching import complaint_about, first, has_the_face, until

import pyfacescan
from pyfacescan.sources import Camera, PasswordRefused, SourceError, reader, srt, tls

ANOTHER_HOST = "-subj /CN=unifi.local -addext subjectAltName=DNS:unifi.local"


@pytest.fixture
def web(tmp_path):
    with WebCamera(tmp_path) as running:
        yield running


@pytest.fixture
def libsrt():
    try:
        srt._library()
    except SourceError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


def write_playlist(folder, *segments, ended=True):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", *(f"#EXTINF:1,\n{segment}" for segment in segments)]
    (folder / "list.m3u8").write_text("\n".join([*lines, "#EXT-X-ENDLIST" * ended, ""]))


def test_mjpeg_keeps_its_own_pace_and_comes_back(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(reader, "RETRY_SECONDS", 0.05)
    with WebCamera(tmp_path, fps=5) as web, pyfacescan.watch(f"{web.url}/stream/t0ken", duration=30) as results:
        times = [result.time for result in islice(results, 8)]
        assert times[-1] - times[0] > 0.7  # FFmpeg's own timestamps say 25 fps, and its probing would bunch them
        monkeypatch.setattr(reader._log, "warning", lambda *_: setattr(web, "sending", True))
        web.sending = False
        until(results, lambda result: results.statuses[0].retries and has_the_face(result))
    assert "t0ken" not in repr(results.statuses)


def test_mjpeg_without_lengths(tmp_path):
    with WebCamera(tmp_path, fps=50, lengths=False) as web:
        assert all(map(has_the_face, first(f"{web.url}/stream", 20)))
        assert len(web.requests) == 1


def test_an_http_login_is_sent_and_kept_secret(web, monkeypatch):
    web.status = 401
    monkeypatch.setenv("CAM_PASSWORD", "p@ss/1")
    with pytest.raises(PasswordRefused) as caught:
        first(Camera(web.url.replace("//", "//cam@") + "/stream", password_env="CAM_PASSWORD"))
    assert web.requests[-1][1] == f"Basic {base64.b64encode(b'cam:p@ss/1').decode()}"
    assert "ss/1" not in str(caught.value) and "%2F" not in "".join(traceback.format_exception(caught.value))


def test_a_wrong_digest_password_is_tried_once(web):
    web.status, web.challenge = 401, 'Digest realm="camera", nonce="abc", qop="auth"'
    with pytest.raises(PasswordRefused):
        first(web.url.replace("//", "//cam:hunter2@") + "/stream")
    assert [login and login.split(",")[0] for _, login in web.requests] == [None, 'Digest username="cam"']


def test_a_login_does_not_follow_a_redirect_to_another_server(web, tmp_path):
    with WebCamera(tmp_path) as other, pytest.raises(PasswordRefused):
        other.status, web.redirects["/stream"] = 401, f"{other.url}/stream"
        first(web.url.replace("//", "//cam:hunter2@") + "/stream")
    assert other.requests == [("/stream", None)]


@pytest.mark.parametrize("protocol", ["hls", "rtmp", "srt"])
def test_a_servers_other_protocols(idle_server, clip, protocol, request):
    if protocol == "srt":
        request.getfixturevalue("libsrt")
    port = idle_server.enable(protocol)
    idle_server.start().publish(clip)
    url = {
        "hls": f"http://127.0.0.1:{port}/open/index.m3u8",
        "rtmp": f"rtmp://127.0.0.1:{port}/open",
        "srt": f"srt://127.0.0.1:{port}?streamid=read:open",
    }[protocol]
    found = first(url, 25)
    assert all(map(has_the_face, found))
    assert all(a.time < b.time for a, b in pairwise(found))
    if protocol == "hls":  # its frames come a second's worth at a time
        assert found[-1].unix_time - found[0].unix_time > 2


def test_srt_with_a_passphrase_comes_back_and_ends_cleanly(libsrt, idle_server, clip, start):
    port, secret = idle_server.enable("srt"), "a long passphrase"
    idle_server.settings["paths"] = {"open": {"srtReadPassphrase": secret}}
    publisher, url = idle_server.start().publish(clip), f"srt://127.0.0.1:{port}?streamid=read:open"
    assert "passphrase" in complaint_about(f"{url}&passphrase=another+passphrase")
    command = start("watch", url, "--password-env", "SECRET", "--jsonl", "-", env={"SECRET": secret})
    command.until_more_records()
    publisher.stop()
    command.until_said("trying again")
    idle_server.publish(clip)
    command.until_more_records()
    idle_server.freeze()
    command.until_said("has stopped sending frames")
    command.until(lambda: "broke" in command.stderr.rpartition("has stopped sending frames")[2])
    assert command.stderr.count("frames are flowing") == 1
    assert command.stop().status == 0  # while it is calling again
    assert secret not in command.stderr and "read:open" not in command.stderr + command.stdout


def test_a_whole_recording_plays_once(web, tmp_path):
    write_playlist(tmp_path, write_clip(tmp_path / "a.ts").name)
    with pyfacescan.watch(f"{web.url}/list.m3u8", duration=30) as results:
        assert list(results)[-1].frame == 9
    assert results.statuses[0].retries == 0


def test_the_playlist_of_a_dead_camera_is_not_played_again(web, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "RETRY_SECONDS", 0.05)
    write_playlist(tmp_path, write_clip(tmp_path / "a.ts", frames=20).name, ended=False)
    with pyfacescan.watch(Camera(f"{web.url}/list.m3u8", timeout=1), duration=30) as results:
        monkeypatch.setattr(reader._log, "warning", lambda *_: write_playlist(tmp_path, "a.ts"))
        (status,) = results.statuses
        monkeypatch.setattr(reader.Reader, "check_for_stall", lambda _: status.retries > 2 and results.stop())
        assert list(results)[-1].frame <= 19
    assert status.retries > 2


@pytest.mark.parametrize("way", ["playlist", "encrypted", "concat", "redirect"])
def test_a_stream_cannot_name_a_local_file(web, tmp_path, way):
    private = write_clip(tmp_path / "private.ts")
    if way == "concat":
        (tmp_path / "list.m3u8").write_text(f"ffconcat version 1.0\nfile file:{private}\n")
    elif way == "redirect":
        web.redirects["/list.m3u8"] = f"file:{private}"
    else:
        write_playlist(tmp_path, f"{'crypto+' * (way == 'encrypted')}file:{private}")
    os.utime(private, (0, private.stat().st_mtime))
    assert complaint_about(f"{web.url}/list.m3u8")
    assert private.stat().st_atime == 0


def test_a_web_page_is_not_a_stream(web, tmp_path):
    (tmp_path / "index.html").write_text("<html>Log in</html>")
    assert "not a stream of video" in complaint_about(web.url)


@pytest.mark.parametrize(
    "subject", [ANOTHER_HOST, "-subj '/CN=IP Camera' -addext basicConstraints=CA:FALSE"], ids=["other name", "no host"]
)
def test_a_pinned_certificate_may_have_any_name(need, idle_server, clip, tmp_path, subject):
    need("openssl")
    idle_server.enable_tls(subject)
    idle_server.start().publish(clip)
    url = f"rtsps://127.0.0.1:{idle_server.tls_port}/open"
    assert first(Camera(url, ca_file=str(idle_server.certificate)))
    (notepad := tmp_path / "notepad.pem").write_text(idle_server.certificate.read_text(), "utf-8-sig", newline="\r\n")
    assert first(Camera(url, ca_file=str(notepad)))
    twin = make_certificate(tmp_path / "twin.pem", subject)
    assert "is its current one" in complaint_about(Camera(url, ca_file=str(twin)))


def test_an_authority_vouches_only_for_the_name_that_it_signed(need, tmp_path):
    need("openssl")
    authority = make_certificate(tmp_path / "ca.pem", "-subj /CN=authority")
    signed = make_certificate(tmp_path / "camera.pem", f"{ANOTHER_HOST} -CA ca.pem -CAkey ca.key")
    with WebCamera(tmp_path, certificate=signed) as web:
        assert "for another host" in complaint_about(Camera(f"{web.url}/stream", ca_file=str(authority)))
        assert not web.requests
        assert first(Camera(f"{web.url}/stream", ca_file=str(signed)))


def test_system_certificates_in_a_folder(need, tmp_path, monkeypatch):
    need("openssl")
    certificate = make_certificate(tmp_path / "camera.pem")
    (folder := tmp_path / "certs").mkdir()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing"))
    with WebCamera(tmp_path, certificate=certificate) as web:
        assert "--ca-file" in complaint_about(f"{web.url}/stream")
        shutil.copy(certificate, folder)
        subprocess.run(["openssl", "rehash", folder], check=True)
        monkeypatch.setenv("SSL_CERT_DIR", str(folder))
        assert first(f"{web.url}/stream")


def test_the_segments_of_a_playlist_are_verified_too(need, tmp_path):
    need("openssl")
    ours, other = make_certificate(tmp_path / "ours.pem", ANOTHER_HOST), make_certificate(tmp_path / "other.pem")
    write_clip(tmp_path / "a.ts")
    with WebCamera(tmp_path, certificate=ours) as web, WebCamera(tmp_path, certificate=other) as impostor:
        camera = Camera(f"{web.url}/list.m3u8", ca_file=str(ours))
        write_playlist(tmp_path, "a.ts")
        assert first(camera)
        write_playlist(tmp_path, f"{impostor.url}/a.ts")
        assert complaint_about(camera)
        assert not impostor.requests


def test_a_certificate_file_that_would_be_ignored_is_refused(tmp_path, monkeypatch):
    (tmp_path / "camera.pem").write_text("not a certificate")
    camera = Camera("rtsps://camera.invalid/live", ca_file=str(tmp_path / "camera.pem"))
    with pytest.raises(ValueError, match="no certificate in PEM form"):
        reader.source_for(camera)
    monkeypatch.setattr(tls.sys, "platform", "win32")
    with pytest.raises(ValueError, match="Windows ignores --ca-file"):
        reader.source_for(camera)

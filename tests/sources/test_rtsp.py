"""Cameras and their faults, against a real RTSP server on loopback."""

import gc
import random
import signal
import time
import traceback
from itertools import islice, pairwise

import psutil
import pytest
from rig.media import frames_of, portrait, shows_the_face, write_clip
from rig.rtsp import PASSWORD, Server
from rig.waiting import wait_until
from rig.watching import first, until

import pyfacescan
from pyfacescan.media import decoding
from pyfacescan.media.frame import Frame
from pyfacescan.sinks.jsonl import record_of
from pyfacescan.sources import Camera, PasswordRefused, network, reader


def test_the_command_keeps_the_password_to_itself(start, server, clip, tmp_path):
    server.publish(clip, "cam")
    url = server.url("cam?token=t0kenXYZ", f"cam:{PASSWORD}")
    command = start("watch", url, "--jsonl", "-", "--output", "{name}.mp4", "--snapshots", "faces")
    command.until_more_records(10)
    assert command.stop(signal.SIGTERM).status == 0
    assert all(map(shows_the_face, command.records))
    assert command.records[0]["source"] == (name := Camera(url).label)
    assert len(frames_of(tmp_path / f"127.0.0.1_{server.port}-{name[-6:]}.mp4")) >= 5
    written = [path for path in tmp_path.rglob("*") if path.suffix in (".mp4", ".jpg")]
    everything = command.stdout + command.stderr + "".join(f"{path}{path.read_bytes()}" for path in written)
    assert PASSWORD not in everything and "t0kenXYZ" not in everything
    wait_until(lambda: server.count("torn down by"))


@pytest.mark.parametrize(
    ("options", "transport"),
    [
        ({}, "udp"),
        ({"codec": "libx265"}, None),
        ({"codec": "mjpeg", "pixel_format": "yuvj420p"}, None),
        ({"sound": "aac"}, None),
        ({"sound": "pcm_mulaw", "codec": "libx265"}, "udp"),
    ],
)
def test_codecs_sound_and_transports(server, tmp_path, options, transport):
    server.publish(write_clip(tmp_path / "a.mov", **options))
    time.sleep(0.3)  # join between keyframes, as with a real camera
    assert all(shows_the_face(record_of(result)) for result in first(Camera(server.url(), transport=transport)))
    assert server.count(f"is reading from path 'open', with {(transport or 'tcp').upper()}, 1 track")


@pytest.mark.parametrize(
    ("auth", "password", "written"),
    [
        ("basic", "p@ss#1", "p@ss#1"),
        ("digest", "p@ss#1", "p%40ss%231"),
        ("digest", "a+b&c", None),
        ("basic", "a+b", "a+b"),
    ],
)
def test_awkward_passwords(idle_server, clip, monkeypatch, auth, password, written):
    idle_server.auth, idle_server.password = auth, password
    idle_server.start().publish(clip, "cam")
    monkeypatch.setenv("CAM_PASSWORD", password)
    url = idle_server.url("cam", f"cam:{written}" if written else "cam")
    assert first(Camera(url, password_env=None if written else "CAM_PASSWORD"))


def test_tls_is_verified_unless_turned_off(need, idle_server, clip, start):
    need("openssl")
    idle_server.enable_tls()
    idle_server.start().publish(clip)
    url = f"rtsps://127.0.0.1:{idle_server.tls_port}/open"
    untrusted = start("watch", url, "--jsonl", "-")
    assert first(Camera(url, ca_file=str(idle_server.certificate)))
    assert first(Camera(url, verify_tls=False))
    untrusted.until_said("--ca-file")
    assert not untrusted.records


def test_a_refused_password_is_not_retried(run, server):
    command = run("watch", server.url("cam", "cam:hunter2"), server.url("cam"), "--no-window")
    assert command.status == 77
    assert "refused the user name or password" in command.stderr
    assert "wants a user name and password" in command.stderr
    assert "hunter2" not in command.stderr
    assert server.count("] opened") <= 4  # one attempt each, and one more if the refusal came after our timeout


def test_a_traceback_holds_no_password(server):
    url = server.url("cam", "cam:hunter2")
    with pytest.raises(PasswordRefused) as caught, pyfacescan.watch(url) as results:
        next(results)
    assert caught.value.__context__ is None
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + repr(results.statuses)


def test_a_camera_that_worked_is_asked_again_after_a_refusal(server, clip, monkeypatch, caplog):
    monkeypatch.setattr(reader, "PASSWORD_RETRY_SECONDS", 6)
    server.publish(clip, "cam")
    with pyfacescan.watch(server.url("cam", f"cam:{PASSWORD}"), duration=60) as results:
        next(results)
        (status,) = results.statuses
        server.kill()
        server.password = "changed"
        server.start()
        wait_until(lambda: "password; trying again every" in caplog.text)
        attempts, frames = server.count("] opened"), status.frames
        time.sleep(1.2)
        assert server.count("] opened") == attempts
        server.kill()
        server.password = PASSWORD
        server.start().publish(clip, "cam")
        until(results, lambda result: result.frame >= frames)


def test_a_camera_that_starts_late_and_restarts(start, idle_server, clip):
    command = start("watch", idle_server.url(), "--jsonl", "-")
    command.until_said("connection refused")
    idle_server.start()
    wait_until(lambda: idle_server.count("] opened") >= 3)
    assert command.stderr.count("no stream at that path (404)") == 1
    idle_server.publish(clip)
    command.until_more_records()
    idle_server.kill()
    command.until_said("the camera ended the stream")
    idle_server.start().publish(clip)
    wait_until(lambda: idle_server.count("is reading from"), 5)
    command.until_more_records()
    assert command.stop().status == 0
    assert all(a["time"] < b["time"] and a["frame"] < b["frame"] for a, b in pairwise(command.records))


def test_no_frame_in_the_duration_is_a_failure(run, server):
    command = run("watch", server.url(), "--duration", 1)
    assert command.status == 1
    assert "no frame arrived" in command.stderr


def test_a_frozen_camera_holds_up_no_other_and_comes_back(start, server, clip, tmp_path):
    other = Server(tmp_path)
    try:
        other.start().publish(clip)
        server.publish(clip)
        command = start("watch", server.url(), other.url(), "--jsonl", "-", "--output", "{name}.mp4")

        def count(camera):
            return sum(record["source"] == Camera(camera.url()).label for record in command.records)

        command.until(lambda: count(server) > 4 and count(other))  # by when its rhythm is known
        server.freeze()
        before = count(other)
        command.until_said("has stopped sending frames")
        command.until_said("does not answer")
        assert "frames are flowing" not in command.stderr
        assert count(other) - before > 30
        before = count(server)
        server.thaw()
        command.until(lambda: count(server) > before + 5)
        server.freeze()
        command.until_more_records()
        asked = time.monotonic()
        assert command.stop().status == 0
        assert time.monotonic() - asked < network.TICK_SECONDS  # the blocked reader was not waited for
        assert [bool(frames_of(path)) for path in tmp_path.glob("*.mp4")] == [True, True]
    finally:
        other.kill()


def test_slow_cameras_are_not_taken_for_frozen(server, tmp_path, caplog):
    rare_keyframes = write_clip(tmp_path / "gop.mp4", frames=100, gop=100)
    server.publish(write_clip(tmp_path / "slow.mp4", fps=1, gop=1), "open-slow")
    server.publish(rare_keyframes, "open-gop")
    server.publish(
        rare_keyframes, "open-mute", alter=lambda packet: packet.is_keyframe or packet.pts * packet.time_base > 10
    )
    time.sleep(0.5)  # to miss the first keyframe
    with pyfacescan.watch(*(server.url(f"open-{name}") for name in ("slow", "gop", "mute")), duration=40) as results:
        until(results, lambda _: all(status.faces for status in results.statuses))
    assert results.statuses[0].frames >= 4
    assert [status.retries for status in results.statuses] == [0, 0, 0]
    assert not caplog.text


def test_a_change_of_resolution(server, tmp_path):
    in_band = {"x264-params": "repeat-headers=1"}
    server.publish(
        [write_clip(tmp_path / f"{n}.ts", portrait().resize((320 * n, 240 * n)), options=in_band) for n in (1, 2)]
    )
    with pyfacescan.watch(server.url(), duration=30) as results:
        for scale in (2, 1, 2):
            until(results, lambda result, scale=scale: shows_the_face(record_of(result), (scale, scale)))
    assert results.statuses[0].retries == 0


def test_damaged_and_lost_packets(server, tmp_path):
    chance, damaging = random.Random(1), []

    def damage(packet):
        if damaging:
            data = bytes(packet)
            packet.update(data[:5] + bytes(chance.randrange(2, 256) for _ in data[5:]))
        return not damaging or chance.random() < 0.7

    server.publish(write_clip(tmp_path / "a.mp4", fps=20, frames=20), alter=damage)
    with pyfacescan.watch(server.url(), duration=30) as results:
        next(results)
        damaging.append(True)
        time.sleep(1.5)
        damaging.clear()
        frames = results.statuses[0].frames
        until(results, lambda result: result.frame > frames + 12 and shows_the_face(record_of(result)))
    assert results.statuses[0].retries == 0


def test_a_decoder_that_cannot_keep_up_skips_ahead(server, clip, monkeypatch):
    decode = decoding.Decoder.decode
    monkeypatch.setattr(decoding.Decoder, "decode", lambda *arguments: time.sleep(0.3) or decode(*arguments))
    server.publish(clip)
    with pyfacescan.watch(server.url(), duration=30) as results:
        found = list(islice(results, 12))
    assert results.statuses[0].dropped > 5
    assert found[-1].frame > 20


def test_reconnecting_leaks_nothing(server, tmp_path, monkeypatch, request):
    monkeypatch.setattr(reader, "RETRY_SECONDS", 0.01)
    whole = network.demuxed
    monkeypatch.setattr(network, "demuxed", lambda container: islice(whole(container), 2))
    server.publish(write_clip(tmp_path / "a.mp4", fps=50, gop=1))
    # A frame is megabytes but one object to the collector, so a cycle would hold many of them for a long time.
    gc.disable()
    request.addfinalizer(gc.enable)
    process, counts = psutil.Process(), []
    with pyfacescan.watch(server.url(), duration=60) as results:
        for goal in (5, 45):
            until(results, lambda _, goal=goal: results.statuses[0].retries >= goal)
            frames = sum(type(each) is Frame for each in gc.get_objects())
            counts.append((process.num_threads(), process.num_fds(), frames))
    assert all(after < before + 20 for before, after in zip(*counts, strict=True)), counts

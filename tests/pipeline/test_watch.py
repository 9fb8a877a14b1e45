"""`watch`, as a library and as a command, on files played at their own speed."""

import gc
import os
import shutil
import signal
import threading
import time
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import numpy as np
import pytest
from PIL import Image
from rig.command import records_in
from rig.media import frames_of, portrait, shows_the_face, write_clip
from rig.waiting import wait_until

import pyfacescan
from pyfacescan.sources import SourceError


def readers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("pyfacescan reader")]


def test_files_play_at_their_own_speed(clip):
    began = time.monotonic()
    with pyfacescan.watch(clip, clip) as results:
        seen = list(results)
    assert time.monotonic() - began > 0.9
    assert {result.source for result in seen} == {str(clip), f"{clip} (2)"}
    assert [status.searched + status.dropped for status in results.statuses] == [10, 10]
    last = seen[-1]
    assert (last.frame, last.time, len(last.faces)) == (9, pytest.approx(0.9), 1)
    assert "image" not in vars(last)
    assert np.abs(last.image[..., ::-1] - np.asarray(portrait(), float)).mean() < 4


def test_a_slow_consumer_gets_the_newest_frame(long_clip):
    with pyfacescan.watch(long_clip) as results:
        (status,) = results.statuses
        for _ in range(3):
            next(results)
            wait_until(lambda goal=status.frames + 6: status.frames >= goal)
            received = status.frames
            assert next(results).frame >= received - 2
    assert status.dropped >= 12


def test_max_fps_is_not_dropping(long_clip):
    with pyfacescan.watch(long_clip, max_fps=5) as results:
        frames = [result.frame for result in islice(results, 5)]
    assert all(frame % 4 == 0 for frame in frames)
    assert results.statuses[0].dropped <= frames[-1] // 4 - 3


def test_a_forgotten_watch_stops_its_threads(long_clip):
    next(pyfacescan.watch(long_clip))
    gc.collect()
    wait_until(lambda: not readers())


def test_only_the_last_failure_is_raised(tmp_path, clip, caplog):
    (tmp_path / "bad.mp4").write_text("not a video")
    assert list(pyfacescan.watch(tmp_path / "bad.mp4", clip))[-1].frame == 9
    assert "bad.mp4: it is not a video" in caplog.text
    with pytest.raises(SourceError, match=r"bad\.mp4: it is not a video"):
        list(pyfacescan.watch(tmp_path / "bad.mp4"))


def test_demo_without_a_display(start):
    command = start("demo", "--jsonl", "-")
    command.until_said("fps, detection")
    command.until_more_records()
    assert command.stop().status == 0
    assert "there is no display; carrying on" in command.stderr
    assert max(len(record["faces"]) for record in command.records) == 2


def test_the_log_appends(run, tmp_path, clip):
    log = tmp_path / "faces.jsonl"
    log.write_text('{"torn')
    began = datetime.now(UTC) - timedelta(seconds=1)
    for _ in range(2):
        assert run("watch", clip, "--jsonl", log).status == 0
    torn, _, rest = log.read_text().partition("\n")
    records = records_in(rest)
    assert torn == '{"torn'
    assert all(map(shows_the_face, records))
    assert len({record["run"] for record in records}) == 2
    assert all(began < datetime.fromisoformat(record["utc"]) < datetime.now(UTC) for record in records)


def test_the_log_is_reopened_on_sighup(start, tmp_path, long_clip):
    log = tmp_path / "faces.jsonl"
    command = start("watch", long_clip, "--jsonl", log)
    command.until(lambda: log.exists() and log.read_text())
    rotated = log.rename(tmp_path / "old.jsonl")
    command.process.send_signal(signal.SIGHUP)
    command.until(lambda: log.exists() and log.read_text())
    assert command.stop(signal.SIGTERM).status == 0
    assert records_in(rotated.read_text())[-1]["frame"] < records_in(log.read_text())[0]["frame"]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_recording_plays_after_kill_9(start, tmp_path, long_clip, name):
    command = start("watch", long_clip, "--output", name, "--jsonl", "-")
    command.until_more_records(50)
    command.stop(signal.SIGKILL)
    assert len(frames_of(tmp_path / name)) >= 10


def test_keep_leaves_another_cameras_files(run, tmp_path, clip):
    shutil.copy(clip, tmp_path / "clip-back.mp4")
    run("watch", clip, "clip-back.mp4", "--snapshots", "faces")
    for path in tmp_path.glob("faces/*"):
        os.utime(path, (0, 0))
    run("watch", clip, "--snapshots", "faces", "--keep", 1)
    assert [path.name[:9] for path in tmp_path.glob("faces/*") if not path.stat().st_mtime] == ["clip-back"]


def test_segments_snapshots_and_keep(run, tmp_path):
    write_clip(tmp_path / "50% door.mp4", frames=25, sound="aac")
    arguments = ["watch", "50% door.mp4", "--segment", 1, "--snapshots", "faces"]
    for suffix in ("mp4", "mkv", "ts"):
        assert run(*arguments, "--output", f"video/%Y/{{name}}-%H%M.{suffix}").status == 0
        segments = sorted(tmp_path.glob(f"video/{datetime.now():%Y}/50% door-*.{suffix}"), key=os.path.getmtime)
        assert len(segments) == 3
        assert all(np.ptp([frame.time for frame in frames_of(path)]) < 1 for path in segments)
    snapshots = list(tmp_path.glob("faces/50% door-2*-*-id*.jpg"))
    assert len(snapshots) == len(list(tmp_path.glob("faces/*"))) == 3
    assert len(pyfacescan.Detector().detect(np.asarray(Image.open(snapshots[0]).convert("L")))) == 1

    old_snapshot, *recent = snapshots
    lookalike = old_snapshot.with_name("50% door-20200101-000000-id1.jpg")
    portrait().save(lookalike)
    copy = shutil.copy(segments[0], segments[0].with_stem(segments[0].stem + " keep"))
    for path in (old_snapshot, lookalike, copy, *tmp_path.glob("video/*/*")):
        os.utime(path, (0, time.time() - 3 * 86_400))
    write_clip(tmp_path / "50% door.mp4")
    for suffix in ("mp4", "mkv", "ts"):
        assert run(*arguments, "--output", f"video/%Y/{{name}}-%H%M.{suffix}", "--keep", 2).status == 0
    old = {path for path in tmp_path.rglob("*") if path.stat().st_mtime < time.time() - 86_400}
    assert old == {lookalike, copy}
    assert all(path.exists() for path in recent)


def test_several_sources_need_a_name_in_the_output(run, tmp_path, clip):
    assert "needs {name}" in run("watch", clip, clip, "--output", "a.mp4").stderr
    assert run("watch", clip, clip, "--output", "{name}.mkv").status == 0
    recordings = [frames_of(path) for path in tmp_path.glob("*.mkv")]
    assert len(recordings) == 2
    assert all(a.time < b.time for frames in recordings for a, b in pairwise(frames))
    assert "--overwrite" in run("watch", clip, "--output", "{name}.mkv").stderr
    assert "is an input" in run("watch", clip, "--jsonl", clip).stderr

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image
from rig.media import frames_of, portrait

from pyfacescan.archive.journal import Journal
from pyfacescan.storage.paths import Guard

OUTPUTS = ["--table", "out/a.csv", "--events", "out/a.jsonl", "--crops", "out/crops"]
COMMAND = ["detect", "archive", "--resume", *OUTPUTS]


def contents():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file() and ".resume" not in path.name}


def of_a_fresh_run(run, *more):
    shutil.rmtree("out")
    return run("detect", "archive", *OUTPUTS, *more), contents()


def spoil(path):
    """So that reading it again would show, though it looks unchanged."""
    status = path.stat()
    path.write_bytes(bytes(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_ends_as_one_that_never_stopped(run, start, archive, long_clip, number):
    shutil.copy(long_clip, archive / "b/p.mp4")
    Path("out").mkdir()
    fresh, expected = of_a_fresh_run(run, "--jsonl", "-")
    shutil.rmtree("out")
    # Nobody reads the pipe, so it stops in the middle of the long video.
    stopped = start(*COMMAND, "--jsonl", "-", stdout=subprocess.PIPE)
    stopped.until(lambda: list(Path("out/crops").rglob("p.mp4*")))
    assert "another run is using it" in run(*COMMAND).stderr
    stopped.stop(number)
    spoil(archive / "a1.jpg")
    spoil(archive / "b/one.mp4")
    resumed = run(*COMMAND, "--jsonl", "-")
    assert "6 files taken from the journal" in resumed.stderr
    assert (resumed.stdout, resumed.status, contents()) == (fresh.stdout, fresh.status, expected)


def test_changed_new_and_mended_inputs_and_lost_crops_are_noticed(run, archive):
    assert run(*COMMAND).status == 1
    Image.new("RGB", (64, 64)).save(archive / "a1.jpg")
    for name in ("a11.jpg", "b/x.jpg"):
        portrait().save(archive / name)
    Path("out/crops/archive/a3.jpg-1.jpg").write_bytes(b"")
    resumed, written = run(*COMMAND), contents()
    assert "a1.jpg: it has changed" in resumed.stderr and "6 files taken" in resumed.stderr and resumed.status == 0
    assert written == of_a_fresh_run(run)[1]


def test_an_input_that_is_away_loses_nothing(run, archive):
    run(*COMMAND)
    before = contents()
    (archive / "a0.jpg").rename("away.jpg")
    assert "no longer among the inputs: 1" in run(*COMMAND).stderr
    assert "a0.jpg" not in Path("out/a.csv").read_text()
    Path("away.jpg").rename(archive / "a0.jpg")
    assert "8 files taken" in run(*COMMAND).stderr and contents() == before


def test_a_cut_file_is_finished_and_still_reported(run, photo):
    photo.write_bytes(photo.read_bytes()[:-200])
    for _ in range(2):
        command = run("detect", "photo.jpg", "--jsonl", "a.jsonl", "--resume")
        assert "cut off" in command.stderr and command.status == 1
    assert "1 file taken" in command.stderr


def test_other_settings_are_refused_or_start_afresh(run, archive):
    run(*COMMAND)
    before = contents()
    refused = run(*COMMAND, "--every", 0.5)
    assert "other settings (--every was null, and is 0.5)" in refused.stderr and contents() == before
    assert "taken" not in run(*COMMAND, "--every", 0.5, "--overwrite").stderr
    assert contents() == of_a_fresh_run(run, "--every", 0.5)[1]


def test_overlays_resume(run, archive):
    command = ["detect", "archive", "--resume", "--output", "archive/boxed"]
    run(*command)
    kept = Path("archive/boxed/b/two.mp4").stat().st_mtime_ns
    Path("archive/boxed/b/one.mp4").unlink()
    assert "7 files taken" in run(*command).stderr
    assert len(frames_of("archive/boxed/b/one.mp4")) == 12
    assert Path("archive/boxed/b/two.mp4").stat().st_mtime_ns == kept


def test_resuming_replaces_no_file_of_someone_else(run, archive):
    Path("a.csv").write_text("precious")
    for _ in range(2):
        assert "pass --overwrite" in run("detect", "archive", "--resume", "--table", "a.csv").stderr
    Path("b.csv.resume").write_text("precious" * 100)
    assert "not a database" in run("detect", "archive", "--resume", "--table", "b.csv").stderr
    assert Path("a.csv").read_text() == "precious" and Path("b.csv.resume").read_text() == "precious" * 100


def test_version_1_of_the_journal(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "journal_v1.resume", tmp_path))
    with closing(Journal(path, {"--min-face": 24}, Guard([], False), False)) as journal:
        assert journal.claimed_for_the_run() == [Path("a.csv")]
        picture, result, failure = journal.replay("a.mp4")
    assert (picture.path, picture.id, failure.reason) == ("crops/a.mp4-id7.jpg", 7, "the file is cut off")
    assert (result.source, result.frame, result.time, result.width, result.height) == ("a.mp4", 2, 0.5, 640, 480)
    (face,) = result.faces
    assert (face.xyxy.tolist(), face.score, face.id, face.quality) == ([1, 2, 3, 4], 0.75, 7, 0.25)
    assert face.landmarks[4].tolist() == [8, 9] and (result.tracked.ended, result.tracked.cut) == ((3,), True)
    with closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(OSError, match="a newer pyfacescan"):
        Journal(path, {}, Guard([], False), False)

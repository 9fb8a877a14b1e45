"""Only what we wrote, where we wrote it, is ever deleted."""

import logging
import os
import shutil
import time
from pathlib import Path

import pytest

from pyfacescan.storage.atomic import replacing, write_whole
from pyfacescan.storage.paths import Guard, Pattern
from pyfacescan.storage.retention import DAY_SECONDS, Retention
from pyfacescan.storage.shelf import Shelf


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shelf(Pattern("video/{name}/%Y-%m-%d/%H%M%S.mp4"), "door", Guard([], overwrite=False))


def write(shelf, days_ago, finished=True):
    then = time.time() - days_ago * DAY_SECONDS
    path = shelf.create(then)
    path.write_bytes(shelf.mark_of(path).encode().ljust(1000))
    os.utime(path, (then, then))
    if finished:
        shelf.release(path)
    return path


@pytest.mark.parametrize("aside", ["video/door/evidence", "video/door/2001-01-01", "elsewhere"])
@pytest.mark.parametrize("how", ["copy", "hard link", "move", "move and link back"])
def test_what_was_set_aside_stays(shelf, aside, how):
    old = write(shelf, 20)
    if how.startswith("move"):
        old.parent.rename(aside)
    else:
        shutil.copytree(old.parent, aside, copy_function=shutil.copy2 if how == "copy" else os.link)
    if how.endswith("back"):
        old.parent.symlink_to(Path(aside).absolute())
    Retention({shelf: 14}).sweep()
    assert Path(aside, old.name).exists()
    assert old.exists() == how.endswith("back")


def test_deleting_is_logged_and_leaves_no_empty_folder(shelf, caplog):
    caplog.set_level(logging.INFO, "pyfacescan")
    old, beside_notes, recent, still_open = (write(shelf, days, days != 40) for days in (20, 30, 1, 40))
    beside_notes.with_name("notes.mp4").touch()
    Path("video/door/empty").mkdir()
    (retention := Retention({shelf: 14})).on_delete.append((deleted := []).append)
    retention.sweep()
    assert deleted == [beside_notes, old]
    assert all(f"deleted {path}" in caplog.text for path in deleted)
    assert set(Path("video/door").iterdir()) == {
        Path("video/door/empty"),
        *(path.parent for path in (beside_notes, recent, still_open)),
    }


def test_the_oldest_go_first_when_all_are_too_large(shelf):
    paths = [write(shelf, days) for days in (5, 4, 3)]
    paths[0].with_name("stranger.mp4").write_bytes(bytes(10_000))
    retention = Retention({shelf: None}, 3500)
    retention.sweep()
    assert all(path.exists() for path in paths)
    paths += [write(shelf, 2), write(shelf, 1, finished=False)]
    retention.sweep()
    assert [path.exists() for path in paths] == [False, False, True, True, True]


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    write_whole(path := tmp_path / "a.jpg", b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as unfinished:
        unfinished.write_bytes(b"ne")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")

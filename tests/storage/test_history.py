import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig.visits import NOON, event, jpeg, visit, write_history
from rig.waiting import wait_until

from pyfacescan.sinks.history import HistoryWriter
from pyfacescan.sinks.outlet import Outlet
from pyfacescan.storage.history import MOST_IN_MEMORY, History

DAY = 86_400


def rows(path, columns="id"):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT {columns} FROM visits ORDER BY started").fetchall()


def test_a_file_of_version_1_opens_whole(tmp_path):
    history = History(Path(shutil.copy(Path(__file__).with_name("history_v1.db"), tmp_path)))
    best = {"time": 1.0, "box": [82, 58, 148, 138], "score": 0.99, "quality": 0.8}
    files = tmp_path / "faces/door.jpg", Path("/video/door.mp4"), 4.5
    assert [each[:10] for each in history.newest(10)] == [
        ("0000000000000002", "Tür", NOON + 120, 5.0, "interrupted", 2, best, None, None, None),
        ("0000000000000001", "door", NOON + 60, 5.0, "ended", 1, best, *files),
    ]
    assert [each[:2] for each in history.pictures("0000000000000001").values()] == [b"\xff\xd8"]
    history.save(visit(3))
    assert [each.id for each in history.changed(2, 10)] == [3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", "needs a newer"),
        ("PRAGMA application_id = 0", "another program's"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_for_us_is_left_alone(tmp_path, change, message):
    path = tmp_path / "visits.db"
    if change:
        with closing(sqlite3.connect(write_history(path, [visit(1, state="open")]))) as database:
            database.execute(change)
    else:
        path.write_text("my notes\n" * 50)
    before = path.read_bytes()
    with pytest.raises(OSError, match=message):
        History(path)
    assert path.read_bytes() == before


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 3)), max_size=12),
    st.integers(1, 4),
    st.sampled_from([None, "a"]),
)
def test_pages_give_each_visit_once(made, limit, source):
    history, visits = History(), [visit(number, name, NOON + second) for number, (name, second) in enumerate(made)]
    history.save(*visits)
    found, before = [], None
    while page := history.newest(limit, source, NOON + 1, before):
        found, before = found + page, (page[-1].started, page[-1].visit)
    wanted = sorted((each.started, each.id) for each in visits if source in (None, each.source) and each.started > NOON)
    assert [(each.started, each.id) for each in found] == wanted[::-1]


def test_the_first_page_costs_the_same_however_many_are_stored():
    def steps(count):
        history, taken = History(), []
        history._writer.executemany(
            "INSERT INTO visits (visit, source, started, duration, state, best) VALUES (?, ?, ?, 1, '', '0')",
            [(number, number < 70, number) for number in range(count)],
        )
        history._writer.execute("INSERT INTO pictures SELECT visit, 'x' FROM visits")
        history._writer.set_progress_handler(lambda: taken.append(1), 10)
        for source in (None, "1"):
            assert len(history.newest(60, source)) == len(history.newest(60, source, before=(65, ""))) == 60
        assert len(history.changed(count - 3, 60)) == 3 and history.counts(0, 50, 10)
        return len(taken)

    assert steps(5000) < 1.1 * steps(100)


def test_without_a_file_the_latest_are_held():
    history = History()
    history.save(*map(visit, range(MOST_IN_MEMORY + 5)), jpeg=b"x")
    assert [each.id for each in history.newest(10_000)] == list(range(MOST_IN_MEMORY + 4, 4, -1))
    assert list(history.pictures(visit(4).visit, visit(5).visit)) == [visit(5).visit]


def test_a_visit_is_one_row_from_its_start_to_its_end(tmp_path):
    writer = HistoryWriter(history := History(tmp_path / "new" / "v.db"), {})
    name, odd = os.fsdecode(b"caf\xe9"), tmp_path / "new" / os.fsdecode(b"caf\xe9.mp4")
    writer.write(writer.accept(event("start", source=name, clip=str(odd), clip_time=5.0)))
    assert [(each.state, each.has_picture) for each in history.newest(9)] == [("open", True)]
    writer.write(writer.accept(event("end", source=name, duration=7.0, snapshot="a.jpg")))
    (kept,) = history.newest(9)
    assert (kept.state, kept.started, kept.duration, kept.best["time"]) == ("ended", NOON, 7.0, 7.0)
    assert (kept.snapshot, kept.clip, kept.clip_time) == (Path.cwd() / "a.jpg", odd, 5.0)


def test_a_visit_goes_with_its_last_file(tmp_path):
    history, (a, b, clip) = History(tmp_path / "v.db"), (tmp_path / name for name in ("a.jpg", "b.jpg", "c.mp4"))
    history.save(visit(1, snapshot=a, clip=clip), visit(2, clip=clip), visit(3, snapshot=b, state="open"), visit(4))
    assert history.forget(clip) + history.forget(b) == 1
    assert [(each.id, each.snapshot, each.clip) for each in history.newest(9)] == [
        (4, None, None),
        (3, None, None),
        (1, a, None),
    ]
    assert history.forget(a) == 1


def test_keep_removes_rows_and_their_pictures(run, tmp_path, clip):
    now, mark = time.time(), b"an old visitor's face"
    old = [visit(number, started=now - 3 * DAY) for number in range(450)]
    write_history(tmp_path / "v.db", old, mark)
    stay = [visit(500, "elsewhere", now - 4 * DAY), visit(501, started=now - 3 * DAY, duration=2.0 * DAY)]
    write_history(tmp_path / "v.db", stay)
    (tmp_path / "c.toml").write_text(f"history = 'v.db'\nkeep = 2\n[[camera]]\nname = 'door'\nurl = '{clip}'")
    assert run("watch", "--config", "c.toml").status == 0
    assert rows(tmp_path / "v.db", "id >= 500, state") == [(1, "ended"), (1, "ended"), (0, "ended")]
    assert not any(mark in path.read_bytes() for path in tmp_path.glob("v.db*"))


def test_keep_size_removes_the_rows_of_what_it_deletes(run, start, tmp_path, clip, long_clip):
    def arguments(video):
        (tmp_path / "c.toml").write_text(f"[[camera]]\nname = 'door'\nurl = '{video}'")
        return "watch", "--config", "c.toml", "--history", "v.db", "--snapshots", "faces"

    run(*arguments(clip))
    ((first, snapshot),) = rows(tmp_path / "v.db", "visit, snapshot")
    assert (tmp_path / snapshot).exists()
    command = start(*arguments(long_clip), "--keep-size", "1K")
    command.until(lambda: (first,) not in rows(tmp_path / "v.db", "visit"))
    assert not (tmp_path / snapshot).exists()


def test_a_crash_loses_no_visit_and_leaves_none_open(start, run, tmp_path, clip, long_clip):
    path = write_history(tmp_path / "v.db", [])
    command = start("watch", long_clip, "--history", path)
    command.until(lambda: rows(path, "state") == [("open",)])
    command.stop(signal.SIGKILL)
    assert run("watch", clip, "--history", path).status == 0
    assert rows(path, "state, visit IN (SELECT visit FROM pictures)") == [("interrupted", 1), ("ended", 1)]


def test_a_clip_that_is_overwritten_is_no_longer_named(run, tmp_path, clip):
    for _ in range(2):
        assert run("watch", clip, "--history", "v.db", "--record", "all.mp4", "--overwrite").status == 0
    assert rows(tmp_path / "v.db", "clip") == [(None,), ("all.mp4",)]


def test_a_locked_or_removed_history_is_noticed_and_tried_again(tmp_path):
    path = tmp_path / "kept" / "v.db"
    outlet = Outlet(HistoryWriter(History(path), {}))
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        outlet.put(event("end", 1))
        wait_until(lambda: "locked" in outlet.status.reason)
    wait_until(lambda: outlet.status.is_up)
    assert (rows(path), outlet.status.lost) == ([(1,)], 0)
    shutil.rmtree(path.parent)
    outlet.put(event("end", 2, picture=jpeg()))
    outlet.close()
    assert (rows(path), outlet.status.lost) == ([(2,)], 1)


def test_a_visit_whose_end_was_dropped_does_not_stay_open():
    writer = HistoryWriter(history := History(), {})
    first, _, second = (writer.accept(event(*each)) for each in (("start", 1), ("end", 1), ("start", 2)))
    writer.write(first)
    writer.write(second)
    assert [each.state for each in history.newest(9)] == ["open", "interrupted"]


def test_a_history_that_cannot_be_written_at_the_start_stops_nothing(start, tmp_path, long_clip):
    path = write_history(tmp_path / "v.db", [])
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        command = start("watch", long_clip, "--history", path, "--events", "-")
        command.until_said("database is locked")
        command.until(lambda: command.records)
    command.until(lambda: rows(path, "state") == [("open",)])
    assert command.stop().status == 0


def test_lines_are_not_added_to_the_history(run, clip):
    assert "a file of its own" in run("watch", clip, "--history", "v.db", "--events", "./v.db").stderr

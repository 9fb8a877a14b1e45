"""The command line and cameras.toml fill the same settings, and mistakes are told from bugs."""

import pytest

from pyfacescan.apps import watch
from pyfacescan.apps.main import _parse, main
from pyfacescan.apps.options import settings_from
from pyfacescan.sources.config import SHARED_KEYS


def test_every_option_of_watch_is_a_key():
    assert vars(_parse(["watch"])).keys() - SHARED_KEYS == {"run", "sources", "config"}


def test_a_cameras_key_comes_first_and_the_top_of_the_file_last(tmp_path):
    path = tmp_path / "c.toml"
    top = "window = false\nserve = 8080\nkeep_size = '1.5G'\nthreshold = 0.6\nmin_face = 30\nmax_fps = 5\n"
    path.write_text(top + "[[camera]]\nurl = 0\nthreshold = 0.8\n[[camera]]\nurl = 1\n")
    args = _parse(["watch", "2", "--config", str(path), "--threshold", "0.7", "--max-fps", "6"])
    settings, cameras = settings_from(args, args.sources)
    assert (settings.window, settings.address, settings.keep_bytes) == (False, ("127.0.0.1", 8080), 3 << 29)
    assert [(each.threshold, each.max_fps, each.min_face) for each in cameras] == [(0.8, 6, 30), *[(0.7, 6, 30)] * 2]


@pytest.fixture
def run_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("pyfacescan.apps.terminal.show_log", lambda: None)
    return lambda *words: main(list(map(str, words)))


@pytest.mark.parametrize(
    ("top", "own", "words"),
    [
        ("jsonl = 3", "", "c.toml: Expected `str | null`, got `int` - at `jsonl`"),
        ("max-fps = 3", "", "is `max_fps` meant?"),
        ("max_fps = nan", "", "c.toml: max_fps is nan"),
        ("keep_size = '50'", "", "with its unit"),
        ("serve = 'http://a:1'", "", "serve is not PORT"),
        ("url = 'a'", "", "belongs under a [[camera]]"),
        ("", "serve = 8080", "camera 1: `serve` holds for the whole run"),
        ("", "threshold = 70", "camera 1: threshold is 70"),
        ("", "zones = [[[0.1, 0.1], [0.9, 0.1], [0.5, 0.9]]]", "in pixels"),
        ("", "zones = [[0, 0], [90, 0], [50, 90]]", "`zones[0][0]`"),
        ("min_face = 40", "max_face = 30", "max_face is 30"),
        ("", "model = 'nonesuch'", "nonesuch"),
        ("", "record = 'rtsp://me:hunter2@cam.test/'", "camera 1: `record` cannot be a URL; is `record_url` meant?"),
        ("record = 'a.avi'", "", "the name of a video"),
        ("record_on = 'visits'", "", "--record-on needs --record"),
        ("record = 'a.mp4'\nkeep = 3", "", "--keep needs"),
        ("events = '-'", "track = false", "--events needs tracking"),
        ("[[", "", "not valid TOML"),
    ],
)
def test_a_bad_file_is_status_2(run_here, tmp_path, capsys, clip, top, own, words):
    (tmp_path / "c.toml").write_text(f"{top}\n[[camera]]\nurl = '{clip}'\n{own}\n")
    assert run_here("watch", "--config", "c.toml") == 2
    assert words in capsys.readouterr().err


def test_cameras_whose_files_look_alike_must_keep_them_equally_long(run_here, tmp_path, capsys, clip):
    cameras = (f"[[camera]]\nurl = '{clip}'\n{own}\n" for own in ("name = 'a b'\nkeep = 1", "name = 'a/b'"))
    (tmp_path / "c.toml").write_text("snapshots = 'faces'\n" + "".join(cameras))
    assert run_here("watch", "--config", "c.toml") == 2
    assert "a b and a/b differ in `keep`" in capsys.readouterr().err


@pytest.mark.parametrize(
    "words",
    [
        *(f"watch a.mp4 --{option}" for option in ("record", "snapshots", "events", "history", "config", "model")),
        *("detect a.mp4 --crops", "blur a.mp4 --output", "profile --plot", "evaluate"),
    ],
)
def test_a_url_in_place_of_a_path_is_refused_and_not_shown(run_here, tmp_path, capsys, words):
    with pytest.raises(SystemExit, match="2"):
        run_here(*words.split(), "rtsp://me:hunter2@cam.test/live")
    message = capsys.readouterr().err
    assert "a path is wanted" in message and "hunter2" not in message and not list(tmp_path.iterdir())


def test_a_missing_file_is_status_2(run_here):
    assert run_here("watch", "--config", "c.toml") == 2


@pytest.mark.parametrize("argument", [None, "not a number"])
def test_our_own_bugs_are_not_blamed_on_the_user(run_here, monkeypatch, argument):
    monkeypatch.setattr(watch, "open_run", lambda *_: int(argument))
    with pytest.raises((TypeError, ValueError)):
        run_here("watch", "a.mp4")

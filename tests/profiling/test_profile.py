import dataclasses
import json
import subprocess
import sys
import time

import pytest
from PIL import Image
from rig.cameras import RtspCamera
from rig.media import portrait, write_clip

from pyfacescan import Detector, simd_target
from pyfacescan.cores import usable_cores
from pyfacescan.profiling.advice import advise
from pyfacescan.profiling.feed import Feed
from pyfacescan.profiling.load import CameraLoad, Load, verdict
from pyfacescan.profiling.machine import Meter
from pyfacescan.profiling.measure import DECODING, DRAWING, PYTHON, WAITING, measure
from pyfacescan.profiling.plot import figure_of
from pyfacescan.profiling.sweep import Trial
from pyfacescan.render.overlay import Overlay
from pyfacescan.sources import Camera
from pyfacescan.sources.files import FileSource
from pyfacescan.sources.v4l2 import Mode
from pyfacescan.tracker import Tracker

MODES = [Mode("yuyv422", 640, 480, 30), Mode("yuyv422", 1280, 720, 10), Mode("mjpeg", 320, 240, 30)]


def measured_on(path, track=True):
    return measure(Feed(Camera(str(path))), Detector(), track, seconds=30)


def test_json_plot_and_sweep(run, tmp_path):
    report = json.loads(run("profile", "--json", "--sweep", "--plot", "plot.png", "--min-face", 30).stdout)
    stages = report["stages"]
    assert {WAITING, DECODING, "change detection", PYTHON, DRAWING} <= set(stages)
    assert all(0 <= stage["median_ms"] <= stage["p95_ms"] <= stage["p99_ms"] for stage in stages.values())
    assert any(stage["survivors"] for stage in stages.values())
    assert report["simd"] == simd_target()
    found = {(trial["setting"], trial["value"]): trial["faces_per_frame"] for trial in report["sweep"]}
    assert found["min face", "24 px"] > found["min face", "160 px"]
    current = [trial["value"] for trial in report["sweep"] if trial["is_current"]]
    assert current == ["30 px", "640x360", str(report["threads"]), "default", "on"]
    assert Image.open(tmp_path / "plot.png").height > 800
    assert "--overwrite" in run("profile", "--plot", "plot.png").stderr


@pytest.mark.parametrize(
    ("owner", "method", "stage"),
    [(Overlay, "bgr", DRAWING), (Tracker, "step", PYTHON), (FileSource, "frames", WAITING)],
)
def test_a_delay_shows_in_its_own_stage_and_in_no_other(clip, monkeypatch, owner, method, stage):
    original = getattr(owner, method)

    def delayed(*arguments, **options):
        if method == "frames":
            return (time.sleep(0.1) or frame for frame in original(*arguments, **options))
        time.sleep(0.1)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, delayed)
    assert [name for name, each in measured_on(clip).stages.items() if each.median_ms > 90] == [stage]


def test_the_engines_own_timers_cover_its_work(tmp_path):
    """What they miss, or count twice, ends up in Python's remainder."""
    measured = measured_on(write_clip(tmp_path / "a.mp4", portrait().resize((1920, 1440))), track=False)
    times = {name: stage.median_ms for name, stage in measured.stages.items()}
    engine = sum(ms for name, ms in times.items() if name not in (WAITING, DECODING, PYTHON, DRAWING))
    assert 0 < times[PYTHON] < engine / 2


def test_at_80_columns_no_word_is_broken(run, photo):
    narrow = {"COLUMNS": "80", "TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "dumb"}
    shown = run("profile", photo.name, "--no-window", "--sweep", env=narrow).stdout
    assert max(map(len, shown.splitlines())) <= 80 and "…" not in shown
    assert "Python around the core" in shown and DRAWING not in shown.split("Setting")[0]
    assert shown.count("current") == 4 and shown.rstrip().endswith(".")


def test_the_legend_covers_no_data(clip):
    figure = figure_of(measured_on(clip), [Trial("model", "default", 100, 1, True)])
    figure.draw_without_rendering()
    (legend,) = [axes.get_legend() for axes in figure.axes if axes.get_legend()]
    assert len(figure.axes) == 3
    assert not any(legend.get_window_extent().overlaps(axes.get_window_extent()) for axes in figure.axes)


def test_an_rtsp_camera(run, server, clip):
    server.publish(clip)
    report = json.loads(run("profile", server.url(), "--json", "--duration", 2).stdout)
    assert report["source_fps"] == pytest.approx(10, abs=3)
    assert report["bottleneck"].startswith("The camera itself sends")


def test_how_many_fit_leaves_the_users_files_and_listeners_alone(run, tmp_path):
    with RtspCamera(write_clip(tmp_path / "a.ts")) as camera, RtspCamera(camera.clip) as listener:
        (work := tmp_path / "work").mkdir()
        (tmp_path / "cameras.toml").write_text(f"""
            jsonl = "work/faces.jsonl"
            history = "work/visits.db"
            mqtt = "mqtt://127.0.0.1:{listener.port}"
            webhook = "http://127.0.0.1:{listener.port}/"
            serve = {listener.port}
            snapshots = "work/faces"
            record = "work/{{name}}/%H%M%S.mp4"
            keep = 1
            [[camera]]
            name = "door"
            url = "{camera.url}"
            output = "work/door.mkv"
            [[camera]]
            name = "yard"
            url = "{camera.url}"
            max_fps = 2
        """)
        command = run("profile", "--config", "cameras.toml", "--duration", 2, "--json")
    assert command.status == 0, command.stderr
    load = json.loads(command.stdout)["load"]
    door, yard = load["cameras"]
    assert (door["source"], door["state"]) == ("door", "live") and door["fps"] > yard["fps"] > 0
    assert load["fit"] == int(2 * 80 * load["cores"] / load["cpu_percent"])
    assert not list(work.iterdir()) and not listener.connections


@pytest.mark.parametrize(
    ("changes", "dropped", "words"),
    [
        ({}, 0, "About 12 such cameras fit on this machine."),
        ({"fit_in_one_process": 5}, 0, "at most 5 to a process"),
        ({"others_share": 0.6}, 0, "this is rough"),
        ({}, 50, "do not fit: 40% of the frames"),
        ({"others_share": 0.6}, 50, "too busy to tell"),
    ],
)
def test_the_verdict(changes, dropped, words):
    load = Load([CameraLoad("door", "live", 25, 25, dropped, 0.05)], 5, 2, 13, 0.0, 100, 12, 12)
    assert words in verdict(dataclasses.replace(load, **changes))


@pytest.mark.skipif(sys.platform != "linux" or usable_cores() > 8, reason="it needs Linux, and few cores to fill")
def test_other_programs_are_noticed():
    spin = "import time\nend = time.time() + 0.7\nwhile time.time() < end: pass"
    meter = Meter()
    for process in [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(usable_cores())]:
        process.wait()
    assert meter.read().others_share > 0.5


@pytest.mark.parametrize(
    ("busiest", "changes", "modes", "words"),
    [
        ([WAITING], {"kind": "webcam", "source_fps": 9}, MODES, "sends 9 fps"),
        ([WAITING], {"kind": "webcam", "source_fps": 15}, MODES, "its mode has 30 fps, so more light"),
        ([WAITING], {"kind": "webcam", "source_fps": 30}, MODES, "no faster mode"),
        ([WAITING], {"kind": "webcam", "source_fps": 10}, [MODES[1], *MODES], "--size 640x480 --fps 30"),
        ([DECODING], {"kind": "rtsp"}, (), "sub-stream"),
        ([DRAWING], {}, (), "--no-window"),
        ([PYTHON], {"tracking": False}, (), "--no-track"),
        ([PYTHON], {"small_face": 100}, (), "--min-face 80 would be faster and still find them"),
        ([PYTHON], {"small_face": 25}, (), "--min-face 48"),
        ([PYTHON, DECODING], {}, (), "Decoding and detection are level"),
        ([DECODING], {"others_share": 0.5}, (), "too busy to tell"),
    ],
)
def test_advice_follows_the_measurements(clip, busiest, changes, modes, words):
    measured = measured_on(clip)
    for name, stage in measured.stages.items():
        stage.share = 0.9 / len(busiest) if name in busiest else 0.005
    changes = {"decoding_share": measured.stages[DECODING].share, "others_share": 0.0} | changes
    assert words in advise(dataclasses.replace(measured, **changes), modes=modes)

import dataclasses
import json

import pytest
from PIL import Image

from pyfacescan import Detector, simd_target
from pyfacescan.profiling.advice import advise
from pyfacescan.profiling.feed import Feed
from pyfacescan.profiling.measure import DECODING, DRAWING, WAITING, measure
from pyfacescan.sources import Camera


def test_json_plot_and_sweep(run, tmp_path):
    report = json.loads(run("profile", "--json", "--sweep", "--plot", "plot.png").stdout)
    stages = report["stages"]
    assert {WAITING, DECODING, "luma", "change detection", "integrals", "cell planes", "trees", DRAWING} <= set(stages)
    assert sum(stage["mean_ms"] for stage in stages.values()) == pytest.approx(1000 / report["fps"], rel=0.05)
    assert all(0 <= stage["median_ms"] <= stage["p95_ms"] <= stage["p99_ms"] for stage in stages.values())
    assert stages["trees"]["survivors"] > 0
    assert report["simd"] == simd_target()
    found = {(trial["setting"], trial["value"]): trial["faces_per_frame"] for trial in report["sweep"]}
    assert {setting for setting, _ in found} == {"min face", "resolution", "threads", "model", "tracking"}
    assert found["min face", "24 px"] > found["min face", "160 px"]
    assert Image.open(tmp_path / "plot.png").width > 1000
    assert "--overwrite" in run("profile", "--plot", "plot.png").stderr


def test_the_table_for_a_still(run, photo):
    lines = run("profile", photo, "--no-window").stdout.splitlines()
    assert any(line.split()[:1] == ["trees"] for line in lines)
    assert not any(DRAWING in line for line in lines)
    assert "dominates" in lines[-1]


def test_an_rtsp_camera(run, server, clip):
    server.publish(clip)
    report = json.loads(run("profile", server.url(), "--json", "--duration", 2).stdout)
    assert report["source_fps"] == pytest.approx(10, abs=3)
    assert sum(stage["share"] for stage in report["stages"].values()) == pytest.approx(1, abs=0.05)
    assert report["bottleneck"].startswith("The camera itself sends")


@pytest.mark.parametrize(
    ("busiest", "changes", "words"),
    [
        (WAITING, {"kind": "webcam", "source_fps": 9}, "itself sends 9 fps"),
        (DECODING, {"kind": "rtsp"}, "sub-stream"),
        (DRAWING, {}, "--no-window"),
        ("trees", {"tracking": False}, "--no-track"),
        ("trees", {"small_face": 100}, "--min-face 80 would be faster and still find them"),
        ("trees", {"small_face": 25}, "--min-face 48"),
    ],
)
def test_advice_follows_the_measurements(clip, busiest, changes, words):
    measured = measure(Feed(Camera(str(clip))), Detector(), track=True, seconds=30)
    for name, stage in measured.stages.items():
        stage.share = 0.9 if name == busiest else 0.005
    assert words in advise(dataclasses.replace(measured, decoding_share=measured.stages[DECODING].share, **changes))

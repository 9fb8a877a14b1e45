import subprocess

import numpy as np
import pytest
from PIL import ImageGrab
from rig.media import portrait
from rig.screen import close_window, virtual_display


@pytest.fixture(scope="module")
def display(need):
    need("Xvfb", "xdotool")
    with virtual_display() as name:
        yield name


def xdotool(display, *arguments):
    return subprocess.run(["env", f"DISPLAY={display}", "xdotool", *arguments], capture_output=True, text=True).stdout


@pytest.mark.parametrize(("ending", "mirror"), [("q", False), ("Escape", True), ("close", False)])
def test_the_window_shows_the_overlay_and_ends_the_run(start, display, long_clip, ending, mirror):
    command = start("watch", long_clip, "--jsonl", "-", *["--mirror"] * mirror, env={"DISPLAY": display})
    window = command.until(lambda: xdotool(display, "search", "--onlyvisible", "--name", "pyfacescan: ")).split()[0]

    def shows_the_overlay():
        xdotool(display, "windowmove", window, "0", "0")
        shown = np.asarray(ImageGrab.grab((0, 0, 320, 240), xdisplay=display), float)[:, :: -1 if mirror else 1]
        change = np.abs(shown - np.asarray(portrait())).mean(axis=2)
        left, top, _, bottom = map(round, command.records[-1]["faces"][0]["box"])
        return np.median(change[:, :200]) < 6 and change[top:bottom, left - 2 : left + 4].max(axis=1).mean() > 30

    command.until(shows_the_overlay)
    if ending == "close":
        close_window(display, int(window))
    else:
        xdotool(display, "windowfocus", "--sync", window, "key", ending)
    command.process.wait(20)
    assert command.status == 0
    assert "no window" not in command.stderr


@pytest.mark.parametrize(("broken_opencv", "words"), [(True, "OpenCV does not load"), (False, "cannot be opened")])
def test_without_a_window_it_carries_on(start, tmp_path, long_clip, broken_opencv, words):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1')")
    env = {"DISPLAY": "no display"} | ({"PYTHONPATH": str(tmp_path)} if broken_opencv else {})
    command = start("watch", long_clip, "--jsonl", "-", env=env)
    command.until_said(words)
    command.until_more_records()
    assert command.stop().status == 0

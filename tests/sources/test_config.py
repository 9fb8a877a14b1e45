import pytest
from rig.media import FACE

from pyfacescan.sources import Camera, load_cameras

CONFIG = """
[[camera]]
name = "Tür"
url = "rtsp://admin@cam.test/stream"
password_env = "DOOR_PASSWORD"
min_face = 40
ignore = [[0, 0, 100, 50.5]]

[[camera]]
url = 0
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_reading(tmp_path, encoding, newline):
    (tmp_path / "c.toml").write_text(CONFIG, encoding, newline=newline)
    door = Camera("rtsp://admin@cam.test/stream", "Tür", "DOOR_PASSWORD", 40, ((0, 0, 100, 50.5),))
    assert load_cameras(tmp_path / "c.toml") == [door, Camera(0)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("min_face = 40", "minface = 40", "camera 1: unknown key `minface`; is `min_face` meant"),
        ("min_face = 40", 'min_face = "40"', "camera 1: .*got `str`.*`min_face`"),
        ("min_face = 40", "min_face = 4", "camera 1: min_face is 4"),
        ("min_face = 40", "min_face 40", "line 6"),
        ("min_face = 40", 'password = "hunter2"', "camera 1: .*unknown key `password`"),
        ("100, 50.5", "0.5, 0.5", "camera 1: ignore .* in pixels"),
        ("100, 50.5", "100", r"camera 1: .*`ignore\[0\]`"),
        ("url = 0", 'name = "x"', "camera 2: .*`url`"),
        ("url = 0", 'url = 0\nname = "Tür"', "camera 2: .*used twice"),
        ("[[camera]]\nurl", "[[cameras]]\nurl", "unknown key `cameras`"),
        (CONFIG, "", "no cameras"),
    ],
)
def test_a_mistake_names_its_place(tmp_path, old, new, words):
    (tmp_path / "c.toml").write_text(CONFIG.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=rf"c\.toml: .*{words}") as caught:
        load_cameras(tmp_path / "c.toml")
    assert "hunter2" not in str(caught.value)


def test_each_camera_gets_its_own_settings(run, tmp_path, clip):
    settings = {
        "plain": "",
        "far": "min_face = 200",
        "masked": f"ignore = [{list(FACE)}]",
        "aside": "ignore = [[250, 0, 320, 240]]",
    }
    tables = (f"[[camera]]\nname = '{name}'\nurl = '{clip}'\n{line}\n" for name, line in settings.items())
    (tmp_path / "c.toml").write_text("".join(tables))
    records = run("watch", "--config", "c.toml", "--jsonl", "-").records
    assert {record["source"] for record in records} == set(settings)
    assert {record["source"] for record in records if record["faces"]} == {"plain", "aside"}

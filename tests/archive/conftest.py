import pytest
from PIL import Image
from rig.media import portrait, write_clip


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """The working folder, with `archive/`: six photographs of which one has no face, two videos and a bad file."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "archive/b").mkdir(parents=True)
    for number in range(5):
        portrait().rotate(number, translate=(10 * number, 0)).save(folder.parent / f"a{number}.jpg", quality=95)
    Image.new("RGB", (64, 64), "grey").save(folder / "wall.png")
    write_clip(folder / "one.mp4", frames=12)
    write_clip(folder / "two.mkv", portrait().rotate(0, translate=(60, 0)), frames=8)
    (folder / "x.jpg").write_text("not a picture")
    return folder.parent

import os
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rig.media import portrait, write_clip

import pyfacescan
from pyfacescan import Detector
from pyfacescan.archive import cores
from pyfacescan.archive.listing import names_in
from pyfacescan.pipeline.finder import Finder


def summary(results):
    return [(r.source, r.frame, r.time, r.faces.xyxy.tolist()) for r in results]


def test_every_frame_in_order_and_the_bad_file_is_known(archive, caplog):
    (archive / "notes.txt").touch()
    with pyfacescan.scan("archive", Path("missing.jpg"), "archive/a0.jpg") as results:
        found = [(result.source, result.frame, len(result.faces)) for result in results]
    assert found == [
        *((f"archive/a{n}.jpg", 0, 1) for n in range(5)),
        *(("archive/b/one.mp4", n, 1) for n in range(12)),
        *(("archive/b/two.mkv", n, 1) for n in range(8)),
        ("archive/b/wall.png", 0, 0),
    ]
    assert list(results.failed) == ["missing.jpg", "archive/b/x.jpg"]
    assert "archive/b/x.jpg: it is not an image" in caplog.text
    assert results.passed_over == {".txt": 1}


@pytest.mark.parametrize("ahead", [3, 3000])
def test_short_videos_are_shared_out_with_the_same_results_and_pictures(archive, monkeypatch, ahead):
    alone = list(pyfacescan.scan("archive", detector=Detector(threads=1)))
    threads, search = set(), Finder.__call__

    def noting(self, frame):
        if self.source.endswith(("mp4", "mkv")):
            threads.add(threading.current_thread())
        return search(self, frame)

    monkeypatch.setattr(Finder, "__call__", noting)
    monkeypatch.setattr(cores, "_MOST_FINDINGS_AHEAD", ahead)
    shared = list(pyfacescan.scan("archive", detector=Detector(threads=2)))
    assert threads - {threading.current_thread()}
    assert summary(shared) == summary(alone)
    for number in (7, 9, 6, 20, 0):
        assert np.array_equal(shared[number].image, alone[number].image)


@pytest.mark.parametrize("error", [MemoryError(), ValueError("the image is 70000x8 px"), KeyError("odd")])
@pytest.mark.parametrize("threads", [1, 2])
def test_no_file_ends_a_scan_whatever_it_raises(archive, monkeypatch, error, threads):
    search = Finder.__call__

    def failing(self, frame):
        if self.source.endswith("a1.jpg") or (self.source.endswith("one.mp4") and frame.number == 3):
            raise error
        return search(self, frame)

    monkeypatch.setattr(Finder, "__call__", failing)
    results = pyfacescan.scan("archive", detector=Detector(threads=threads))
    assert len(list(results)) == 4 + 3 + 8 + 1
    assert list(results.failed) == ["archive/a1.jpg", "archive/b/one.mp4", "archive/b/x.jpg"]
    assert all(results.failed.values())


def test_leaving_early_leaves_no_thread(archive):
    before = set(threading.enumerate())
    with pyfacescan.scan("archive", detector=Detector(threads=2)) as results:
        next(results)
    assert set(threading.enumerate()) <= before


def test_a_reduced_jpeg_still_gives_its_full_picture(tmp_path):
    portrait().resize((1600, 1200)).save(tmp_path / "a.jpg")
    (result,) = pyfacescan.scan(tmp_path / "a.jpg", detector=Detector(min_face=150))
    assert result.decoded.picture.array.shape == (300, 400, 3)
    assert (result.width, result.height, result.image.shape, len(result.faces)) == (1600, 1200, (1200, 1600, 3), 1)


def test_what_a_folder_gives_and_what_it_passes_over(run, tmp_path, photo):
    (folder := tmp_path / "album").mkdir()
    for name in ("no suffix", "stereo.mpo", "raw.CR2", "other.cr2"):
        shutil.copy(photo, folder / name)
    (folder / "README").write_text("Some notes.")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.jpg")
    command = run("detect", "album", "--jsonl", "-")
    assert [(r["source"], len(r["faces"])) for r in command.records] == [
        ("album/no suffix", 1),
        ("album/stereo.mpo", 1),
    ]
    assert "id" not in command.records[0]["faces"][0]
    assert command.stderr.endswith("passed over 5 files: 2 .cr2, 1 no suffix, 1 linked folder, 1 special file\n")
    assert command.status == 0


def test_animations_are_tracked_and_pages_are_not(run, tmp_path):
    pictures = [portrait().rotate(turn) for turn in range(3)]
    for name in ("a.webp", "b.tif"):
        pictures[0].copy().save(tmp_path / name, save_all=True, append_images=[each.copy() for each in pictures[1:]])
    command = run("detect", "a.webp", "b.tif", "--jsonl", "-", "--output", "out")
    assert [(r["frame"], "id" in r["faces"][0]) for r in command.records] == [
        (frame, is_tracked) for is_tracked in (True, False) for frame in range(3)
    ]
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["a.mp4", "b-frame1.tif", "b-frame2.tif", "b.tif"]


def test_a_cut_jpeg_gives_its_face_and_a_message(run, photo):
    photo.write_bytes(photo.read_bytes()[: photo.stat().st_size * 9 // 10])
    command = run("detect", "photo.jpg", "--jsonl", "-")
    assert len(command.records[0]["faces"]) == 1
    assert "photo.jpg: the image is cut off" in command.stderr and command.status == 1


def test_a_video_that_outgrows_the_limits(tmp_path, photo, monkeypatch):
    monkeypatch.setattr("pyfacescan.luma.MAX_SIDE", 400)
    parts = [
        write_clip(tmp_path / "part.h264", Image.new("RGB", (side, 64))).read_bytes() for side in (64, 64, 64, 640)
    ]
    (tmp_path / "a.h264").write_bytes(b"".join(parts[:3] * 5 + parts[3:]))
    results = pyfacescan.scan(tmp_path / "a.h264", photo)
    assert list(results)[-1].source == str(photo)
    assert "640x64" in results.failed[str(tmp_path / "a.h264")]


@pytest.mark.parametrize(
    "data", [b"a b.jpg \nc.jpg", b"\xef\xbb\xbfa b.jpg\r\n\r\nc.jpg\r\n", b"a b.jpg\0c.jpg\0", b"a b.jpg\rc.jpg\r \r"]
)
def test_a_list_as_people_save_it(data):
    assert names_in(data, "list") == ["a b.jpg", "c.jpg"]


def test_files_from(run, archive, tmp_path):
    (tmp_path / "list.csv").write_text("archive/a3.jpg\narchive/a1.jpg\n")
    with (tmp_path / "list.csv").open() as names:
        command = run("detect", "archive/a0.jpg", "--files-from", "-", "--jsonl", "-", stdin=names)
    assert [record["source"] for record in command.records] == [f"archive/a{n}.jpg" for n in (0, 3, 1)]
    assert "is an input" in run("detect", "--files-from", "list.csv", "--table", "list.csv", "--overwrite").stderr
    (tmp_path / "list.csv").write_text("archive/a3.jpg\n", encoding="utf-16")
    assert "save it as UTF-8" in run("detect", "--files-from", "list.csv").stderr
    assert run("detect").status == 2


def test_mistakes(photo, monkeypatch):
    with pytest.raises(TypeError, match=r"scan\(\*paths\)"):
        pyfacescan.scan([photo])
    with pytest.raises(ValueError, match="every is 0"):
        pyfacescan.scan(photo, every=0)
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "pyfacescan.archive.cluster", raising=False)
    with pytest.raises(ValueError, match=r'pip install "pyfacescan\[ray\]"'):
        pyfacescan.scan(photo, ray="local")

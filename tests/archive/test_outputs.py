"""--table, --crops and --events."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from rig.command import records_in
from rig.media import portrait, write_clip

from pyfacescan import Detector, Faces
from pyfacescan.crops import TEMPLATE
from pyfacescan.media.stills import read_image
from pyfacescan.pipeline.results import Result
from pyfacescan.sinks import table
from pyfacescan.storage.paths import Guard


def rows_in(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_sample(path, repeats=1):
    box, points = np.float32([[112.52, 70, 195.6, 172.34]]), np.arange(10, dtype=np.float32).reshape(1, 5, 2) + 0.26
    output = table.Table(path, Guard([], False))
    for _ in range(repeats):
        output.write(Result("none.jpg", 0, 0.0, 640, 480, Faces.empty()))
        output.write(Result('a "b",\r\nc.jpg', 0, 0.0, 640, 480, Faces(box, np.float32([0.98]))))
        tracked = Faces(box, np.float32([0.98]), points, np.int64([7]), np.float32([0.6]))
        output.write(Result("é.mp4", 2, 2 / 30, 640, 480, tracked), ["crops/é.mp4-id7.jpg"])
    return output


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_version_1_of_the_table(tmp_path, suffix):
    """The stored files are what readers rely on. Columns may be added; none of these may change."""
    pandas = pytest.importorskip("pandas")
    read = getattr(pandas, f"read_{suffix}")
    write_sample(tmp_path / f"a.{suffix}").close()
    stored = read(Path(__file__).parent / f"table_v1.{suffix}")
    pandas.testing.assert_frame_equal(read(tmp_path / f"a.{suffix}")[stored.columns], stored)
    assert stored.source.tolist() == ['a "b",\r\nc.jpg', "é.mp4"] and stored.right_eye_y[1] == 3.3


def test_parquet_is_written_as_it_goes(tmp_path, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr(table, "_ROWS_IN_A_GROUP", 10)
    output = write_sample(tmp_path / "a.parquet", 101)
    assert (tmp_path / "a.parquet").stat().st_size > 10_000
    output.close()
    assert parquet.read_metadata(tmp_path / "a.parquet").num_rows == 202


def test_the_table_agrees_with_the_lines_and_names_the_crops(run, archive):
    command = run("detect", "archive", "--table", "a.csv", "--jsonl", "-", "--crops", "crops", "--events", "a.jsonl")
    rows = rows_in("a.csv")
    faces = [(record, face) for record in command.records for face in record["faces"]]
    assert len(rows) == len(faces) == 25
    for row, (record, face) in zip(rows, faces, strict=True):
        assert (row["source"], int(row["frame"]), float(row["time"])) == tuple(record.values())[:3]
        assert [float(row[key]) for key in ("left", "top", "right", "bottom", "score")] == [*face["box"], face["score"]]
        assert [float(row["nose_x"]), float(row["nose_y"])] == face["landmarks"][2]
        assert row["id"] == str(face.get("id", "")) and 0 < float(row["quality"]) <= 1
    crops = sorted(map(str, Path("crops").rglob("*.jpg")))
    assert crops == sorted({row["crop"] for row in rows}) and len(crops) == 7
    assert crops[0] == "crops/archive/a0.jpg-1.jpg"
    for crop in crops:
        padded = np.pad(read_image(Path(crop)), ((40, 40), (40, 40), (0, 0)), "edge")
        assert np.abs(Detector().detect(padded).landmarks[0] - 40 - TEMPLATE).mean() < 4
    events = [(event["event"], Path(event["source"]).name) for event in records_in(Path("a.jsonl").read_text())]
    assert events == [(kind, name) for name in ("one.mp4", "two.mkv") for kind in ("start", "end")]


def test_a_visit_gives_its_best_crop(run, tmp_path):
    blurred = portrait().filter(ImageFilter.GaussianBlur(2.5))
    parts = [write_clip(tmp_path / "part.h264", each).read_bytes() for each in (blurred, portrait(), blurred)]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    run("detect", "a.h264", "--crops", "crops")
    (crop,) = map(read_image, (tmp_path / "crops").iterdir())
    sharp, soft = (Detector().detect(each).crops(each, align=True)[0] for each in (portrait(), blurred))
    detail = [np.abs(np.diff(each.astype(int), axis=1)).mean() for each in (crop, sharp, soft)]
    assert abs(detail[0] - detail[1]) < abs(detail[0] - detail[2])


def test_one_sample_is_enough_for_a_crop_and_untracked_faces_each_have_one(run, tmp_path, clip):
    shutil.copy(clip, tmp_path / "a.mp4")
    run("detect", "a.mp4", "--every", 5, "--crops", "sampled")
    run("detect", "a.mp4", "--every", 0.5, "--no-track", "--crops", "each")
    assert len(list(tmp_path.glob("sampled/*"))) == 1
    assert sorted(path.name for path in tmp_path.glob("each/*")) == ["a.mp4-1.jpg", "a.mp4-frame5-1.jpg"]


def test_odd_names_stay_text_and_crops_stay_in_their_folder(run, tmp_path, photo):
    (work := tmp_path / "work").mkdir()
    names = ["=1+1.jpg", "@x.jpg", os.fsdecode(b"caf\xe9.jpg"), "é" * 125 + ".jpg", "work/../photo.jpg", str(photo)]
    for name in names[:4]:
        shutil.copy(photo, tmp_path / name)
    assert run("detect", *names, "--table", "a.csv", "--crops", "+crops").status == 0
    rows = rows_in(tmp_path / "a.csv")
    assert [row["source"] for row in rows[:3]] == ["./=1+1.jpg", "./@x.jpg", r"caf\xe9.jpg"]
    assert all(row["crop"].startswith("./+crops/") and (tmp_path / row["crop"]).is_file() for row in rows)
    assert len(list(tmp_path.glob("+crops/**/*.jpg"))) == 6 and not any(work.iterdir())


def test_a_file_that_cannot_be_encoded_ends_no_run(run, tmp_path, photo):
    wide = Image.new("RGB", (20_000, 16))
    write_clip(tmp_path / "wide.avi", wide, frames=2, codec="mjpeg", pixel_format="yuvj420p")
    wide.save(tmp_path / "wide.png")
    for name, output in (("wide.avi", "out"), ("wide.png", "out/{name}.webp")):
        command = run("detect", name, "photo.jpg", "--output", output, "--jsonl", "-")
        assert f"{name}: " in command.stderr and command.status == 1
        assert command.records[-1]["source"] == "photo.jpg"
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["photo.jpg", "photo.webp"]


def test_a_run_without_faces_gives_empty_outputs(run, tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.png")
    (tmp_path / "a.jsonl").write_text("of an earlier run\n")
    assert run("detect", "a.png", "--table", "a.csv", "--events", "a.jsonl", "--overwrite").status == 0
    assert (tmp_path / "a.csv").read_text().count("\n") == 1 and not (tmp_path / "a.jsonl").read_text()


def test_crops_are_not_searched_and_replace_nothing_unasked(run, archive):
    first = run("detect", "archive", "--crops", "archive/crops", "--jsonl", "-")
    (precious := Path("archive/crops/archive/a2.jpg-1.jpg")).write_text("precious")
    assert "pass --overwrite" in run("detect", "archive/a2.jpg", "--crops", "archive/crops").stderr
    assert precious.read_text() == "precious"
    assert run("detect", "archive", "--crops", "archive/crops", "--jsonl", "-", "--overwrite").stdout == first.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--table a.xlsx", "ends in .csv or .parquet"),
        ("--table a.csv --jsonl ./a.csv", "a file of their own"),
        ("--crops photo.jpg", "not a folder"),
        ("--crops crops --model sgi-svm", "landmarks"),
        ("--every 0", "not a number above 0"),
        ("--resume --jsonl -", "--resume needs an output"),
    ],
)
def test_a_mistake_gives_one_line(run, photo, arguments, words):
    command = run("detect", "photo.jpg", *arguments.split())
    assert command.status and words in command.stderr and command.stderr.count("\n") == 1


def test_parquet_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "find_spec", lambda _: None)
    with pytest.raises(ValueError, match=r"pyfacescan\[table\]"):
        table.Table(tmp_path / "a.parquet", Guard([], False))

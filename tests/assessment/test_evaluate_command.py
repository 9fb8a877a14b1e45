"""`pyfacescan evaluate`, on a set whose mistakes are known."""

import json
import subprocess
import sys

import av
import pytest
from PIL import Image
from rig.command import Command
from rig.shared import SHARED, STILLS, needs_shared

from pyfacescan import Detector
from pyfacescan.apps.demo import CLIP
from pyfacescan.assessment.contact_sheet import worst_false_alarms, worst_misses
from pyfacescan.assessment.survey import picture_of, read_set, survey

LEFT, RIGHT, SKY = [135, 150, 206, 232], [437, 154, 512, 249], [280, 10, 340, 70]


@pytest.fixture
def folder(tmp_path):
    """Four faces count. One of them is empty sky, and one real face has no label."""
    with av.open(CLIP) as container:
        picture = next(container.decode(video=0)).to_image()
    for name in "ab":
        picture.save(tmp_path / f"{name}.png")
    write(tmp_path, {"image": "a.png", "faces": [LEFT, RIGHT]}, {"image": "b.png", "faces": [LEFT, SKY]})
    return tmp_path


def write(folder, *lines):
    (folder / "set.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def evaluate(folder, *arguments, labels="set.jsonl"):
    command = Command(folder, "evaluate", labels, *arguments).wait()
    outcome = command.status, command.stdout, command.stderr
    command.discard()
    return outcome


def test_the_figures_and_the_pictures(folder):
    status, out, _ = evaluate(folder, "--json", "--plot", "plot.png", "--sheet", "sheet.png", "--false-alarms", "0.5")
    summary = json.loads(out)
    assert (status, summary["images"], summary["faces"], summary["chosen"]["allowed"]) == (0, 2, 4, 0.5)
    assert (summary["current"]["recall"], summary["current"]["false_alarms"]) == (0.75, 0.5)
    for name in ("plot.png", "sheet.png"):
        with Image.open(folder / name) as picture:
            assert picture.convert("L").getextrema() == (0, 255)


def test_a_detector_with_the_advised_threshold_meets_the_rate(folder):
    advice = next(line for line in evaluate(folder, "--false-alarms", "0")[1].splitlines() if "--threshold" in line)
    detector = Detector(threshold=float(advice.split()[-1]))
    picture = picture_of(read_set(folder / "set.jsonl")[1])
    assert (Detector().detect(picture).xyxy[:, 0] > 400).any()
    assert not (detector.detect(picture).xyxy[:, 0] > 400).any()


def test_the_worst_mistakes(folder):
    evaluation = survey(read_set(folder / "set.jsonl"), Detector())
    assert [(miss.label.line, miss.box.tolist()) for miss in worst_misses(evaluation, 0.5)] == [(2, SKY)]
    alarm = worst_false_alarms(evaluation)[0]
    assert (alarm.label.line, alarm.box.tolist()) == (2, pytest.approx(RIGHT, abs=15))


def test_a_set_without_faces_has_no_recall_and_its_name_stays_text(folder):
    write(folder, {"image": "a.png", "faces": []})
    (folder / "set.jsonl").rename(folder / (name := r"[red]$\nonsense$.jsonl"))
    status, out, _ = evaluate(folder, "--plot", "plot.png", "--sheet", "sheet.png", labels=name)
    assert status == 0 and name in out
    assert next(line for line in out.splitlines() if "in use" in line).split()[-2:] == ["-", "2.000"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "no labels"),
        ([{"image": "a.png", "faces": []}, {"image": "c.png", "faces": []}], "line 2: c.png: no such file"),
        ([{"image": "a.png", "faces": [LEFT]}, {"image": "a.png", "faces": [RIGHT]}], "is on line 1 too"),
        ([{"image": "a.png", "faces": [[0.2, 0.4, 0.3, 0.6]]}], "boxes are in pixels"),
        ([{"image": "set.jsonl", "faces": []}], "line 1: set.jsonl: it is not an image"),
    ],
)
def test_a_bad_set_gets_one_line(folder, lines, cause):
    write(folder, *lines)
    status, out, said = evaluate(folder)
    assert (status, out, said.count("\n")) == (1, "", 1)
    assert cause in said


def test_nothing_is_replaced_by_accident(folder):
    image = (folder / "a.png").read_bytes()
    (folder / "old.png").write_text("mine")
    assert "--overwrite" in evaluate(folder, "--plot", "old.png")[2]
    assert "is an input" in evaluate(folder, "--sheet", "a.png", "--overwrite")[2]
    assert ((folder / "old.png").read_text(), (folder / "a.png").read_bytes()) == ("mine", image)


@needs_shared
def test_it_gives_the_referees_recall(tmp_path):
    lines = [json.loads(line) for line in (STILLS / "wider.jsonl").read_text().splitlines()[::8]]
    write(tmp_path, *(line | {"image": str(STILLS / line["image"])} for line in lines))
    referee = [sys.executable, "-B", SHARED / "tools/referee.py", tmp_path / "set.jsonl", "pyfacescan:threshold=0.0"]
    recalls = subprocess.check_output(referee, text=True).splitlines()[-1].split()[1:4]
    assert [f"{point['recall']:.3f}" for point in json.loads(evaluate(tmp_path, "--json")[1])["rates"]] == recalls

"""The bundled models' recall on samples of the test sets. Each bar is a little under what they measure."""

import cv2
import pytest
from rig.shared import STILLS, needs_shared

from pyfacescan import Detector
from pyfacescan.assessment.survey import picture_of, read_set
from pyfacescan.evaluation import Evaluation

pytestmark = needs_shared
VIEWS = {
    "colour": lambda picture: picture,
    "grey": lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY),
    "swapped": lambda picture: picture[..., ::-1],
}


def scored(name, detector, view="colour"):
    evaluation = Evaluation()
    for label in read_set(STILLS / f"{name}.jsonl")[::3]:
        faces = detector.detect(VIEWS[view](picture_of(label)))
        evaluation.add(label, faces.xyxy, faces.scores)
    return evaluation


@pytest.mark.parametrize(
    ("model", "name", "view", "least"),
    [
        ("default", "wider", "colour", 0.87),
        ("default", "wider", "grey", 0.825),
        ("default", "wider", "swapped", 0.825),
        ("default", "fddb", "colour", 0.95),
        ("default", "cmu-mit", "colour", 0.97),
        ("thorough", "wider", "colour", 0.875),
    ],
)
def test_recall_at_one_false_alarm_an_image(model, name, view, least):
    assert scored(name, Detector(model, threshold=0.0), view).recall_at(1) >= least


@pytest.mark.parametrize("model", ["default", "thorough"])
def test_the_default_threshold_finds_portraits_and_little_else(model):
    assert scored("fairface", Detector(model)).recall >= 0.96
    assert scored("wider", Detector(model)).alarms_above() <= 0.3

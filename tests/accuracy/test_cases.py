"""Pictures of the kinds that users of other detectors report."""

import json

import numpy as np
import pytest
from rig.shared import CASES, needs_shared

import pyfacescan
from pyfacescan import Detector

pytestmark = needs_shared
ROWS = [json.loads(line) for path in CASES.glob("cases.jsonl") for line in path.read_text().splitlines()]


def test_there_are_cases_of_every_kind():
    assert {row["kind"].partition(":")[0] for row in ROWS} == {"reader", "miss", "false face"}


@pytest.mark.parametrize("model", ["default", "thorough"])
@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_case_gives_its_faces(row, model):
    detector = Detector(model, any_orientation=row["kind"] == "miss: rotation")
    boxes = max((result.faces.xyxy for result in pyfacescan.scan(CASES / row["file"], detector=detector)), key=len)
    assert len(boxes) == row.get("count", len(row.get("points", ())))
    for point in row.get("points", ()):
        assert np.all((boxes[:, :2] < point) & (point < boxes[:, 2:]), axis=1).any()

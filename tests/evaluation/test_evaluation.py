"""The matching rule and the label reader."""

import numpy as np
import pytest

from pyfacescan.evaluation import FALSE_ALARM, NEITHER, Evaluation, match
from pyfacescan.evaluation.labels import Label, read_labels

FACE, OTHER = [0, 0, 40, 40], [100, 0, 140, 40]


def outcomes(boxes, faces=(FACE,), ignore=(), scores=None):
    scores = np.linspace(0.9, 0.5, len(boxes)) if scores is None else np.array(scores)
    return match(Label.of_boxes(faces, ignore), np.array(boxes), scores, 24).faces.tolist()


def test_boxes_are_compared_as_squares():
    assert outcomes([[15, -60, 25, 100]]) == [0]  # as rectangles, their IoU is 0.14


def test_the_overlap_needed_is_035():
    assert outcomes([[19, 0, 59, 40]]) == [0]
    assert outcomes([[20, 0, 60, 40]]) == [FALSE_ALARM]


def test_a_face_goes_to_the_best_score_and_a_second_box_is_a_false_alarm():
    assert outcomes([FACE, [5, 0, 45, 40]], scores=[0.5, 0.9]) == [FALSE_ALARM, 0]


def test_what_counts_neither_way():
    assert outcomes([OTHER], ignore=[OTHER]) == [NEITHER]
    assert outcomes([[0, 0, 22, 22]], faces=[[0, 0, 20, 20]]) == [NEITHER]
    assert outcomes([[200, 0, 216, 16], [300, 0, 317, 17]]) == [NEITHER, FALSE_ALARM]


def scored(*pairs):
    """An image for each pair of scores: a hit's and a false alarm's."""
    evaluation = Evaluation()
    for pair in pairs:
        evaluation.add(Label.of_boxes([FACE]), np.array([FACE, OTHER]), np.array(pair))
    return evaluation


def test_recall_at_a_rate_drops_a_face_that_ties_with_the_cutoff():
    evaluation = scored((0.9, 0.8), (0.6, 0.6), (0.7, 0.2), (0.1, 0.3))
    assert [evaluation.recall_at(rate) for rate in (0, 0.25, 0.5, 1)] == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("hit", "alarm", "threshold"), [(0.9, 0.5, 0.501), (0.50005, 0.5, 0.50001), (0.2, 0.9995, 0.9996), (0.2, 1, 1)]
)
def test_the_threshold_is_a_short_number_just_above_the_cutoff(hit, alarm, threshold):
    assert scored((hit, alarm)).threshold_for(0) == threshold
    assert scored((hit, alarm)).threshold_for(1) == 0


LINES = ['{"image": "é.jpg", "faces": [[1, 2, 30, 40]]}', '{"image": "b.jpg", "faces": [], "ignore": [[0, 0, 5, 5]]}']


@pytest.mark.parametrize("text", ["{}\n{}\n", "\ufeff{}\r\n{}", "\n{}\n \t\n\n{}\n\n", "{}\r{}\r"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "set.jsonl").write_bytes(text.format(*LINES).encode())
    read = [(each.image, each.faces.tolist(), each.ignore.tolist()) for each in read_labels(tmp_path / "set.jsonl")]
    assert read == [(tmp_path / "é.jpg", [[1, 2, 30, 40]], []), (tmp_path / "b.jpg", [], [[0, 0, 5, 5]])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a.jpg,1,2,3,4", "not JSON"),
        (b'{"image": "a.jpg"}', '"faces"'),
        (b'{"image": "a.jpg", "faces": [1, 2, 3, 4]}', "list of boxes"),
        (b'{"image": "a.jpg", "faces": [[1, 2, 3, NaN]]}', "list of boxes"),
        (b'{"image": "a.jpg", "faces": [[50, 50, 20, 20]]}', "width, height"),
        (b'{"image": "a.jpg", "faces": [[1, 2, 3, 4]], "landmarks": [[1]]}', "ten numbers"),
        (b'{"image": "\xe9.jpg", "faces": []}', "UTF-8"),
    ],
)
def test_a_wrong_line_is_named_by_number(tmp_path, line, cause):
    (tmp_path / "set.jsonl").write_bytes(LINES[0].encode() + b"\n\n" + line)
    with pytest.raises(ValueError, match=f"line 3.*{cause}"):
        read_labels(tmp_path / "set.jsonl")

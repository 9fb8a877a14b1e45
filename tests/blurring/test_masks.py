import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rig.hidden import is_blacked_out
from rig.media import FACE, frames_of, portrait, write_clip

from pyfacescan import blur_file, blur_files
from pyfacescan.blurring.mask_file import MaskFile
from pyfacescan.masking.masks import Schedule
from pyfacescan.media.stills import read_image

STORED = Path(__file__).with_name("masks_v1.jsonl")
SECOND_FACE = np.add(FACE, (320, 0, 320, 0))
TAG = [250, 10, 310, 70]


class Session:
    """A clip of two people that has been searched once."""

    def __init__(self, folder):
        pair = Image.fromarray(np.tile(np.asarray(portrait()), (1, 2, 1)))
        self.source, self.masks = write_clip(folder / "talk.mp4", pair), folder / "masks.jsonl"
        self.first = self.blur()
        self.lines = [json.loads(line) for line in self.masks.read_text().splitlines()]
        self.left, self.right = sorted(
            (line for line in self.lines if line.get("score", 0) > 0.9), key=lambda line: line["path"][0][1]
        )

    def blur(self, lines=None):
        if lines is not None:
            self.masks.write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
        output = self.source.with_name("safe.mp4")
        self.copy = blur_file(self.source, output, style="solid", masks=self.masks, overwrite=True)
        return [frame.to_ndarray(format="rgb24") for frame in frames_of(output)]


@pytest.fixture
def session(tmp_path):
    return Session(tmp_path)


def test_the_stored_file_of_version_1_is_read_whole():
    masks = MaskFile(STORED, ["talk.mp4"])
    talk = masks.masks_for("talk.mp4", "0f1e2d3c4b5a69788796a5b4c3d2e1f0" * 2)
    assert talk.frames == 250 and [(each.number, each.hide, each.score) for each in talk.tracks] == [
        (1, True, 0.998),
        (2, False, 0.21),
    ]
    schedule = Schedule(talk.tracks, talk.regions)
    covers = [schedule.cover((320, 240), time, time + 0.04) for time in (1, 3.1, 7.5, 7.54)]
    assert covers[0].ovals.tolist() == [[125, 90, 118, 144, 1]] and len(covers[1].ovals) == 1
    assert covers[2].boxes == [(10, 200, 110, 230)] and covers[3].is_empty
    scan = masks.masks_for("scans\\cafe\u0301.tif", "00112233445566778899aabbccddeeff" * 2)
    covers = [Schedule(scan.tracks, scan.regions).cover((320, 240), page=page) for page in (1, 2)]
    assert [(len(cover.ovals), len(cover.boxes)) for cover in covers] == [(0, 1), (1, 0)]


def test_masks_that_are_handed_back_give_the_same_pixels_and_are_left_as_they_are(session):
    before = session.masks.read_bytes()
    assert np.array_equal(session.blur(), session.first) and not session.copy.was_searched
    assert session.masks.read_bytes() == before


@pytest.mark.parametrize("how", ["deleted", "not hidden"])
def test_the_presenter_is_spared(session, how):
    others = [line for line in session.lines if line is not session.left]
    for picture in session.blur(others + [session.left | {"hide": False}] * (how == "not hidden")):
        assert not is_blacked_out(picture) and is_blacked_out(picture, SECOND_FACE)


def test_a_region_hides_every_frame_that_is_on_show_from_its_start_to_its_end(session):
    pictures = session.blur([*session.lines, {"box": [*TAG[:3], str(TAG[3])], "start": 0.25, "end": "0:00.5"}])
    assert [number for number, picture in enumerate(pictures) if is_blacked_out(picture, TAG)] == [2, 3, 4, 5]


def test_a_tracks_start_and_end_can_be_moved(session):
    short = session.right | {"path": [[0.5, *session.right["path"][0][1:]]], "start": 0.2, "end": 0.6}
    pictures = session.blur([session.lines[0], session.left | {"start": 0.7}, short])
    assert [number for number, picture in enumerate(pictures) if is_blacked_out(picture)] == [7, 8, 9]
    assert [number for number, picture in enumerate(pictures) if is_blacked_out(picture, SECOND_FACE)] == [
        2,
        3,
        4,
        5,
        6,
    ]


@pytest.mark.parametrize("lines", [[], [{"box": TAG}]])
def test_a_file_that_the_masks_do_not_say_was_searched_is_searched(session, lines):
    for was_searched in (True, False):
        pictures = session.blur(lines if was_searched else None)
        assert session.copy.was_searched == was_searched
        assert is_blacked_out(pictures[0]) and is_blacked_out(pictures[0], TAG) == bool(lines)


def test_an_editors_mark_and_line_ends_change_nothing(session):
    session.masks.write_bytes(b"\xef\xbb\xbf" + session.masks.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert np.array_equal(session.blur(), session.first)


def test_a_line_that_would_hide_nothing_stops_the_run(session):
    session.copy.output.unlink()
    for line, words in [
        ('{"box": [1, 2, 30, 40],}', "not JSON"),
        ('{"box": [1, 2, 30, 40], "box": [5, 6, 70, 80]}', "twice"),
        ('{"box": [1, 2, 30, NaN]}', "box"),
        ({"box": TAG, "strat": 1}, "strat"),
        ({"box": TAG, "start": 0.5, "end": 0.2}, "before it starts"),
        ({"box": TAG, "start": "0,5"}, "not a time"),
        ({"box": TAG, "start": 60}, "ends at 1 s"),
        ({"box": TAG, "page": 2}, "hide nothing"),
        ({"box": [700, 0, 800, 50]}, "640x240 px"),
        ({"box": [0.1, 0.1, 0.4, 0.5]}, "in pixels"),
        ({"box": [200, 100, 50, 60]}, "right and bottom"),
        ({"box": TAG, "file": "tlak.mp4"}, "tlak.mp4"),
        ({"start": 1, "end": 2}, "not a mask"),
        (session.left | {"hide": "no"}, "hide"),
        (session.lines[0] | {"version": 2}, "version"),
    ]:
        with pytest.raises((ValueError, OSError), match=words) as refusal:
            session.blur([session.lines[0], line])
        assert "masks.jsonl, line 2" in str(refusal.value) and not session.copy.output.exists()


def test_the_masks_of_another_cut_of_the_video_are_refused(session):
    write_clip(session.source, frames=10)
    with pytest.raises(OSError, match="not the file that was searched"):
        session.blur()


def test_a_folders_new_files_are_added_and_a_renamed_one_keeps_its_edits(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    portrait().save(folder / "a.png")
    masks, options = tmp_path / "masks.jsonl", {"style": "solid", "overwrite": True}
    blur_files(folder, tmp_path / "safe", masks=masks, **options)
    masks.write_text(edited := masks.read_text() + json.dumps({"file": "a.png", "box": TAG}))
    (folder / "a.png").rename(folder / "renamed.png")
    portrait().save(folder / "b.jpg")
    report = blur_files(folder, tmp_path / "safe", masks=masks, **options)
    assert [copy.was_searched for copy in report.copies] == [True, False]
    assert is_blacked_out(read_image(tmp_path / "safe/b.jpg")) and masks.read_text().startswith(edited + "\n")
    assert is_blacked_out(renamed := read_image(tmp_path / "safe/renamed.png")) and is_blacked_out(renamed, TAG)
    masks.write_text(masks.read_text() + json.dumps({"box": TAG}))
    with pytest.raises(ValueError, match='which "file"'):
        blur_files(folder, tmp_path / "safe", masks=masks, **options)

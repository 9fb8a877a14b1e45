"""`watch --blur`."""

import io

import av
import numpy as np
import pytest
from PIL import Image
from rig.hidden import is_blacked_out, middle_of
from rig.media import FACE, frames_of, portrait
from rig.web import served

from pyfacescan import Faces
from pyfacescan.masking.painting import Cover
from pyfacescan.media.frame import Frame
from pyfacescan.pipeline.results import Result
from pyfacescan.render.hiding import Hiding


def result_with(cover):
    frame = Frame(av.VideoFrame.from_image(portrait()).reformat(format="yuv420p"))
    return Result("", 0, 0, 320, 240, Faces.empty(), picture=frame, cover=cover)


def test_a_recording_has_no_face_and_no_overlay(run, clip, tmp_path):
    done = run("watch", clip, "--no-window", "--blur", "--style", "solid", "--output", "out.mp4", "--jsonl", "-")
    assert done.status == 0 and done.records[0]["faces"]
    pictures = [frame.to_ndarray(format="rgb24") for frame in frames_of(tmp_path / "out.mp4")]
    assert pictures and all(map(is_blacked_out, pictures))
    assert np.abs(pictures[0][180:].astype(int) - np.asarray(portrait())[180:]).mean() < 6


def test_what_keeps_a_face_out_of_the_records_does_not_bare_it(run, clip, tmp_path):
    (tmp_path / "cameras.toml").write_text(
        f'blur = true\nstyle = "solid"\n[[camera]]\nurl = "{clip}"\nmin_face = 200\nthreshold = 1.0\n'
        'ignore = [[0, 0, 320, 240]]\noutput = "out.mkv"\n'
    )
    done = run("watch", "--config", "cameras.toml", "--no-window", "--jsonl", "-", "--max-fps", 3)
    assert done.status == 0 and not any(record["faces"] for record in done.records)
    pictures = [frame.to_ndarray(format="rgb24") for frame in frames_of(tmp_path / "out.mkv")]
    assert pictures and all(map(is_blacked_out, pictures))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--blur", "--record", "out.mp4"], "--record, which copies"),
        (["--blur", "--snapshots", "out"], "--snapshots, which saves"),
        (["--style", "solid", "--output", "out.mp4"], "--style needs --blur"),
    ],
)
def test_it_refuses_what_would_carry_the_originals(run, clip, tmp_path, options, words):
    done = run("watch", clip, "--no-window", *options)
    assert done.status == 2 and words in done.stderr and not list(tmp_path.iterdir())


def test_a_mask_stays_on_its_face_when_the_picture_is_mirrored_shrunk_or_barred():
    result, renderer, box = result_with(Cover(np.array([[115.0, 98, 70, 90, 0]]))), Hiding("solid"), np.array(FACE)
    assert is_blacked_out(renderer.bgr(result, mirror=True)[:, ::-1])
    assert is_blacked_out(renderer.bgr(result, longest_side=160), box / 2)
    assert is_blacked_out(renderer.yuv(result, (640, 240)).to_ndarray(format="rgb24")[:, 160:])
    assert middle_of(result.image).min(axis=2).mean() > 40


def test_a_frame_that_was_not_searched_is_black():
    renderer, result = Hiding("mosaic"), result_with(None)
    assert not renderer.bgr(result).any() and renderer.yuv(result, (320, 240)).to_ndarray(format="rgb24").max() < 4


def test_the_page_and_its_history_show_no_face(start, long_clip):
    site = served(
        command := start(
            "watch", long_clip, "--no-window", "--blur", "--style", "solid", "--serve", 0, "--history", "history"
        )
    )
    (visit, *_) = command.until(site.visits)
    assert is_blacked_out(Image.open(io.BytesIO(site.get("api/picture", source=visit["source"]).body)))
    assert site.get(f"api/visits/{visit['visit']}/picture").status >= 400

import os
import signal
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from rig.hidden import is_blacked_out
from rig.media import FACE, frames_of, portrait, write_clip

from pyfacescan import blur_file
from pyfacescan.blurring import copying
from pyfacescan.masking.searcher import Searcher
from pyfacescan.media.frame import COLOUR_TAGS
from pyfacescan.sources.files import FileSource


def shown(path, size=None):
    return [frame.bgr(size) for frame in FileSource(path).frames()]


def blurred(source, name="safe.mp4", **options):
    return blur_file(source, source.with_name(name), style="solid", **options).output


def assert_same_but_for_the_face(source, copy, size=None):
    for before, after in zip(shown(source, size), shown(copy, size), strict=True):
        assert is_blacked_out(after)
        assert np.abs(after[190:236, :316].astype(int) - before[190:236, :316]).mean() < 5


@pytest.mark.parametrize(
    ("name", "codec", "given", "kept"),
    [
        ("in.mp4", "libx264", "yuv420p", "yuv420p"),
        ("in.mkv", "libx264", "yuv444p", "yuv444p"),
        ("in.mov", "libx264", "yuv422p10le", "yuv422p10le"),
        ("in.mp4", "libx265", "yuv420p10le", "yuv420p10le"),
        ("in.avi", "mjpeg", "yuvj422p", "yuvj422p"),
        ("in.avi", "rawvideo", "yuyv422", "yuv420p"),
        ("in.mkv", "ffv1", "bgr0", "yuv420p"),
    ],
)
def test_a_copy_keeps_its_pixel_format_if_a_codec_has_it(tmp_path, name, codec, given, kept):
    source = write_clip(tmp_path / name, frames=4, codec=codec, pixel_format=given)
    copy = blurred(source)
    assert_same_but_for_the_face(source, copy)
    assert frames_of(copy)[0].format.name == kept


@pytest.mark.parametrize("name", ["safe.mp4", "safe.mkv", "safe.mov", "safe.ts"])
def test_uneven_times_orientation_and_pixel_aspect_are_kept(tmp_path, name):
    def prepare(output, video):
        video.set_display_rotation(90)
        video.codec_context.sample_aspect_ratio = Fraction(2)

    stored = portrait().transpose(Image.Transpose.ROTATE_270).resize((120, 320))
    source = write_clip(tmp_path / "in.mp4", stored, times=[0, 0.1, 0.5, 0.6, 2.0], prepare=prepare)
    copy = blurred(source, name)
    assert_same_but_for_the_face(source, copy, (320, 240))
    assert np.divide(*shown(copy)[0].shape[:2]) == 3 / 4
    assert [frame.time for frame in FileSource(copy).frames()] == pytest.approx([0, 0.1, 0.5, 0.6, 2.0], abs=1e-3)


def test_hdr_keeps_its_colour_and_its_light_levels(tmp_path):
    def prepare(output, video):
        for tag, value in zip(COLOUR_TAGS, (9, 1, 16, 9), strict=True):
            setattr(video.codec_context, tag, value)

    levels = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"
    options = {"x265-params": f"log-level=none:{levels}"}
    source = write_clip(tmp_path / "in.mp4", None, 2, 10, "libx265", "yuv420p10le", prepare=prepare, options=options)
    before, after = frames_of(source)[0], frames_of(blurred(source))[0]
    assert [getattr(after, tag) for tag in COLOUR_TAGS] == [9, 1, 16, 9]
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert bytes(after.side_data.get(kind)) == bytes(before.side_data.get(kind))


def test_an_odd_size_gains_a_line(tmp_path):
    source = write_clip(tmp_path / "in.mkv", portrait().crop((0, 0, 319, 239)), 2, codec="ffv1")
    assert_same_but_for_the_face(source, copy := blurred(source))
    assert shown(copy)[0].shape == (240, 320, 3)


def test_a_size_that_changes_is_fitted_to_the_first(tmp_path):
    wide = Image.new("RGB", (1280, 480), "grey")
    wide.paste(portrait().resize((640, 480)))
    parts = [write_clip(tmp_path / "part.h264", picture, 3).read_bytes() for picture in (portrait(), wide)]
    (tmp_path / "in.h264").write_bytes(b"".join(parts))
    pictures = shown(blurred(tmp_path / "in.h264"))
    assert len(pictures) == 6 and is_blacked_out(pictures[0])
    assert is_blacked_out(pictures[5][60:], np.divide(FACE, 2)) and pictures[5][120, 240].min() > 100


@pytest.mark.parametrize(("name", "codec"), [("in.mp4", "aac"), ("in.mov", "pcm_mulaw"), ("in.ts", "aac")])
def test_the_sound_is_kept_to_its_end_unless_it_is_dropped(tmp_path, name, codec):
    source = write_clip(tmp_path / name, frames=5, sound=codec, sound_seconds=1.5)
    with av.open(blurred(source)) as copy:
        sound = list(copy.decode(audio=0))
    assert sum(frame.samples / frame.sample_rate for frame in sound) == pytest.approx(1.5, abs=0.08)
    assert np.abs(sound[len(sound) // 2].to_ndarray()).max() > 0.3
    with av.open(blurred(source, "silent.mp4", sound=False)) as copy:
        assert not copy.streams.audio


def test_nothing_but_the_main_picture_and_the_sound_gets_through(tmp_path):
    def prepare(output, video):
        output.metadata.update(title="SECRET", location="+48.85+002.29/SECRET")
        video.metadata["title"] = "SECRET"
        output.add_attachment("SECRET.txt", "text/plain", b"SECRET")
        second = output.add_stream("mjpeg", 10)
        second.codec_context.width, second.codec_context.height, second.codec_context.pix_fmt = 80, 60, "yuvj420p"
        video.codec_context.open()
        output.mux(second.encode(av.VideoFrame.from_image(portrait())))
        video.disposition = av.stream.Disposition.default

    source = write_clip(tmp_path / "in.mkv", sound="aac", prepare=prepare)
    copy = blurred(source, "safe.mkv")
    assert b"SECRET" in source.read_bytes() and b"SECRET" not in copy.read_bytes()
    with av.open(copy) as container:
        assert [stream.type for stream in container.streams] == ["video", "audio"]
    assert_same_but_for_the_face(source, copy)


def test_private_data_in_the_frames_does_not_get_through(tmp_path):
    note = b"\0\0\0\1\x06\x05\x16" + bytes(range(1, 17)) + b"SECRET\x80"
    stream = write_clip(tmp_path / "plain.h264", frames=3).read_bytes()
    (source := tmp_path / "in.h264").write_bytes(stream.replace(b"\0\0\1\x65", note + b"\0\0\1\x65", 1))
    assert frames_of(source)[0].side_data.get("SEI_UNREGISTERED") is not None
    assert b"SECRET" not in blurred(source).read_bytes()


def test_a_cut_file_gives_what_it_has_and_says_so(run, tmp_path):
    whole = write_clip(tmp_path / "whole.mkv", frames=30, gop=1).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    done = run("blur", "cut.mkv", "--output", "safe.mp4", "--style", "solid")
    pictures = shown(tmp_path / "safe.mp4")
    assert done.status == 1 and "cut off" in done.stderr and 10 < len(pictures) < 20
    assert all(map(is_blacked_out, pictures))


def test_a_frame_that_cannot_be_searched_leaves_the_earlier_copy_as_it_was(tmp_path, monkeypatch):
    def search(self, pixels, size, time, search=Searcher.search):
        if time > 0.5:
            raise MemoryError
        return search(self, pixels, size, time)

    source = write_clip(tmp_path / "in.mp4")
    (tmp_path / "safe.mp4").write_text("earlier")
    monkeypatch.setattr(Searcher, "search", search)
    with pytest.raises(OSError, match="not enough memory"):
        blurred(source, overwrite=True)
    assert (tmp_path / "safe.mp4").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("frames", [10, 14])
def test_a_file_that_changes_between_the_passes_has_no_copy(tmp_path, monkeypatch, frames):
    def search_and_swap(*arguments, search=copying.search_video):
        plan = search(*arguments)
        write_clip(source, portrait().transpose(Image.Transpose.FLIP_LEFT_RIGHT), frames)
        return plan

    source = write_clip(tmp_path / "in.mp4")
    monkeypatch.setattr(copying, "search_video", search_and_swap)
    with pytest.raises(OSError, match=r"changed while|not the 10 that were searched"):
        blurred(source)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_under_the_final_name(start, long_clip, tmp_path, number):
    command = start("blur", long_clip, "--output", "safe.mp4", "--min-face", 150)
    command.until(lambda: list(tmp_path.iterdir()), 120)
    assert command.stop(number).status != 0 and not (tmp_path / "safe.mp4").exists()
    assert number == signal.SIGKILL or not list(tmp_path.iterdir())


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "in.mp4")
    with pytest.raises(OSError, match="cannot be read twice"):
        blurred(tmp_path / "in.mp4")

"""Files as people have them give the face of the clean picture, where a player shows it."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from rig.media import frames_of, portrait, shows_the_face, write_clip

from pyfacescan import Detector
from pyfacescan.pipeline.batch import results_of
from pyfacescan.render.overlay import Overlay
from pyfacescan.sinks.jsonl import record_of
from pyfacescan.sources import SourceError
from pyfacescan.sources.files import FileSource

Turn = Image.Transpose


def read(path):
    return list(results_of(FileSource(path), Detector(), track=True))


def check(path, frames, grey=False):
    results = read(path)
    assert len(results) == frames
    assert shows_the_face(record_of(results[0])) and shows_the_face(record_of(results[-1]))
    last = results[-1]
    expected = np.asarray((portrait().convert("L") if grey else portrait()).convert("RGB"), float)[..., ::-1]
    assert last.image.flags.c_contiguous and last.image.flags.writeable
    assert np.abs(last.image - expected).mean() < 6
    recorded = Overlay().yuv(last, (320, 240)).to_ndarray(format="bgr24")
    assert np.abs(recorded - Overlay().bgr(last).astype(float)).mean() < 4
    return results


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, Turn.FLIP_LEFT_RIGHT),
        (3, Turn.ROTATE_180),
        (4, Turn.FLIP_TOP_BOTTOM),
        (5, Turn.TRANSPOSE),
        (6, Turn.ROTATE_90),
        (7, Turn.TRANSVERSE),
        (8, Turn.ROTATE_270),
    ],
)
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif(tmp_path, orientation, stored, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    portrait().transpose(stored).save(tmp_path / f"a{suffix}", exif=exif, quality=95 if suffix == ".jpg" else None)
    check(tmp_path / f"a{suffix}", 1)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("P", "a.png"),
        ("P", "a.gif"),
        ("RGBA", "a.png"),
        ("LA", "a.png"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tif"),
        ("LAB", "a.tif"),
        ("L", "A.JPG"),
        ("RGB", "a.webp"),
        ("RGB", "a.avif"),
        ("RGB", "a.bmp"),
        ("RGB", "a b:c %d %03d é 顔.png"),
    ],
)
def test_image_kinds(tmp_path, mode, name):
    (portrait().quantize() if mode == "P" else portrait().convert(mode)).save(tmp_path / name)
    check(tmp_path / name, 1, grey=mode in ("L", "LA"))


@pytest.mark.parametrize(
    ("name", "dtype", "white"), [("a.png", "u2", 65535), ("a.pgm", "u2", 65535), ("a.tif", "f4", 1)]
)
def test_deep_images(tmp_path, name, dtype, white):
    Image.fromarray((np.asarray(portrait().convert("L")) * (white / 255)).astype(dtype)).save(tmp_path / name)
    check(tmp_path / name, 1, grey=True)


def test_a_transparent_face_is_not_there(tmp_path):
    hidden = portrait().copy()
    hidden.putalpha(0)
    hidden.save(tmp_path / "a.png")
    assert len(read(tmp_path / "a.png")[0].faces) == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ten bits.mkv", {"codec": "libx265", "pixel_format": "yuv420p10le"}),
        ("444.mkv", {"pixel_format": "yuv444p"}),
        ("422.avi", {"codec": "mjpeg", "pixel_format": "yuvj422p"}),
        ("raw.h264", {}),
        ("late start.ts", {"options": {"preset": "fast", "flags": "+ildct"}}),
        ("reordered.avi", {"options": {"preset": "fast"}}),
        ("rgb.mov", {"codec": "png", "pixel_format": "rgb24"}),
        ("long sound.mkv", {"sound": "aac", "sound_seconds": 3}),
        ("rtsp:a %d é.mp4", {}),
    ],
)
def test_video_kinds(tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    results = check(write_clip(Path(name), **options), 10)
    assert results[0].time < 0.25
    assert results[-1].time - results[0].time == pytest.approx(0.9, abs=0.21)


@pytest.mark.parametrize(
    ("stored", "degrees", "mirrored"),
    [
        (Turn.ROTATE_270, 90, False),
        (Turn.ROTATE_90, -90, False),
        (Turn.ROTATE_180, 180, False),
        (Turn.FLIP_LEFT_RIGHT, 0, True),
    ],
)
def test_turned_video(tmp_path, stored, degrees, mirrored):
    def prepare(_, video):
        video.set_display_rotation(degrees, hflip=mirrored)

    check(write_clip(tmp_path / "a.mp4", portrait().transpose(stored), prepare=prepare), 10)


@pytest.mark.parametrize("turned", [False, True])
def test_wide_pixels(tmp_path, turned):
    def prepare(_, video):
        video.codec_context.sample_aspect_ratio = Fraction(2)
        video.set_display_rotation(90 * turned)

    stored = portrait().transpose(Turn.ROTATE_270) if turned else portrait()
    check(write_clip(tmp_path / "a.mp4", stored.resize((stored.width // 2, stored.height)), prepare=prepare), 10)


def test_variable_rate(tmp_path):
    times = [0, 0.1, 0.2, 1.0, 1.5]
    assert [r.time for r in check(write_clip(tmp_path / "a.mkv", times=times), 5)] == pytest.approx(times)


def test_a_change_of_size(tmp_path):
    parts = [write_clip(tmp_path / f"{n}.h264", portrait().resize((320 * n, 240 * n))) for n in (1, 2)]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    records = [record_of(result) for result in read(tmp_path / "both.h264")]
    assert len(records) == 20
    assert shows_the_face(records[9]) and shows_the_face(records[10], (2, 2))


@pytest.mark.parametrize("cover_art", [True, False])
def test_a_second_track_of_stills_is_passed_over(tmp_path, clip, cover_art):
    with av.open(clip) as source, av.open(tmp_path / "a.mp4", "w") as output:
        extra = output.add_stream("mjpeg", 1, width=640, height=640, pix_fmt="yuvj420p")
        extra.disposition = av.stream.Disposition.attached_pic if cover_art else av.stream.Disposition.default
        video = output.add_stream_from_template(source.streams.video[0])
        output.mux(extra.encode(av.VideoFrame.from_image(Image.new("RGB", (640, 640)))) + extra.encode(None))
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                output.mux(packet)
    check(tmp_path / "a.mp4", 10)


def test_a_title_that_is_not_utf8(tmp_path):
    path = write_clip(tmp_path / "a.avi", prepare=lambda output, _: output.metadata.update(title="caf?!"))
    path.write_bytes(path.read_bytes().replace(b"caf?!", b"caf\xe9!"))
    check(path, 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_cut_off_video_gives_what_it_has(tmp_path, run, name):
    index_first = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_clip(tmp_path / name, frames=30, gop=1, muxer_options=index_first)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    command = run("detect", name, "--jsonl", "-")
    assert 10 <= len(command.records) <= 16
    assert f"{name}: the file is cut off" in command.stderr
    assert command.status == 1


def test_an_enormous_image_is_refused_before_it_is_decoded(tmp_path):
    data = io.BytesIO()
    Image.new("1", (70_000, 8)).save(data, "PNG")
    (tmp_path / "a.png").write_bytes(data.getvalue()[:60])
    with pytest.raises(SourceError, match="70000x8"):
        read(tmp_path / "a.png")


def test_drawing_on_a_result_leaves_later_frames_alone(tmp_path):
    path = write_clip(tmp_path / "a.avi", codec="rawvideo", pixel_format="bgr24")
    for result, clean in zip(results_of(FileSource(path), Detector(), True), frames_of(path), strict=True):
        result.image[:] = 0
        Overlay().bgr(result)
        assert np.array_equal(result.decoded.bgr(), clean.to_ndarray(format="bgr24"))

import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin
from rig.hidden import is_blacked_out
from rig.media import portrait, write_clip

from pyfacescan import Detector, blur_file, blur_files
from pyfacescan.media.stills import pictures_in, read_image

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
EMPTY = Image.new("RGB", (320, 240), "#2b3a4f")


def blurred(source, name=None):
    return blur_file(source, source.with_name(name or f"safe{source.suffix}"), style="solid").output


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic", ".avif"])
def test_a_copy_is_upright_and_keeps_only_its_colour_profile(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x112: 6, 0x13B: "SECRET"})
    text.add_text("Author", "SECRET")
    source, stored = tmp_path / f"in{suffix}", portrait().transpose(Image.Transpose.ROTATE_90)
    stored.save(source, exif=exif.tobytes(), icc_profile=PROFILE, xmp=b"<x>SECRET</x>", comment="SECRET", pnginfo=text)
    copy = blurred(source)
    assert b"SECRET" in source.read_bytes() and b"SECRET" not in copy.read_bytes()
    assert is_blacked_out(after := read_image(copy))
    assert np.abs(after[190:].astype(int) - read_image(source)[190:]).mean() < 3
    with Image.open(copy) as image:
        assert image.size == (320, 240) and image.info["icc_profile"] == PROFILE


def test_second_pictures_thumbnails_and_motion_do_not_get_through(tmp_path):
    portrait().resize((160, 120)).save(thumbnail := io.BytesIO(), "JPEG")
    exif = Image.Exif().tobytes() + thumbnail.getvalue()
    portrait().save(source := tmp_path / "in.jpg", "MPO", save_all=True, append_images=[portrait().copy()], exif=exif)
    source.write_bytes(source.read_bytes() + write_clip(tmp_path / "motion.mp4", frames=2).read_bytes())
    assert source.read_bytes().count(b"\xff\xd8\xff") >= 3
    data = blurred(source).read_bytes()
    assert data.count(b"\xff\xd8\xff") == 1 and data.endswith(b"\xff\xd9") and b"ftyp" not in data


def test_the_rest_of_a_burst_does_not_get_through(tmp_path):
    pillow_heif.register_heif_opener()
    EMPTY.copy().save(source := tmp_path / "in.heic", save_all=True, append_images=[portrait().copy()])
    assert [len(list(pictures_in(path))) for path in (source, blurred(source))] == [2, 1]


@pytest.mark.parametrize("mode", ["L", "CMYK", "P", "I;16"])
def test_other_kinds_of_pixels(tmp_path, mode):
    deep = Image.fromarray(np.asarray(portrait().convert("L")).astype(np.uint16) * 257)
    (deep if mode == "I;16" else portrait().convert(mode)).save(source := tmp_path / "in.tif")
    after = np.atleast_3d(read_image(blurred(source)))
    assert is_blacked_out(after) and np.array_equal(after[190:], np.atleast_3d(read_image(source))[190:])


def test_transparency_is_kept_and_what_it_hid_is_gone(tmp_path):
    pixels = np.tile(np.asarray(portrait().convert("RGBA")), (1, 2, 1))
    pixels[:, 320:, 3], pixels[200:, :320, 3] = 0, 128
    Image.fromarray(pixels).save(source := tmp_path / "in.png")
    with Image.open(blurred(source)) as copy:
        after = np.asarray(copy)
    assert is_blacked_out(after) and (after[:, 320:] == (255, 255, 255, 0)).all()
    assert np.abs(after[200:, :320].astype(int) - pixels[200:, :320]).max() <= 2


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animation_keeps_its_frames_and_their_times(tmp_path, suffix):
    others = [portrait().copy(), portrait().transform((320, 240), Image.Transform.AFFINE, (1, 0, -4, 0, 1, 0))]
    EMPTY.copy().save(
        source := tmp_path / f"in{suffix}", save_all=True, append_images=others, duration=[900, 50, 200], loop=0
    )
    stills = list(pictures_in(blurred(source)))
    assert [(still.time, 1 / still.fps) for still in stills] == [
        pytest.approx(each) for each in ((0, 0.9), (0.9, 0.05), (0.95, 0.2))
    ]
    assert all(is_blacked_out(still.bgr()) for still in stills[1:])
    assert blurred(source, "safe.mp4").stat().st_size


def test_each_page_has_its_own_masks(tmp_path):
    EMPTY.copy().save(source := tmp_path / "in.tif", save_all=True, append_images=[portrait().copy(), EMPTY.copy()])
    with Image.open(blurred(source)) as copy:
        assert [is_blacked_out(page) for page in ImageSequence.Iterator(copy)] == [False, True, False]
    with pytest.raises(OSError, match=r"3 pictures.*\.tif"):
        blurred(source, "safe.jpg")


@pytest.fixture
def folder(tmp_path, clip):
    (folder := tmp_path / "photos" / "day 1").mkdir(parents=True)
    for name in ("a.jpg", "b.png", "c.ppm"):
        portrait().save(folder / name)
    (folder / "talk.mp4").write_bytes(clip.read_bytes())
    (folder / "broken.jpg").write_bytes(b"not a picture")
    (folder / "scan.pdf").write_bytes(b"%PDF")
    return folder.parent


@pytest.mark.parametrize("threads", [1, 3])
def test_what_cannot_be_blurred_in_a_folder_is_named_and_not_copied(run, folder, tmp_path, threads):
    done = run("blur", "photos/", "--output", "safe/", "--style", "solid", "--threads", threads)
    assert done.status == 1 and "scan.pdf: not copied" in done.stderr and "broken.jpg: it is not an" in done.stderr
    assert sorted(path.name for path in (tmp_path / "safe/day 1").iterdir()) == ["a.jpg", "b.png", "c.png", "talk.mp4"]
    assert is_blacked_out(read_image(tmp_path / "safe/day 1/c.png"))


def test_the_review_has_the_faces_as_they_were_and_no_sheet_of_an_earlier_run(folder, tmp_path):
    (review := tmp_path / "review").mkdir()
    (review / "masked-007.jpg").write_text("earlier")
    with pytest.raises(OSError, match="--overwrite"):
        blur_files(folder, tmp_path / "safe", review=review)
    report = blur_files(folder, tmp_path / "safe", review=review, overwrite=True, style="solid")
    assert len(report.copies) == 4 and len(report.failed) == len(report.passed_over) == 1
    assert sorted(path.name for path in review.iterdir()) == ["doubtful-001.jpg", "masked-001.jpg"]
    assert len(Detector().detect(read_image(review / "masked-001.jpg"))) == 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"output": "photos", "overwrite": True}, "is an input"),
        ({"output": "one.jpg"}, "a folder"),
        ({"output": "safe", "review": "safe/review"}, "show the faces"),
        ({"output": "safe", "masks": "photos/day 1/a.jpg"}, "is an input"),
    ],
)
def test_what_would_lose_or_leak_is_refused_before_anything_is_written(folder, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    with pytest.raises((OSError, ValueError), match=words):
        blur_files("photos", **options)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_an_output_within_the_folder_is_not_searched_again(folder):
    for _ in range(2):
        assert len(blur_files(folder, folder / "safe", review=folder / "review", overwrite=True).copies) == 4

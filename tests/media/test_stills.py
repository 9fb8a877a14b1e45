"""The one image reader gives the picture that a viewer shows."""

import io

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from rig.media import FACE, iou, portrait

from pyfacescan import Detector
from pyfacescan.media.errors import SourceError
from pyfacescan.media.stills import is_image, pictures_in, read_image, read_still


def error_of(array, picture=None):
    return np.abs(array - np.asarray(picture or portrait(), float)[..., ::-1]).mean()


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_a_jpeg_has_pillows_pixels(tmp_path, options):
    portrait().save(tmp_path / "a.jpg", **options)
    assert error_of(read_image(tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg")) == 0


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("CMYK", False)])
def test_a_jpeg_that_ends_early_gives_what_it_has(photo, caplog, mode, progressive):
    portrait().convert(mode).save(photo, quality=95, progressive=progressive)
    assert not read_still(photo).damage
    photo.write_bytes(photo.read_bytes()[: photo.stat().st_size * 8 // 10])
    assert error_of(read_image(photo)[:120], portrait().crop((0, 0, 320, 120))) < 4
    assert "photo.jpg: the image is cut off" in caplog.text


def test_stray_bytes_in_a_whole_jpeg_are_no_damage(photo):
    photo.write_bytes(photo.read_bytes()[:-2] + b"\0" * 40 + b"\xff\xd9" + b"a motion photo's video")
    still = read_still(photo)
    assert not still.damage and error_of(still.bgr()) < 3


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_an_image_that_gives_nothing_says_so(tmp_path, name):
    portrait().save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(SourceError, match="cut off"):
        read_image(path)


def test_broken_tags_do_not_hide_the_picture(tmp_path):
    portrait().save(tmp_path / "a.png", exif=b"Exif\0\0not tags at all")
    assert error_of(read_image(tmp_path / "a.png")) == 0


@pytest.mark.parametrize("own_rotation", [True, False])
@pytest.mark.parametrize(("orientation", "stored"), [(6, Image.Transpose.ROTATE_90), (3, Image.Transpose.ROTATE_180)])
def test_a_heic_is_turned_once(tmp_path, own_rotation, orientation, stored):
    # The encoder gives the file a rotation of its own to match its EXIF.
    written = exif_with(orientation if own_rotation else 1).tobytes()
    picture = portrait().transpose(stored)
    heif = pillow_heif.from_bytes("RGB", picture.size, picture.tobytes())
    heif.save(data := io.BytesIO(), exif=written, quality=80, enc_params={"preset": "ultrafast"})
    (tmp_path / "a.heic").write_bytes(data.getvalue().replace(written[6:], exif_with(orientation).tobytes()[6:]))
    assert error_of(read_image(tmp_path / "a.heic")) < 5


def test_a_heic_of_several_pictures_gives_its_primary_first(tmp_path):
    heif = pillow_heif.from_pillow(Image.new("RGB", (64, 64)))
    heif.add_from_pillow(portrait())
    heif.save(tmp_path / "a.heic", primary_index=1, enc_params={"preset": "ultrafast"})
    assert [still.size for still in pictures_in(tmp_path / "a.heic")] == [(320, 240), (64, 64)]


@pytest.mark.parametrize("bits", [8, 9, 10, 12, 16])
@pytest.mark.parametrize("codec", ["png", "tiff"])
@pytest.mark.parametrize("colour", [False, True])
def test_few_bits_stored_in_sixteen(tmp_path, bits, codec, colour):
    picture = np.asarray(portrait() if colour else portrait().convert("L"))
    samples = np.round(picture * ((2**bits - 1) / 255)).astype(np.uint16)
    layout = ("rgb48" if colour else "gray16") + ("be" if codec == "png" else "le")
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 320, 240, layout
    packets = encoder.encode(av.VideoFrame.from_ndarray(samples, layout)) + encoder.encode(None)
    (tmp_path / "a").write_bytes(bytes(packets[0]))
    assert np.abs(read_image(tmp_path / "a") - (picture[..., ::-1] if colour else picture).astype(int)).max() <= 1


@pytest.mark.parametrize("suffix", ["webp", "png", "avif", "gif", "tif"])
def test_every_picture_of_a_file_is_read(tmp_path, suffix):
    pictures = [Image.new("RGB", (320, 240), "navy"), portrait().copy(), Image.new("RGB", (320, 240), "white")]
    pictures[0].save(
        path := tmp_path / f"a.{suffix}", save_all=True, append_images=pictures[1:], duration=[50, 200, 90]
    )
    stills = list(pictures_in(path))
    assert [error_of(still.bgr(), picture) < 6 for still, picture in zip(stills, pictures, strict=True)] == [True] * 3
    assert [still.time for still in stills] == pytest.approx([0, 0, 0] if suffix == "tif" else [0, 0.05, 0.25])


def test_a_preview_is_not_taken_for_the_picture(tmp_path):
    portrait().save(tmp_path / "a.tif", tiffinfo={254: 1})
    with pytest.raises(SourceError, match="only a preview"):
        read_image(tmp_path / "a.tif")


def test_an_mpo_is_one_picture(tmp_path):
    portrait().save(tmp_path / "a.mpo", save_all=True, append_images=[portrait()])
    assert len(list(pictures_in(tmp_path / "a.mpo"))) == 1


def test_an_image_is_known_by_its_first_bytes(photo, clip):
    assert is_image(photo)
    for data in (photo.read_bytes() * 5, clip.read_bytes(), b"BMW service notes", b""):
        photo.write_bytes(data)
        assert not is_image(photo)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(("min_face", "reduction"), [(40, 1), (64, 2), (200, 4), (256, 8)])
def test_a_jpeg_is_reduced_as_far_as_the_smallest_face_allows(tmp_path, mode, min_face, reduction):
    large = portrait().resize((1603, 1205)).convert(mode)
    large.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.jpg", exif=exif_with(6), quality=90)
    still = read_still(tmp_path / "a.jpg", min_face)
    searched = getattr(still.picture, "array", still.picture)
    assert searched.shape[:2] == (-(-1205 // reduction), -(-1603 // reduction))
    assert iou(Detector(min_face=min_face).detect(still.picture).xyxy[0], np.multiply(FACE, 5)) > 0.5
    assert still.size == (1603, 1205) and error_of(still.bgr(), large.convert("RGB")) < 3


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "CMYK"])
def test_the_detector_takes_a_pil_image(tmp_path, mode):
    turned = portrait().transpose(Image.Transpose.ROTATE_90)
    turned = turned.quantize() if mode == "P" else turned.convert(mode)
    turned.save(path := tmp_path / ("a.jpg" if mode == "CMYK" else "a.png"), exif=exif_with(6))
    with Image.open(path) as image:
        faces = Detector().detect(image)
        assert image.size == (240, 320) and image.getexif()[0x0112] == 6
    assert iou(faces.xyxy[0], FACE) > 0.5 and faces == Detector().detect(read_image(path))

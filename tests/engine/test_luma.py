import gc
import io
import subprocess
import sys
import weakref
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pyfacescan import _core
from pyfacescan.luma import pixels_of


def gradient(width=64, height=48):
    """A smooth BGR picture that no turn or mirroring maps onto itself."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return np.dstack([40 + 150 * x * y, 20 + 140 * x + 70 * y, 60 + 120 * x]).astype(np.uint8)


def brightness(pixels):
    array = pixels.array.astype(float)
    if array.ndim == 3:
        return array[..., :3] @ [0.114, 0.587, 0.299]
    return (array - 16) * 255 / 219 if pixels.limited_range else array


FORMATS = """yuv420p yuvj420p yuv422p yuv444p yuva420p nv12 nv21 yuyv422 uyvy422 yvyu422 gray gray10le gray16be ya8
    yuv420p10le yuv420p10be yuv444p12le yuv444p16le p010le p016le bgr24 rgb24 bgra rgba argb abgr bgr0 0rgb gbrp
    rgb48le grayf32le"""


@pytest.mark.parametrize("name", FORMATS.split())
def test_every_format_gives_the_pictures_brightness(name):
    bgr = gradient(70, 46)
    frame = av.VideoFrame.from_ndarray(bgr, format="bgr24").reformat(format=name)
    assert np.abs(brightness(pixels_of(frame)) - brightness(pixels_of(bgr))).max() < 3


def colour_seen(image):
    """Cb and Cr as the scan reads them."""
    return _core.dense_lines(pixels_of(image), 3.0)[4::5].astype(int)


@pytest.mark.parametrize("name", FORMATS.split())
def test_every_format_gives_the_pictures_colour(name):
    bgr = gradient(140, 92)
    frame = av.VideoFrame.from_ndarray(bgr, format="bgr24").reformat(format=name)
    expected = 128 if name.startswith(("gray", "ya")) else colour_seen(bgr)
    assert np.ptp(colour_seen(bgr)) > 80
    assert np.abs(colour_seen(frame) - expected).max() <= 16  # limited range is an eighth paler, and is left so


@pytest.mark.parametrize("name", ["yuv420p", "nv12", "yuyv422", "gray", "rgb24", "p010le"])
def test_luma_is_read_in_place(name):
    frame = av.VideoFrame(70, 46, name)
    assert np.shares_memory(pixels_of(frame).array, np.frombuffer(frame.planes[0], np.uint8))


@pytest.mark.parametrize(
    ("name", "tag", "limited"), [("yuv420p", 0, True), ("yuv420p", 2, False), ("gray", 0, False), ("gray", 1, True)]
)
def test_range_follows_the_tag(name, tag, limited):
    frame = av.VideoFrame(16, 16, name)
    frame.color_range = tag
    assert pixels_of(frame).limited_range is limited


def test_rows_stored_bottom_up():
    frame = av.VideoFrame.from_ndarray(gradient(), format="bgr24").reformat(format="yuv420p")
    graph = av.filter.Graph()
    source = graph.add_buffer(width=64, height=48, format="yuv420p", time_base=Fraction(1, 30))
    graph.link_nodes(source, graph.add("vflip"), graph.add("buffersink")).configure()
    graph.push(frame)
    flipped = graph.pull()
    assert flipped.planes[0].line_size < 0
    assert np.array_equal(pixels_of(flipped).array, pixels_of(frame).array[::-1])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_all_eight_orientations_agree_with_pillow(orientation):
    exif, jpeg = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(gradient()).save(jpeg, "JPEG", quality=98, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(jpeg)).convert("L"))
    with av.open(io.BytesIO(jpeg.getvalue())) as container:
        pixels = pixels_of(next(container.decode(video=0)), pixel_aspect=2)
    assert np.abs(brightness(pixels) - expected).max() < 3
    upright = np.asarray(ImageOps.exif_transpose(Image.open(jpeg)))[..., ::-1]
    assert np.abs(colour_seen(pixels) - colour_seen(upright)).max() <= 8
    assert (pixels.scale_x, pixels.scale_y) == ((1, 2) if orientation > 4 else (2, 1))


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 4000), st.fractions(Fraction(1, 4), 4))
def test_the_displayed_width_is_whole(width, aspect):
    shown = pixels_of(np.empty((1, width), np.uint8), aspect).scale_x * width
    assert shown == pytest.approx(round(shown))
    assert shown == pytest.approx(width * aspect, abs=0.76)


@pytest.mark.parametrize("unknown", [None, 0, Fraction(0)])
def test_an_unknown_aspect_is_square(unknown):
    assert pixels_of(gradient(), unknown)[2:4] == (1, 1)


def test_one_channel_is_grey():
    assert pixels_of(gradient()[..., :1]).array.shape == (48, 64)


@pytest.mark.parametrize(
    ("image", "aspect", "error", "words"),
    [
        (None, 1, TypeError, "is None; a uint8 array"),
        ("face.jpg", 1, TypeError, "is a str"),
        (np.zeros((9, 9), np.float32), 1, TypeError, "float32"),
        (np.zeros((3, 9, 9), np.uint8), 1, ValueError, r"\(3, 9, 9\)"),
        (np.zeros(9, np.uint8), 1, ValueError, r"\(9,\)"),
        (np.zeros((0, 9), np.uint8), 1, ValueError, "9x0"),
        (av.VideoFrame(), 1, ValueError, "0x0"),
        (np.broadcast_to(np.uint8(0), (2, 65_536)), 1, ValueError, "65,535"),
        (np.broadcast_to(np.uint8(0), (13_000, 13_000)), 1, ValueError, "150 megapixels"),
        (gradient(), -1, ValueError, "pixel_aspect is -1"),
        (gradient(), float("nan"), ValueError, "pixel_aspect is nan"),
        (gradient(), "wide", TypeError, "pixel_aspect is 'wide'"),
    ],
)
def test_errors_say_what_was_given(image, aspect, error, words):
    with pytest.raises(error, match=words):
        pixels_of(image, aspect)


def test_a_frame_is_freed_without_the_collector():
    backing = gradient()
    alive = weakref.ref(backing)
    gc.disable()
    try:
        pixels = pixels_of(av.VideoFrame.from_numpy_buffer(backing, format="bgr24"))
        del backing
        assert alive() is not None
        del pixels
        assert alive() is None
    finally:
        gc.enable()


def test_importing_loads_neither_av_nor_cv2():
    code = "import sys, pyfacescan.luma; sys.exit('av' in sys.modules or 'cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0

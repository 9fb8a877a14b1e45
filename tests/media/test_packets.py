"""Packets, their copies, and how few of them need decoding."""

import threading
from itertools import groupby, pairwise

import av
import numpy as np
import pytest
from rig.cameras import RtspCamera
from rig.media import frames_of, portrait, write_clip
from rig.waiting import wait_until
from rig.watching import first, has_the_face

import pyfacescan
from pyfacescan.media.frame import Frame
from pyfacescan.media.orientation import Orientation
from pyfacescan.media.policy import Policy
from pyfacescan.sources import Camera
from pyfacescan.sources.files import FileSource
from pyfacescan.sources.reader import Reader, source_for

B_FRAMES = {"preset": "veryfast", "x264-params": "bframes=3:b-adapt=0:b-pyramid=none"}


def copy(packets, path):
    tracks = packets[0].tracks
    with av.open(path, "w") as output:
        streams = {track: track.add_to(output) for track in (tracks.video, *tracks.sound)}
        for packet in packets:
            output.mux(packet.copy_for(streams[packet.track], packets[0].time))
    return path


def collect(camera, enough, **options):
    """The packets of a source that is never decoded, once its connection has closed."""
    packets, stop = [], threading.Event()
    reader = Reader(source_for(camera, **options), "camera", None, stop, lambda _: None, decode=False)
    reader.packet_outputs.append(packets.append)
    reader.start()
    try:
        wait_until(lambda: enough(packets))
        assert reader.take() is None and reader.status.frames
    finally:
        stop.set()
        reader.join(20)
    return packets


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_files_packets_are_on_its_frames_clock_and_outlive_it(tmp_path, suffix):
    packets, clip = [], write_clip(tmp_path / f"a{suffix}", frames=20, sound="aac", options=B_FRAMES)
    frames = list(FileSource(clip).frames(packets.append))
    assert sorted(packet.time for packet in packets if packet.is_video) == pytest.approx([f.time for f in frames])
    assert sum(packet.duration for packet in packets if not packet.is_video) == pytest.approx(2, abs=0.1)
    copied = frames_of(copy(packets, tmp_path / "copy.mp4"))
    assert np.diff([frame.time for frame in copied]) == pytest.approx([0.1] * 19, abs=0.002)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_cameras_packets_with_sound_across_a_reconnection(server, tmp_path, codec):
    clip = write_clip(tmp_path / "a.mov", codec=codec, sound="aac", options=B_FRAMES if codec == "libx264" else {})
    publishers = [server.publish(clip)]

    def enough(packets):
        latest = [packet for packet in packets if packet.is_video and packet.tracks is packets[-1].tracks]
        if len(latest) > 12 and len(publishers) == 1:
            publishers[0].stop()
            publishers.append(server.publish(clip))
        return len(latest) > 12 and packets[-1].tracks is not packets[0].tracks

    packets = collect(Camera(server.url()), enough, sound=True)
    assert all(a.decode_time < b.decode_time for a, b in pairwise(p for p in packets if p.is_video))
    for number, (tracks, group) in enumerate(groupby(packets, lambda packet: packet.tracks)):
        connection = list(group)
        assert connection[0].is_video and connection[0].is_keyframe and tracks.video.fps == 10
        path = copy(connection, tmp_path / f"{number}{('.mp4', '.mkv')[number]}")
        assert len(frames_of(path)) > 10
        with av.open(path) as container:
            assert sum(frame.samples for frame in container.decode(audio=0)) > 24_000


def test_a_new_size_is_new_tracks(tmp_path):
    large = write_clip(tmp_path / "large.ts", portrait().resize((640, 480)), fps=50)
    with RtspCamera(write_clip(tmp_path / "small.ts", fps=50)) as camera:

        def enough(packets):
            camera.clip = large if len(packets) > 25 else camera.clip
            return packets and packets[-1].tracks is not packets[0].tracks

        packets = collect(Camera(camera.url), enough)
    groups = [list(group) for _, group in groupby(packets, lambda packet: packet.tracks)]
    for group, width in zip(groups, (320, 640), strict=True):
        with av.open(copy(group, tmp_path / f"{width}.mkv")) as container:
            assert container.streams.video[0].codec_context.width == width


@pytest.mark.parametrize(("options", "most"), [({"options": B_FRAMES}, 22), ({"codec": "mjpeg"}, 8)])
def test_max_fps_leaves_undecoded_what_nothing_needs(tmp_path, options, most):
    clip = write_clip(tmp_path / "a.mkv", frames=40, gop=40, pixel_format="yuvj420p", **options)
    policy, decoded, wanted = Policy(max_fps=2), 0, {}
    for frame in FileSource(clip).frames(policy=policy):
        if policy.wants(frame):
            wanted[decoded + policy.passed] = frame.time
        decoded += 1
    assert wanted == pytest.approx({number: number / 10 for number in range(0, 40, 5)})
    assert decoded <= most and decoded + policy.passed == 40


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_camera_on_its_side(tmp_path, degrees):
    with RtspCamera(write_clip(tmp_path / "a.ts", portrait().rotate(degrees, expand=True), fps=50)) as camera:
        result = first(Camera(camera.url, rotate=degrees))[0]
        packets = collect(Camera(camera.url, rotate=degrees), len)
    copied = pyfacescan.upright(frames_of(copy(packets, tmp_path / "copy.mp4"))[0])
    assert has_the_face(result) and np.array_equal(result.image.shape, copied.shape)
    for image in (result.image, copied):
        assert np.abs(image[..., ::-1] - np.asarray(portrait(), float)).mean() < 6


def test_rotate_adds_to_a_files_own_turn(tmp_path):
    upside_down = portrait().rotate(180)
    clip = write_clip(tmp_path / "a.mp4", upside_down, prepare=lambda _, video: video.set_display_rotation(-90))
    assert has_the_face(first(Camera(str(clip), rotate=90))[0])


@pytest.mark.parametrize("stored", [Orientation(s, r, c) for s in (False, True) for r in (1, -1) for c in (1, -1)])
def test_turns_compose(stored):
    picture = np.arange(6, dtype=np.uint8).reshape(2, 3)
    assert np.array_equal(stored.turned(90).apply(picture), np.rot90(stored.apply(picture), -1))


def test_upright_pixels_are_those_that_boxes_refer_to(tmp_path):
    sideways = portrait().rotate(90, expand=True)
    frame = frames_of(write_clip(tmp_path / "a.mp4", sideways, prepare=lambda _, v: v.set_display_rotation(-90)))[0]
    detector = pyfacescan.Detector()
    assert detector.detect(pyfacescan.upright(frame)).xyxy == pytest.approx(detector.detect(frame).xyxy, abs=6)
    assert pyfacescan.upright(frame, pixel_aspect=2).shape == (480, 320, 3)


@pytest.mark.parametrize("matrix", range(1, 19))
def test_every_colour_matrix_gives_a_picture(matrix):
    grey = av.VideoFrame.from_ndarray(np.full((24, 16), 128, np.uint8), format="yuv420p")
    grey.colorspace = matrix
    assert np.abs(Frame(grey).bgr() - 130.0).max() <= 3
    assert np.abs(Frame(grey).yuv((8, 8), (8, 8)).to_ndarray(format="bgr24") - 130.0).max() <= 4
    assert grey.colorspace == matrix


def test_ycgco_has_its_own_colours():
    red, green, blue = 200, 88, 40
    samples = (red / 4 + green / 2 + blue / 4, 128 + green / 2 - red / 4 - blue / 4, 128 + red / 2 - blue / 2)
    picture = av.VideoFrame.from_ndarray(np.uint8(samples)[:, None, None].repeat(8, 1).repeat(8, 2), format="yuv444p")
    picture.colorspace, picture.color_range = 8, 2
    assert Frame(picture).bgr()[0, 0].tolist() == [blue, green, red]

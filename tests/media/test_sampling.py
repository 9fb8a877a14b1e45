"""Sampled frames are those of a full decode: the same numbers, times and pixels."""

from fractions import Fraction
from functools import lru_cache

import av
import numpy as np
import pytest

from pyfacescan.media import sampling
from pyfacescan.media.decoding import Decoder
from pyfacescan.media.demuxing import Demuxer
from pyfacescan.media.errors import SourceError
from pyfacescan.sources.files import FileSource

X264 = "libx264", "x264-params", "scenecut=0:bframes=3:b-adapt=0:keyint={}"
KINDS = {
    "closed.mp4": X264,
    "closed.mkv": X264,
    "closed.ts": X264,
    "open.mp4": (*X264[:2], X264[2] + ":open-gop=1"),
    "refreshed.mkv": (*X264[:2], "scenecut=0:bframes=0:intra-refresh=1:keyint={}"),
    "hevc.mp4": ("libx265", "x265-params", "log-level=none:pools=none:frame-threads=1:scenecut=0:keyint={}"),
    "raw.h264": X264,
    "reordered.avi": X264,
    "mpeg4.avi": ("mpeg4", "g", "{}"),
    "mjpeg.avi": ("mjpeg", "strict", "unofficial"),
}


def write(folder, name, gop, stamps=range(200), rate=10):
    codec, key, value = KINDS[name]
    texture = np.random.default_rng(0).integers(0, 256, (8, 200), np.uint8).repeat(8, 0).repeat(8, 1)
    index_first = {"movflags": "faststart"} if name.endswith("mp4") else {}
    with av.open(folder / name, "w", container_options=index_first) as output:
        video = output.add_stream(codec, rate, {key: value.format(gop)}, width=64, height=64)
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(texture[:, number : number + 64].copy(), "gray")
            frame.pts, frame.time_base = stamp, 1 / Fraction(rate)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return folder / name


@lru_cache(1)
def all_frames(path):
    return list(FileSource(path).frames(threads=1))


def checked_times(path, every):
    whole = all_frames(path)
    sampled = list(FileSource(path).frames(every=every, threads=2))
    for frame in sampled:
        assert frame.time == pytest.approx(whole[frame.number].time, abs=1e-6)
        assert np.array_equal(frame.picture.to_ndarray(), whole[frame.number].picture.to_ndarray())
    return np.array([frame.time for frame in sampled])


@pytest.fixture
def decoded(monkeypatch):
    """For each packet that a decoder is handed, whether it has to decode it."""
    wanted, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda *given: wanted.append(given[2:] != (False,)) or decode(*given))
    return wanted


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("gop", [10, 37])
def test_every_kind_of_video(tmp_path, name, gop):
    path = write(tmp_path, name, gop)
    for every in (0.1, 0.35, 1, 2.5, 9)[name == "reordered.avi" :]:  # its times are uneven
        times = checked_times(path, every)
        due = np.arange(0, 19.901, every)
        give = 0.21 if gop / 10 > 1.1 * every else gop / 20 + 0.21
        assert abs(len(times) - len(due)) <= 1 and (np.diff(times) > 0).all()
        assert np.abs(times[:, None] - due).min(axis=0)[:-1].max() <= give


def test_between_rare_keyframes_the_times_are_exact_and_the_rest_is_left(tmp_path, decoded):
    frames = list(FileSource(write(tmp_path, "closed.mp4", 100)).frames(every=4))
    assert [(frame.number, frame.time) for frame in frames] == [(40 * n, 4 * n) for n in range(5)]
    assert sum(decoded) <= 6 and len(decoded) < 150


def test_keyframes_that_drift_from_the_seconds_are_still_all_that_is_decoded(tmp_path, decoded):
    frames = list(FileSource(write(tmp_path, "closed.mkv", 10, rate=Fraction(97, 10))).frames(every=1))
    assert [frame.number for frame in frames] == list(range(0, 200, 10))
    assert len(decoded) <= 21


def test_a_long_way_is_sought_and_a_variable_rate_keeps_its_numbers(tmp_path, monkeypatch):
    path = write(tmp_path, "closed.mp4", 10, np.cumsum(np.random.default_rng(0).integers(1, 4, 600)).tolist())
    assert len(checked_times(path, 40)) in (3, 4)
    read, packets = [], Demuxer.packets
    monkeypatch.setattr(Demuxer, "packets", lambda self: (read.append(each) or each for each in packets(self)))
    numbers = [frame.number for frame in FileSource(path).frames(every=40)]
    assert len(read) < 150
    assert numbers == [frame.number for frame in FileSource(path).frames(lambda _: None, every=40)]


def test_little_is_held_of_a_video_with_one_keyframe(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_HELD_BYTES", 500)
    assert checked_times(write(tmp_path, "closed.mp4", 1000), 6).tolist() == [0, 6, 12, 18]


@pytest.mark.parametrize("every", [1, 15])
@pytest.mark.parametrize("name", ["closed.mp4", "closed.mkv"])
def test_a_cut_is_noticed(tmp_path, name, every):
    path = write(tmp_path, name, 10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SourceError, match="cut off"):
        list(FileSource(path).frames(every=every))

"""Recordings, copied and encoded."""

import signal
from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest
from rig.callers import write_visits
from rig.media import frames_of, portrait, write_clip

from pyfacescan import Faces
from pyfacescan.pipeline.events import Event
from pyfacescan.pipeline.results import Result
from pyfacescan.render.overlay import Overlay
from pyfacescan.sinks.recording.copied import CopiedRecording, Margins
from pyfacescan.sinks.recording.encoded import Recording
from pyfacescan.sources.files import FileSource
from pyfacescan.storage.paths import Guard, Pattern
from pyfacescan.storage.shelf import Shelf


def shelf(path):
    return Shelf(Pattern(str(path)), "door", Guard([], overwrite=False))


def feed(output, item):
    if isinstance(item, output.takes) and (item := output.accept(item)):
        output.write(item)


def copy(source, target, sound=False, segment=None):
    with closing(CopiedRecording(shelf(target), segment, None, sound)) as recording:
        for packet in FileSource(source).packets():
            feed(recording, packet)


def sound_seconds(path):
    with av.open(path) as container:
        parts = container.decode(audio=0) if container.streams.audio else ()
        return sum(part.samples / part.sample_rate for part in parts)


def assert_same_pictures(copies, originals):
    assert len(copies) == len(originals)
    assert all(np.array_equal(a.to_ndarray(), b.to_ndarray()) for a, b in zip(copies, originals, strict=True))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize(("codec", "options"), [("libx264", {"bf": "2"}), ("libx265", {})])
def test_a_copy_has_the_cameras_own_pictures(tmp_path, suffix, codec, options):
    source = write_clip(tmp_path / "source.mp4", frames=30, codec=codec, options=options, sound="aac")
    copy(source, tmp_path / f"a.{suffix}", segment=2)
    parts = [frames_of(tmp_path / f"{name}.{suffix}") for name in ("a", "a-2")]
    assert_same_pictures(parts[0] + parts[1], frames_of(source))
    assert np.diff([frame.time for frame in parts[0]]) == pytest.approx([0.1] * 19, abs=0.002)
    assert not sound_seconds(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("sound", ["aac", "pcm_mulaw"])
def test_sound_is_kept_when_asked_for(tmp_path, sound):
    copy(write_clip(tmp_path / "source.mov", frames=20, sound=sound), tmp_path / "a.mp4", sound=True)
    assert sound_seconds(tmp_path / "a.mp4") == pytest.approx(2, abs=0.1)


def test_a_raw_source_is_encoded(tmp_path):
    source = write_clip(tmp_path / "source.nut", frames=30, codec="rawvideo", pixel_format="yuyv422")
    copy(source, tmp_path / "a.mp4")
    frames = frames_of(tmp_path / "a.mp4")
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 10, abs=0.002)
    assert np.abs(frames[-1].to_ndarray(format="rgb24") - np.asarray(portrait(), float)).mean() < 5
    assert (tmp_path / "a.mp4").stat().st_size < source.stat().st_size / 20


def test_a_codec_that_the_file_cannot_hold_is_named(tmp_path):
    source = write_clip(tmp_path / "source.avi", codec="mjpeg", pixel_format="yuvj420p")
    with pytest.raises(OSError, match=r"cannot hold mjpeg video; record to \.mkv"):
        copy(source, tmp_path / "a.ts")
    assert not (tmp_path / "a.ts").exists()


def test_only_the_footage_around_visits_is_kept(tmp_path, long_clip):
    """A keyframe comes every second. Each end is told 3 s after the last sighting."""
    visits, ends = {1: (10.5, 13), 2: (12, 15), 3: (30.5, 31.5)}, {}
    with closing(CopiedRecording(shelf(tmp_path / "a.mp4"), None, Margins(2, 1), False)) as recording:
        for number, packet in enumerate(FileSource(long_clip).packets()):
            feed(recording, packet)
            now = round(packet.time, 3)
            for face, (first, last) in visits.items():
                if first <= now <= last:
                    faces = Faces(np.zeros((1, 4), np.float32), np.ones(1, np.float32), None, np.array([face]))
                    feed(recording, Result("door", number, now, 320, 240, faces))
                if now == first + 0.5:
                    feed(recording, Event("start", "door", first, 0, str(face), face, 0.5))
                if now == last + 3:
                    feed(recording, ends.setdefault(face, Event("end", "door", last, 0, str(face), face, last - first)))
    one, other = str(tmp_path / "a.mp4"), str(tmp_path / "a-2.mp4")
    assert [(end.clip, round(end.clip_time, 2)) for end in ends.values()] == [(one, 2.5), (one, 4), (other, 2.5)]
    assert [frames_of(path)[-1].time for path in (one, other)] == pytest.approx([16 - 8, 32.5 - 28], abs=0.06)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_command_records_a_visit(run, tmp_path):
    source = write_visits(tmp_path / "door.mp4", [(2.2, 3.5)], 6)
    options = ["--record", "clips/{name}.mp4", "--record-on", "visits", "--before", 1, "--after", 1]
    command = run("watch", source, *options, "--events", "-")
    _, end = command.records
    assert command.status == 0
    (clip,) = tmp_path.glob("clips/door-*.mp4")
    assert clip == tmp_path / end["clip"]
    assert 1 <= end["clip_time"] <= 1.5
    assert frames_of(clip)[-1].time == pytest.approx(end["clip_time"] + end["duration"] + 1, abs=0.11)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_cameras_copy_plays_after_kill_9(start, tmp_path, server, name):
    server.publish(write_clip(tmp_path / "source.mp4", frames=25, fps=25, gop=25, sound="aac"))
    command = start("watch", server.url(), "--record", name, "--sound", "--jsonl", "-")
    command.until_more_records(70)
    command.stop(signal.SIGKILL)
    assert len(frames_of(tmp_path / name)) >= 20
    assert sound_seconds(tmp_path / name) > 0.5


def test_one_stream_is_searched_and_another_recorded(start, tmp_path, server):
    server.publish(write_clip(tmp_path / "sub.mp4", frames=25, fps=25))
    main = write_clip(tmp_path / "main.mp4", portrait().resize((640, 480)), frames=25, fps=25)
    (tmp_path / "c.toml").write_text(f"[[camera]]\nurl = '{server.url()}'\nrecord_url = '{server.url('open-main')}'")
    command = start("watch", "--config", "c.toml", "--record", "a.mkv", "--output", "b.mkv", "--jsonl", "-")
    command.until_said("--record: record_url: ")
    server.publish(main, "open-main")
    command.until_said("--record: it works again")
    command.until_more_records(30)
    assert command.stop().status == 1
    for name, width in (("a.mkv", 640), ("b.mkv", 320)):
        assert frames_of(tmp_path / name)[-1].width == width
        with av.open(tmp_path / name) as container:
            assert container.streams.video[0].average_rate == 25


def test_max_fps_limits_the_search_alone(run, tmp_path):
    write_clip(tmp_path / "a.mp4", frames=20, sound="aac")
    command = run("watch", "a.mp4", "--max-fps", 2, "--output", "b.mp4", "--record", "c.mp4", "--jsonl", "-")
    assert len(command.records) <= 5
    frames = frames_of(tmp_path / "b.mp4")
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 10, abs=0.002)
    assert np.abs(frames[-1].to_ndarray(format="rgb24") - np.asarray(portrait(), float)).max() > 100  # a box
    assert sound_seconds(tmp_path / "b.mp4") == pytest.approx(2, abs=0.1)
    assert len(frames_of(tmp_path / "c.mp4")) == 20


def encode(source, target, live=False, retime=lambda frame: frame.time):
    with closing(Recording(shelf(target), Overlay(), live)) as recording:
        for frame in FileSource(source).frames(lambda packet: feed(recording, packet)):
            frame.time = retime(frame)
            feed(recording, frame)
            feed(recording, Result("door", 0, frame.time, *frame.size, Faces.empty(), picture=frame))


def test_a_long_outage_starts_a_new_file(tmp_path, clip):
    (tmp_path / "a-2.mp4").write_text("precious")
    encode(clip, tmp_path / "a.mp4", live=True, retime=lambda frame: frame.time + 86_400 * (frame.time > 0.35))
    assert [len(frames_of(tmp_path / name)) for name in ("a.mp4", "a-3.mp4")] == [4, 6]
    assert (tmp_path / "a-2.mp4").read_text() == "precious"


@pytest.mark.parametrize("step", [2, 7200, 86_400])
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_time_lapse_stays_one_file(tmp_path, step, suffix):
    source = write_clip(tmp_path / "source.mkv", fps=1, times=[step * number for number in range(5)])
    encode(source, tmp_path / f"a.{suffix}")
    assert len(list(tmp_path.iterdir())) == 2
    assert [frame.time for frame in frames_of(tmp_path / f"a.{suffix}")] == pytest.approx(np.arange(5) * step)


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050])
def test_mp3_of_any_rate_goes_into_an_mp4(tmp_path, clip, rate):
    with av.open(clip) as source, av.open(tmp_path / "source.mkv", "w") as output:
        video = output.add_stream_from_template(source.streams.video[0])
        audio = output.add_stream("libmp3lame", rate, layout="mono")
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(rate, dtype=np.float32) / 5)[None], "fltp", "mono")
        tone.sample_rate, tone.pts, tone.time_base = rate, 0, Fraction(1, rate)
        output.mux(audio.encode(tone) + audio.encode(None))
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                output.mux(packet)
    encode(tmp_path / "source.mkv", tmp_path / "a.mp4")
    assert len(frames_of(tmp_path / "a.mp4")) == 10
    assert sound_seconds(tmp_path / "a.mp4") == pytest.approx(1, abs=0.25)

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from rig.command import records_in
from rig.media import frames_of, portrait, shows_the_face, write_clip

from pyfacescan import Faces
from pyfacescan.pipeline.results import Result
from pyfacescan.sinks.jsonl import record_of


def test_every_frame_of_images_folders_and_videos_in_order(run, tmp_path, photo, clip):
    (tmp_path / "album/inner").mkdir(parents=True)
    names = [*(f"album/{n:02}.jpg" for n in range(12)), "album/inner/z.JPG"]
    for name in names:
        shutil.copy(photo, tmp_path / name)
    (tmp_path / "album/notes.txt").write_text("not a picture")
    (tmp_path / "album/._00.jpg").write_text("a resource fork")
    command = run("detect", "photo.jpg", clip, "album", "--jsonl", "-")
    assert command.status == 0
    expected = [("photo.jpg", 0), *((str(clip), n) for n in range(10)), *((name, 0) for name in names)]
    assert [(record["source"], record["frame"]) for record in command.records] == expected
    assert all(map(shows_the_face, command.records))
    assert "id" not in command.records[0]["faces"][0]
    assert len({record["faces"][0]["id"] for record in command.records[1:11]}) == 1


def test_detector_options(run, clip):
    assert not any(
        "id" in face for r in run("detect", clip, "--no-track", "--jsonl", "-").records for face in r["faces"]
    )
    assert run("detect", clip, "--min-face", 200, "--jsonl", "-", "--only-faces").stdout == ""


def test_version_1_of_the_record():
    """The stored file is what readers rely on. Keys may be added; none of these may change."""
    stored = records_in((Path(__file__).parent / "record_v1.jsonl").read_text())
    box, points = np.float32([[112.52, 70, 195.6, 172.34]]), np.float32([[[132.4, 108.9]] * 5])
    cases = [
        (Faces.empty(), None),
        (Faces(box, np.float32([0.98])), None),
        (Faces(box, np.float32([0.98]), points, np.int64([7])), "c907c7957c4e44d0"),
    ]
    for expected, (faces, run) in zip(stored, cases, strict=True):
        record = record_of(Result("door", 2, 2 / 30, 640, 480, faces, 0.0, 1_800_000_000.25, None), run)
        assert {key: record[key] for key in expected} == expected


def test_one_bad_file_does_not_stop_the_rest(run, tmp_path, photo):
    (tmp_path / "bad.jpg").write_text("not a picture")
    (tmp_path / "bad.mp4").write_text("not a video")
    command = run("detect", "bad.jpg", "missing.png", "bad.mp4", "photo.jpg", "--jsonl", "-")
    assert [record["source"] for record in command.records] == ["photo.jpg"]
    assert all(f"{name}: " in command.stderr for name in ("bad.jpg", "missing.png", "bad.mp4"))
    assert command.status == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("detect missing.mp4", "missing.mp4: no such file"),
        ("watch missing.mp4", "missing.mp4: no such file"),
        ("detect notes.txt", "notes.txt: it is not a video"),
        ("watch notes.txt --no-window", "notes.txt: it is not a video"),
        ("detect empty.mp4", "the file is empty"),
        ("detect song.wav", "there is no video in it"),
        ("detect nothing", "no images or videos"),
        ("detect photo.jpg --min-face 2", "min_face is 2"),
        ("detect photo.jpg --threshold high", "--threshold"),
        ("detect photo.jpg --model missing", "missing"),
        ("detect photo.jpg --output out.mp4", "the name of an image ends in"),
        ("detect photo.jpg --output notes.txt/out.jpg", "not a folder"),
        ("demo --output out.gif", "the name of a video ends in"),
        ("demo --duration 0", "not a number above 0"),
        ("demo --segment 5", "--segment needs --output"),
        ("watch --config missing.toml", "missing.toml: no such file"),
        ("watch 9999", "there is no such webcam"),
        ("watch 0 --size big", "WIDTHxHEIGHT"),
        ("scan", "invalid choice"),
        ("detect rtsp://cam:hunter2@127.0.0.1/a", "use `pyfacescan watch`"),
        ("watch rtsp:/cam:hunter2@127.0.0.1/a", "no such file"),
        ("watch rtsp://cam:hunter2/x@127.0.0.1/a", "write / as %2F"),
        ("watch rtsp://cam@127.0.0.1/a --password-env hunter2", "is not set"),
        ("watch ftp://cam:hunter2@127.0.0.1/a", "starts with rtsp"),
        ("watch --duration=rtsp://cam:hunter2@127.0.0.1/a", "--duration"),
        ("demo rtsp://cam:hunter2@127.0.0.1/a", "unrecognized"),
        ("rtsp://cam:hunter2@127.0.0.1/a", "invalid choice"),
    ],
)
def test_a_mistake_gives_one_line(run, tmp_path, photo, arguments, words):
    (tmp_path / "notes.txt").write_text("Some notes.\n" * 200)
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "nothing").mkdir()
    with av.open(tmp_path / "song.wav", "w") as song:
        song.add_stream("pcm_s16le", 8000)
        song.start_encoding()
    command = run(*arguments.split())
    assert command.status in (1, 2)
    assert words in command.stderr
    assert command.stderr.count("\n") == 1
    assert "hunter2" not in command.stderr


def test_names_stay_text(run, tmp_path, photo):
    names = ["[red]\x1b[2J\nforged.jpg", os.fsdecode(b"caf\xe9.jpg")]
    for name in names:
        shutil.copy(photo, tmp_path / name)
    said = run("detect", *names).stderr
    assert r"[red]\x1b[2J\nforged.jpg: 1 face" in said
    assert [r["source"] for r in run("detect", *names, "--jsonl", "-").records] == [names[0], r"caf\xe9.jpg"]


def test_overlaid_outputs_need_no_opencv(run, tmp_path, photo, clip):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/cv2.py").write_text("raise ImportError('libGL.so.1')")
    shutil.copy(photo, tmp_path / "broken/photo.jpg")
    command = run(
        "detect", "photo.jpg", "broken", clip, "--output", "out", "--jsonl", "-", env={"PYTHONPATH": "broken"}
    )
    assert command.status == 0
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["clip.mp4", "photo-2.jpg", "photo.jpg"]
    pictures = {0: Image.open(tmp_path / "out/photo.jpg"), -1: frames_of(tmp_path / "out/clip.mp4")[-1].to_image()}
    for index, picture in pictures.items():
        left, top, _, bottom = map(round, command.records[index]["faces"][0]["box"])
        change = np.abs(np.asarray(picture, float) - np.asarray(portrait()))
        assert change[top:bottom, left : left + 2].mean() > 25
        assert change[:, 240:].mean() < 3


@pytest.mark.parametrize(
    ("source", "sound", "output"),
    [
        ("a.mp4", "aac", "b.mp4"),
        ("a.ts", "aac", "b.mov"),
        ("a.mov", "pcm_mulaw", "b.mp4"),
        ("a.mkv", "libopus", "b.mkv"),
        ("a.mp4", "aac", "b.ts"),
    ],
)
def test_a_recording_keeps_times_and_sound(run, tmp_path, source, sound, output):
    times = [0, 0.1, 0.2, 1.0, 1.5, 1.6]
    write_clip(tmp_path / source, times=times, sound=sound, sound_seconds=2.5)
    assert run("detect", source, "--output", output).status == 0
    recorded = np.array([frame.time for frame in frames_of(tmp_path / output)])
    assert recorded - recorded[0] == pytest.approx(times, abs=0.002)
    with av.open(tmp_path / output) as container:
        sounds = list(container.decode(audio=0))
    assert sounds[0].time == pytest.approx(recorded[0], abs=0.06)
    assert sum(part.samples / part.sample_rate for part in sounds) == pytest.approx(2.5, abs=0.1)
    assert sounds[len(sounds) // 2].to_ndarray().max() == pytest.approx(0.5, abs=0.1)


def test_a_recording_fits_a_change_of_shape(run, tmp_path):
    shapes = [portrait(), Image.new("RGB", (120, 240), "white")]
    (tmp_path / "a.h264").write_bytes(b"".join(write_clip(tmp_path / "part.h264", s).read_bytes() for s in shapes))
    run("detect", "a.h264", "--output", "b.mp4")
    last = frames_of(tmp_path / "b.mp4")[19].to_ndarray(format="gray")
    assert last.shape == (240, 320)
    assert last[:, :95].max() < 30 and last[:, 105:215].min() > 220


@pytest.mark.parametrize("option", ["--output", "--jsonl"])
def test_nothing_is_replaced_unasked_and_an_input_never(run, tmp_path, photo, option):
    original, precious = photo.read_bytes(), tmp_path / "precious.jpg"
    precious.write_text("precious")
    (tmp_path / "link.jpg").hardlink_to(photo)
    assert "--overwrite" in run("detect", "photo.jpg", option, "precious.jpg").stderr
    assert run("detect", "missing.jpg", option, "precious.jpg", "--overwrite").status == 1
    assert precious.read_text() == "precious"
    assert "is an input" in run("detect", "photo.jpg", option, "link.jpg", "--overwrite").stderr
    assert photo.read_bytes() == original
    assert run("detect", "photo.jpg", option, "precious.jpg", "--overwrite").status == 0
    assert precious.read_bytes() != b"precious"


@pytest.mark.parametrize(("option", "name"), [("--jsonl", "a.jsonl"), ("--output", "a.mp4"), ("--output", "a.mkv")])
def test_a_full_disk_leaves_a_readable_file(run, tmp_path, long_clip, option, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = run("detect", long_clip, option, name, preexec_fn=limit_file_size)
    assert command.status == 1
    assert command.stderr == f"pyfacescan: cannot write {name}: file too large\n"
    if option == "--jsonl":
        assert len([json.loads(line) for line in (tmp_path / name).read_text().splitlines()]) > 100
    else:
        with av.open(tmp_path / name) as container:
            assert len(list(zip(range(20), container.decode(video=0), strict=False))) == 20


def test_a_closed_pipe_ends_quietly(start, long_clip):
    command = start("detect", long_clip, "--jsonl", "-", stdout=subprocess.PIPE)
    command.process.stdout.readline()
    command.process.stdout.close()
    assert (command.wait().status, command.stderr) == (0, "")


def test_an_interrupt_finishes_the_recording(start, tmp_path, long_clip):
    # Nobody reads the pipe, so the command cannot end first.
    command = start("detect", long_clip, "--jsonl", "-", "--output", "a.mp4", stdout=subprocess.PIPE)
    command.until(lambda: (tmp_path / "a.mp4").exists())
    assert command.stop(signal.SIGTERM).status == 143
    assert frames_of(tmp_path / "a.mp4")


@pytest.mark.parametrize(("verb", "words"), [("detect", ["%", "fps"]), ("watch", ["Dropped", "live", "[red]x.mp4"])])
def test_on_a_terminal(start, tmp_path, clip, verb, words):
    shutil.copy(clip, tmp_path / "[red]x.mp4")
    ours, theirs = pty.openpty()
    command = start(verb, "[red]x.mp4", stderr=theirs, env={"TERM": "xterm", "COLUMNS": "100"})
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):  # how a terminal ends
        while True:
            shown += terminal.read(4096)
    assert command.wait().status == 0
    assert all(word in shown.decode() for word in words)


@pytest.mark.parametrize("words", [["--help"], ["watch", "--help"], ["detect", "--help"], ["profile", "--help"]])
def test_help_loads_nothing_heavy(words):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    code = f"{report}; from pyfacescan.apps.main import main; main({words})"
    output = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert "usage: pyfacescan" in output
    assert not {"av", "cv2", "PIL", "rich", "aiohttp", "torch", "matplotlib"} & set(output.splitlines()[-1].split())

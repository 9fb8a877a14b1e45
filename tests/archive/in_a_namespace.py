"""The tests that start Ray. test_ray.py runs them."""

import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from rig.media import frames_of, write_clip
from rig.waiting import wait_until

import pyfacescan

ADDRESS = "127.0.0.2:16379"
OUTPUTS = ["--table", "out/a.csv", "--events", "out/a.jsonl", "--crops", "out/crops", "--jsonl", "-"]


@pytest.fixture(autouse=True)
def sealed(monkeypatch):
    assert not [name for name, state in psutil.net_if_stats().items() if state.isup and name != "lo"]
    monkeypatch.delenv("PYTHONWARNINGS", raising=False)  # Ray's own deprecations are not ours
    with tempfile.TemporaryDirectory() as folder:  # short, as the paths of Ray's sockets have to be
        monkeypatch.setenv("RAY_TMPDIR", folder)
        yield Path(folder)


def taken_outputs():
    files = {
        path: path.read_bytes() for path in Path("out").rglob("*.*") if path.is_file() and path.suffix != ".resume"
    }
    shutil.rmtree("out")
    return files


def ended(command):
    command.until(lambda: command.process.poll() is not None, 300)
    return command.wait()


def test_local_command(run, start, archive):
    write_clip(archive / "b/sound.mp4", sound="aac")
    arguments = ["detect", "archive", *OUTPUTS, "--output", "out/boxed", "--threads", 2]
    plain, expected = run(*arguments), taken_outputs()
    command, listening = start(*arguments, "--ray", "local", "--resume"), set()

    def note_listeners():
        listening.update(each.laddr.ip for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
        return command.process.poll() is not None

    wait_until(note_listeners, 300)
    assert (command.wait().stdout, command.status) == (plain.stdout, plain.status)
    assert command.stderr.splitlines()[:-1] == plain.stderr.splitlines()[:-1]
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert len(frames_of("out/boxed/b/sound.mp4")) == 10
    assert taken_outputs() == expected


def test_local_library(archive):
    handler, home = signal.getsignal(signal.SIGTERM), os.environ["HOME"]
    detector = pyfacescan.Detector(threads=1)
    plain = pyfacescan.scan("archive", detector=detector, every=0.3)
    results = pyfacescan.scan("archive", detector=detector, every=0.3, ray="local")
    for result, expected in zip(results, plain, strict=True):
        assert (result.source, result.frame, result.faces) == (expected.source, expected.frame, expected.faces)
        assert np.array_equal(result.image, expected.image)
    assert results.failed == plain.failed
    assert len(list(pyfacescan.scan("archive/a0.jpg", detector=detector, ray="local"))) == 1
    assert (signal.getsignal(signal.SIGTERM), os.environ["HOME"]) == (handler, home)


@pytest.fixture
def start_node(sealed, monkeypatch):
    (sealed / "ray_bootstrap_config.yaml").write_text("{}\n")  # or Ray would ask the clouds' metadata services
    settings = {"USAGE_STATS_ENABLED": 0, "AUTH_TOKEN": "0123456789abcdef" * 4}
    for name, value in (settings | {"health_check_period_ms": 1000}).items():
        monkeypatch.setenv(f"RAY_{name}", str(value))
    nodes = []

    def launch(*arguments):
        number = len(nodes) + 2
        own = [
            f"--node-ip-address=127.0.0.{number}",
            f"--min-worker-port=2{number}000",
            f"--max-worker-port=2{number}099",
        ]
        log = sealed / f"node{number}.log"
        command = [sys.executable, "-uPm", "ray.scripts.scripts", "start", "--block", "--num-cpus=1", "--num-gpus=0"]
        with log.open("w") as output:
            options = {"cwd": sealed, "env": os.environ | {"HOME": str(sealed)}, "stdout": output, "stderr": output}
            nodes.append(
                node := psutil.Popen([*command, "--object-store-memory=100000000", *own, *arguments], **options)
            )
        wait_until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None, 200)
        assert node.poll() is None, log.read_text()
        return node

    yield launch
    for node in nodes:
        kill(node)


def kill(node):
    with suppress(psutil.NoSuchProcess):
        for process in [node, *node.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def is_searching(node):
    with suppress(psutil.NoSuchProcess):
        return any("ray::_search" in " ".join(child.cmdline()) for child in node.children(recursive=True))


def test_two_nodes_of_which_one_is_killed(run, start, archive, long_clip, start_node):
    for number in range(8):
        shutil.copy(long_clip, archive / f"c{number}.mp4")
    plain, expected = run("detect", "archive", *OUTPUTS), taken_outputs()
    start_node("--head", "--port=16379", "--include-dashboard=false")
    second = start_node(f"--address={ADDRESS}")
    command = start("detect", "archive", *OUTPUTS, "--ray", ADDRESS)
    command.until(lambda: command.stdout and is_searching(second), 200)
    kill(second)
    assert len(command.stdout) < len(plain.stdout)
    assert ended(command).stderr.count("pyfacescan: ") == plain.stderr.count("pyfacescan: "), command.stderr
    assert (command.records, command.status) == (plain.records, plain.status), command.stderr
    assert taken_outputs() == expected

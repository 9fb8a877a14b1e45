"""One output's trouble stops nothing else, and is never hidden."""

import fcntl
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import termios
import threading
import urllib.request

import pytest
from rig.command import records_in
from rig.media import frames_of
from rig.waiting import wait_until

from pyfacescan.sinks import Output, outlet
from pyfacescan.sinks.outlet import Outlet


class Numbers(Output):
    takes = (int,)
    depth = 4

    def __init__(self, retries=False, thins=False):
        super().__init__("numbers")
        self.retries, self.thins, self.written = retries, thins, []
        self.error, self.open, self.entered = None, threading.Event(), threading.Event()
        self.open.set()

    def write(self, number):
        self.entered.set()
        self.open.wait()
        if self.error:
            raise self.error
        self.written.append(number)


def test_what_waited_arrives_in_order_and_the_rest_is_counted(monkeypatch, caplog):
    monkeypatch.setattr(outlet, "RETRY_SECONDS", 0.01)
    output = Numbers(retries=True)
    output.error = OSError("it is down")
    (way := Outlet(output)).put(0)
    wait_until(lambda: output.status.failures > 2)
    for number in range(1, 10):
        way.put(number)
    output.error = None
    wait_until(lambda: 9 in output.written)
    way.close()
    assert (output.written, output.status.lost, output.status.state) == ([0, 7, 8, 9], 6, "ok")
    assert caplog.text.count("it is down") == 1


def test_slowness_thins_and_a_stall_loses(monkeypatch):
    output = Numbers(thins=True)
    output.open.clear()
    (way := Outlet(output)).put(0)
    output.entered.wait()
    for number in range(1, 6):
        way.put(number)
    assert (output.status.thinned, output.status.lost) == (2, 0)
    monkeypatch.setattr(outlet, "STALL_SECONDS", 0)
    way.check()
    way.put(6)
    assert (output.status.state, output.status.lost) == ("stalled", 1)
    output.open.set()
    way.close()
    assert (output.written, output.status.state) == ([0, 1, 2, 3], "ok")


def test_a_batch_loses_nothing_and_hears_of_failure():
    way = Outlet(output := Numbers(), wait=True)
    for number in range(100):
        way.put(number)
    way.catch_up(30)
    output.error = OSError("it is full")
    way.put(100)
    with pytest.raises(OSError, match="it is full"):
        way.close()
    assert output.written == list(range(100))


def test_a_stalled_reader_stops_nothing_else(start, tmp_path, long_clip):
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    command = start("watch", long_clip, "--jsonl", "-", "--record", "a.ts", "--serve", 0, stdout=writing)
    command.until_said("--jsonl: it takes nothing more")
    size = (tmp_path / "a.ts").stat().st_size
    command.until(lambda: (tmp_path / "a.ts").stat().st_size > size)
    with urllib.request.urlopen(re.search(r"http://\S+", command.stderr)[0] + "metrics") as response:
        metrics = response.read().decode()
    assert 'pyfacescan_output_up{output="jsonl",source=""} 0.0' in metrics
    assert re.search(r'pyfacescan_output_up\{output="record".* 1.0', metrics)
    assert command.stop().status == 1
    assert re.search(r"--jsonl: \d+ lost", command.stderr)
    os.close(reading)
    os.close(writing)


def test_messages_that_nobody_reads_stop_nothing(start, long_clip):
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)))
    command = start("watch", long_clip, "--jsonl", "-", "--serve", 0, stderr=writing)
    command.until_more_records()
    assert command.stop().status == 0
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("option", ["--jsonl", "--events"])
def test_head_ends_a_run_that_has_no_other_output(start, long_clip, option):
    command = start("watch", long_clip, "--no-window", option, "-", stdout=subprocess.PIPE)
    command.process.stdout.close()
    assert command.wait().status == 0
    assert "left" not in command.stderr


def test_head_does_not_end_a_recording(start, tmp_path, clip):
    command = start("watch", clip, "--jsonl", "-", "--record", "a.mp4", stdout=subprocess.PIPE)
    command.process.stdout.close()
    assert command.wait().status == 1
    assert len(frames_of(tmp_path / "a.mp4")) == 10


def test_a_fifo_may_change_its_reader(start, tmp_path, long_clip):
    os.mkfifo(tmp_path / "fifo")
    command = start("watch", long_clip, "--jsonl", "fifo")
    with (tmp_path / "fifo").open() as fifo:
        (first,) = records_in(fifo.readline())
    command.until_said("the reader of fifo has left")
    with (tmp_path / "fifo").open() as fifo:
        assert records_in(fifo.readline())[0]["frame"] > first["frame"]
        command.until_said("it works again")


def test_a_removed_folder_is_made_again(start, tmp_path, long_clip):
    names = {"--jsonl": "out/a.jsonl", "--output": "out/b.ts", "--record": "out/c.ts"}
    command = start("watch", long_clip, *(word for pair in names.items() for word in pair))

    def all_there():
        return all((tmp_path / name).exists() and (tmp_path / name).stat().st_size for name in names.values())

    command.until(all_there)
    shutil.rmtree((tmp_path / "out").rename(tmp_path / "bin"))
    command.until(all_there)
    assert command.stop().status == 1
    assert all(f"{name} was removed" in command.stderr for name in names.values())
    assert frames_of(tmp_path / "out/b.ts") and frames_of(tmp_path / "out/c.ts")


def test_a_full_disk_leaves_no_empty_files_and_is_outlasted(start, tmp_path, long_clip):
    options = [
        "--output",
        "out/a%H%M%S.mp4",
        "--record",
        "out/b%H%M%S.mkv",
        "--snapshots",
        "out",
        "--jsonl",
        "/dev/full",
    ]
    command = start("watch", long_clip, *options, stderr=subprocess.PIPE, preexec_fn=lambda: limit_files(0))
    failing = set()
    while len(failing) < 4:
        line = command.process.stderr.readline().decode()
        assert line
        failing |= set(re.findall(r"--(\w+): cannot write", line))
    resource.prlimit(command.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    command.until(lambda: {path.suffix for path in tmp_path.glob("out/*") if path.stat().st_size} >= {".mp4", ".mkv"})
    assert command.stop().status == 1
    files = sorted(tmp_path.glob("out/*"))
    assert len(files) == 3
    assert all(map(frames_of, files))


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_sighup_does_not_end_a_run(start, long_clip):
    command = start("watch", long_clip, "--jsonl", "-")
    command.until_more_records()
    command.process.send_signal(signal.SIGHUP)
    command.until_more_records()
    assert command.stop().status == 0


def test_closing_the_terminal_ends_the_run_in_good_order(start, long_clip):
    master, terminal = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
        os.setsid()
        fcntl.ioctl(2, termios.TIOCSCTTY, 0)

    command = start("watch", long_clip, "--events", "-", stderr=terminal, preexec_fn=take_terminal)
    os.close(terminal)
    command.until(lambda: command.records)
    os.close(master)
    assert [record["event"] for record in command.wait().records] == ["start", "end"]
    assert command.records[1]["duration"] < 30

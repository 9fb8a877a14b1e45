"""The installed `pyfacescan` command, run as a user runs it."""

import json
import os
import signal
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from .waiting import wait_until

EXECUTABLE = Path(sysconfig.get_path("scripts")) / "pyfacescan"


def environment(extra=None):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "PYFACESCAN_TOKEN")
    return {key: value for key, value in os.environ.items() if key not in hidden} | (extra or {})


def records_in(text):
    """The whole lines of a JSON Lines text."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


class Command:
    """A running command, whose output so far can be read at any time."""

    def __init__(self, folder, *arguments, env=None, **popen):
        self._out, self._err = (tempfile.NamedTemporaryFile() for _ in range(2))  # noqa: SIM115
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._out, "stderr": self._err} | popen
        self.process = subprocess.Popen([EXECUTABLE, *map(str, arguments)], cwd=folder, env=environment(env), **streams)

    @property
    def stdout(self):
        return Path(self._out.name).read_text()

    @property
    def stderr(self):
        return Path(self._err.name).read_text()

    @property
    def records(self):
        return records_in(self.stdout)

    @property
    def status(self):
        return self.process.returncode

    def wait(self):
        self.process.wait(60)
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def until(self, condition, seconds=30):
        def holds():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"it ended with status {self.status}: {self.stderr}"
            return value

        return wait_until(holds, seconds)

    def until_said(self, words):
        self.until(lambda: words in self.stderr)

    def until_more_records(self, count=5):
        enough = len(self.records) + count
        self.until(lambda: len(self.records) >= enough)

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.wait()

    def discard(self):
        self.process.kill()
        self.process.wait()
        self._out.close()
        self._err.close()

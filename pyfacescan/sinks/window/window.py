"""The overlay on screen. OpenCV runs in a process of its own: beside PyAV it can hang, and without a display abort."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from ...pipeline.events import Event
from ...pipeline.results import Result
from ...render import Renderer
from ...render.overlay import caption
from ...render.sizes import SCREEN_SIDE
from ...sources.status import Status
from ..screen import Screen
from .process import NO_OPENCV

_log = logging.getLogger(__name__)


def has_display() -> bool:
    return sys.platform in ("darwin", "win32") or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Window(Screen):
    """One window for each source, showing its newest result. `on_close` is called when the user closes one."""

    def __init__(
        self, statuses: Sequence[Status], renderer: Renderer, mirror: bool, on_close: Callable[[], None]
    ) -> None:
        super().__init__("window", renderer)
        self._statuses, self._mirror, self._on_close = statuses, mirror, on_close
        self._changed = threading.Event()
        self._over = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("process.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # Qt talks of fonts and plugins
            # With OpenBLAS's idle threads about, OpenCV's window at times stays black for good on a busy machine.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        for job in (self._feed, self._await_exit):
            threading.Thread(target=job, name="pyfacescan window", daemon=True).start()

    def write(self, item: Result | Event) -> None:
        super().write(item)
        self._changed.set()

    def looks_at(self, source: str) -> bool:
        return not self._over

    def close(self) -> None:
        self._over = True
        self._changed.set()
        self._process.kill()
        self._process.wait()

    def _feed(self) -> None:
        assert self._process.stdin
        shown: dict[str, int] = {}
        with contextlib.suppress(OSError), self._process.stdin as pipe:  # `_await_exit` tells why it broke
            while self._changed.wait() and not self._over:
                self._changed.clear()
                for status in self._statuses:
                    number, result = self.newest.get(status.name, (0, None))
                    if result is None or number == shown.get(status.name):
                        continue
                    shown[status.name] = number
                    image = self.renderer.bgr(result, SCREEN_SIDE, self._mirror)
                    caption(image, f"{status.fps:.1f} fps" if status.is_up else status.state)
                    pipe.write(json.dumps([f"pyfacescan: {status.name}", *image.shape[:2]]).encode() + b"\n")
                    pipe.write(image.data)
                    pipe.flush()

    def _await_exit(self) -> None:
        status = self._process.wait()
        if self._over:
            return
        self._over = True
        if status == 0:
            self._on_close()
        elif status == NO_OPENCV:
            _log.warning("no window: OpenCV does not load (it needs libGL and GLib); carrying on without one")
        else:
            _log.warning("no window: the display cannot be opened; carrying on without one")

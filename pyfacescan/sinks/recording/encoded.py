"""One source's overlaid video, in one file or in segments."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av

from ...media.frame import COLOUR_TAGS
from ...pipeline.results import Result
from ...render.overlay import even, overlaid_yuv
from ...storage.paths import writing
from ...storage.retention import mark_of
from ..worker import LIVE_PATIENCE_SECONDS, Worker
from .soundtrack import Soundtrack

_TICKS_PER_SECOND = 90_000
# After a longer outage a new file begins, since an MP4 cannot show one frame for more than a few hours.
_LONGEST_GAP_SECONDS = 3600
# Written a second at a time, so that the file plays whatever stops us. A finished MP4 gets an ordinary index.
_FRAGMENTS = {"movflags": "hybrid_fragmented+delay_moov+default_base_moof", "frag_duration": "1000000"}
_FORMATS = {
    ".mp4": ("mp4", _FRAGMENTS),
    ".mov": ("mov", _FRAGMENTS),
    ".mkv": ("matroska", {"cluster_time_limit": "1000"}),
    ".ts": ("mpegts", {}),
}
_ENCODER = {"preset": "superfast", "crf": "23", "bf": "0"}

_log = logging.getLogger(__name__)


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"{path}: the name of a video ends in one of {', '.join(_FORMATS)}")


class Recording:
    """A live recording drops the frames that the encoder is too slow for; any other waits for it."""

    def __init__(
        self,
        create_file: Callable[[Result], Path],
        live: bool,
        sound_from: Path | None = None,
        segment_seconds: float | None = None,
        open_files: set[Path] | None = None,
        name: str = "",
    ) -> None:
        """For `Retention`, `open_files` is kept up to date with the file being written, and `name` is the camera's."""
        self._name = name
        self._create_file, self._live, self._segment_seconds = create_file, live, segment_seconds or math.inf
        # A pipe cannot be read twice.
        self._sound_from = sound_from if sound_from and sound_from.is_file() else None
        self._open_files = set() if open_files is None else open_files
        self._sound: Soundtrack | None = None
        self._file: _File | None = None
        self._dropping = self._whole = False
        self._worker = Worker(self._encode, depth=8, finish=self._finish)

    def write(self, result: Result) -> None:
        if not self._worker.put(result, wait=not self._live) and not self._dropping:
            self._dropping = True
            _log.warning("%s: the encoder cannot keep up, so the recording has fewer frames", result.source)

    def mark_whole(self) -> None:
        """Say that the source was read to its end, so that sound which outlasts the picture is kept."""
        self._whole = True

    def close(self) -> None:
        self._worker.close(LIVE_PATIENCE_SECONDS if self._live else math.inf)

    def _encode(self, result: Result) -> None:
        if self._file and (
            result.time - self._file.origin >= self._segment_seconds - 0.001
            or result.time - self._file.end > _LONGEST_GAP_SECONDS
        ):
            self._close_file(result.time)
        if not self._file:
            if self._sound_from and not self._sound:
                self._sound = Soundtrack(self._sound_from)
            path = self._create_file(result)
            self._open_files.add(path.resolve())
            self._file = _File(path, mark_of(path, self._name), result, self._live, self._sound)
        with writing(self._file.path):
            self._file.add(result)

    def _close_file(self, sound_until: float) -> None:
        file, self._file = self._file, None
        if file:
            with writing(file.path):
                file.close(sound_until)
            self._open_files.discard(file.path.resolve())

    def _finish(self) -> None:
        with ExitStack() as stack:
            if self._sound:
                stack.callback(self._sound.close)
            if self._file:
                self._close_file(math.inf if self._whole else self._file.end)


class _File:
    def __init__(self, path: Path, mark: str, first: Result, live: bool, sound: Soundtrack | None) -> None:
        self.path, self._sound = path, sound
        self.origin = self.end = first.time
        self._size, self._last_tick = even((first.width, first.height)), -1
        muxer, options = _FORMATS[path.suffix.lower()]
        self._output = av.open(f"file:{path}", "w", muxer, container_options={"flush_packets": "1", **options})
        self._output.metadata["service_name" if muxer == "mpegts" else "comment"] = mark
        fps = first.decoded.fps
        # Without lookahead a live file is up to date when we are killed, and closes at once when we are asked to.
        encoder = _ENCODER | ({"tune": "zerolatency"} if live else {})
        self._stream = self._output.add_stream("libx264", Fraction(fps).limit_denominator(1001), encoder)
        self._codec = codec = self._stream.codec_context
        codec.width, codec.height = self._size
        codec.time_base = self._stream.time_base = Fraction(1, _TICKS_PER_SECOND)
        codec.gop_size = max(1, round(2 * min(fps, 30)))
        codec.thread_type = "SLICE" if live else "AUTO"
        if sound:
            sound.attach(self._output)

    def add(self, result: Result) -> None:
        frame = overlaid_yuv(result, self._size)
        if self._last_tick < 0:
            for tag in COLOUR_TAGS:
                setattr(self._codec, tag, getattr(frame, tag))
        # Matroska counts in milliseconds, and two frames must not share one.
        tick = round((result.time - self.origin) * _TICKS_PER_SECOND)
        frame.pts = self._last_tick = (
            max(tick, self._last_tick + _TICKS_PER_SECOND // 1000) if self._last_tick >= 0 else 0
        )
        frame.time_base = Fraction(1, _TICKS_PER_SECOND)
        frame.duration = round(_TICKS_PER_SECOND / result.decoded.fps)
        self.end = result.time + 1 / result.decoded.fps
        self._output.mux(self._stream.encode(frame))
        if self._sound:
            self._sound.write(self._output, self.origin, result.time)

    def close(self, sound_until: float) -> None:
        with self._output:
            self._output.mux(self._stream.encode(None))
            if self._sound:
                self._sound.write(self._output, self.origin, sound_until)
                self._sound.detach(self._output)

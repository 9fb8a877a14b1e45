"""The real pipeline on one source: a camera at its own pace, a file as fast as it goes."""

from __future__ import annotations

from collections.abc import Generator
from typing import Literal

from msgspec.structs import replace

from .._core import Profile
from ..detector import Detector
from ..pipeline.batch import results_of
from ..pipeline.live import watch
from ..pipeline.results import Result
from ..sources import Camera, SourceError
from ..sources.files import FileSource
from ..sources.reader import source_for
from ..sources.v4l2 import Mode
from ..sources.webcam import WebcamSource

Kind = Literal["file", "webcam", "rtsp"]

_STILL_REPEATS = 30
CONNECT_SECONDS = 15.0  # enough for a camera with 10 s between keyframes


class Feed:
    def __init__(self, camera: Camera) -> None:
        # The stages are those of a frame that is searched, so every frame is.
        self._camera = replace(camera, doze=None, max_fps=None, record_url=None)
        self._source = source_for(camera)
        self.name = self._source.name
        self.kind: Kind = (
            "file" if isinstance(self._source, FileSource) else "rtsp" if "://" in str(camera.url) else "webcam"
        )
        self.is_still = isinstance(self._source, FileSource) and self._source.is_still
        self.modes: list[Mode] = self._source.modes() if isinstance(self._source, WebcamSource) else []

    def results(
        self, detector: Detector, track: bool, seconds: float, profile: Profile | None = None
    ) -> Generator[Result]:
        """The caller stops after about `seconds`. They end by themselves if the file does, or the camera is silent."""
        if not isinstance(self._source, FileSource):
            duration = seconds + CONNECT_SECONDS
            with watch(self._camera, detector=detector, track=track, duration=duration, profile=profile) as results:
                yield from results
            return
        try:
            for _ in range(_STILL_REPEATS if self.is_still else 1):
                yield from results_of(self._source, detector, track, profile)
        except SourceError as error:
            raise SourceError(f"{self.name}: {error}") from None

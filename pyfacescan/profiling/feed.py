"""The real pipeline on one source: a camera at its own pace, a file as fast as it goes."""

from __future__ import annotations

from collections.abc import Generator
from typing import Literal

from .._core import Profile
from ..detector import Detector
from ..pipeline.batch import results_of
from ..pipeline.live import watch
from ..pipeline.results import Result
from ..sources import Camera, SourceError
from ..sources.files import FileSource
from ..sources.reader import source_for

Kind = Literal["file", "webcam", "rtsp"]

_STILL_REPEATS = 30
_CONNECT_SECONDS = 15.0  # enough for a camera with 10 s between keyframes


class Feed:
    def __init__(self, camera: Camera) -> None:
        self._camera, self._source = camera, source_for(camera)
        self.name = self._source.name
        self.kind: Kind = (
            "file" if isinstance(self._source, FileSource) else "rtsp" if "://" in str(camera.url) else "webcam"
        )
        self.is_still = isinstance(self._source, FileSource) and self._source.is_still

    def results(
        self, detector: Detector, track: bool, seconds: float, profile: Profile | None = None
    ) -> Generator[Result]:
        """The caller stops after about `seconds`. They end by themselves if the file does, or the camera is silent."""
        if not isinstance(self._source, FileSource):
            duration = seconds + _CONNECT_SECONDS
            with watch(self._camera, detector=detector, track=track, duration=duration, profile=profile) as results:
                yield from results
            return
        try:
            for _ in range(_STILL_REPEATS if self.is_still else 1):
                yield from results_of(self._source, detector, track, profile)
        except SourceError as error:
            raise SourceError(f"{self.name}: {error}") from None

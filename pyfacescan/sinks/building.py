"""The outputs that the settings ask for. Each is imported only when it is wanted."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ..pipeline.live import Watch
from ..render import Renderer
from ..settings import Settings
from ..sources import Camera
from ..storage.paths import Guard, Pattern, file_stem
from ..storage.retention import Retention
from ..storage.shelf import Shelf
from . import Output
from .outputs import Outputs

# Of a copied recording whose path has the time in it. An open MP4's index grows, and an open file is never deleted.
_USUAL_SEGMENT_SECONDS = 600.0
_USUAL_MARGIN_SECONDS = 5.0
_UNMASKED = {
    "record": "copies the camera's own video, faces and all; --output records it with the faces hidden",
    "snapshots": "saves the best picture of each face as it is",
}

_log = logging.getLogger(__name__)


def open_outputs(settings: Settings, watch: Watch) -> Outputs:
    """Whatever can be refused is refused here, before any source is read."""
    _check(settings, list(watch.cameras.values()))
    guard = Guard([*watch.files.values(), *([Path(settings.config)] if settings.config else ())], settings.overwrite)
    outputs = Outputs(watch, _renderer(settings, watch))
    try:
        days: dict[Shelf, float | None] = {}
        replaced: list[Path] = []
        keepers: dict[tuple[Pattern, str], Camera] = {}
        for name, camera in watch.cameras.items():
            for output, shelf in _camera_outputs(name, camera, watch, guard, outputs.renderer):
                outputs.add(output)
                # One would take the other's files for its own, and delete them early.
                if (twin := keepers.setdefault((shelf.pattern, shelf.name), camera)).keep != camera.keep:
                    raise ValueError(
                        f"{twin.label} and {camera.label} differ in `keep`, but the files of both are called "
                        f"{shelf.name}; give one another name"
                    )
                if not shelf.pattern.is_timed:
                    replaced.append(shelf.pattern.path(shelf.name, datetime.now()))
                elif camera.keep or settings.keep_size:
                    days[shelf] = camera.keep
        keeps_days = any(camera.keep for camera in watch.cameras.values())
        if not days and (settings.keep_size or (keeps_days and not settings.history)):
            option = "--keep-size" if settings.keep_size else "--keep"
            raise ValueError(f"{option} needs --snapshots, or --output or --record with --segment or a time pattern")
        retention = Retention(days, settings.keep_bytes)
        for output in _visit_outputs(settings, watch, guard, outputs, retention, replaced):
            outputs.add(output)
        for output in _shared_outputs(settings, watch, guard, outputs):
            outputs.add(output)
    except BaseException:
        outputs.close()
        raise
    if days:
        retention.start()
        outputs.on_close.append(retention.close)
    return outputs


def _renderer(settings: Settings, watch: Watch) -> Renderer:
    if not settings.blur:
        from ..render.overlay import Overlay

        return Overlay()
    from ..render.hiding import Hiding

    watch.find_masks()
    return Hiding(settings.style or "mosaic")


def _check(settings: Settings, cameras: list[Camera]) -> None:
    if settings.style and not settings.blur:
        raise ValueError("--style needs --blur")
    for key, why in _UNMASKED.items() if settings.blur else ():
        if any(getattr(camera, key) for camera in cameras):
            raise ValueError(f"--blur cannot run beside {_option(key)}, which {why}")
    for key, needed in (
        ("segment", ("output", "record")),
        ("sound", ("output", "record")),
        ("record_on", ("record",)),
        ("before", ("record_on",)),
        ("after", ("record_on",)),
    ):
        asking = [camera for camera in cameras if getattr(camera, key)]
        if asking and not any(getattr(camera, other) for camera in asking for other in needed):
            raise ValueError(f"{_option(key)} needs {' or '.join(map(_option, needed))}")
    for camera in cameras:
        if camera.record_url and not camera.record:
            raise ValueError(f"{camera.label}: record_url needs --record")
        visits = {"events": settings.events, "snapshots": camera.snapshots, "record_on": camera.record_on == "visits"}
        visits |= {"history": settings.history, "webhook": settings.webhook, "mqtt": settings.mqtt}
        for key, wanted in visits.items():
            if wanted and camera.track is False:
                raise ValueError(f"{_option(key)} needs tracking to tell a visit; leave out --no-track")
    for key in ("output", "record"):
        paths = Counter(getattr(camera, key) for camera in cameras)
        if any(path and users > 1 and "{name}" not in path for path, users in paths.items()):
            raise ValueError(f"with several sources {_option(key)} needs {{name}} in it")


def _option(key: str) -> str:
    return "--" + key.replace("_", "-")


def _camera_outputs(
    name: str, camera: Camera, watch: Watch, guard: Guard, renderer: Renderer
) -> Iterator[tuple[Output, Shelf]]:
    file = watch.files.get(name)
    stem = file.stem if file and name == str(file) else file_stem(name)

    def shelf_for(path: str, in_parts: bool) -> Shelf:
        from .recording.video_file import check_video_path

        check_video_path(Path(path))
        shelf = Shelf(Pattern(path).timed() if in_parts else Pattern(path), stem, guard)
        shelf.check()
        return shelf

    if camera.output:
        from .recording.encoded import Recording

        shelf = shelf_for(camera.output, bool(camera.segment))
        yield Recording(shelf, renderer, True, camera.segment, name, names_clips=not camera.record), shelf
    if camera.record:
        from .recording.copied import CopiedRecording, Margins

        margins = None
        if camera.record_on == "visits":
            margins = Margins(
                *(_USUAL_MARGIN_SECONDS if each is None else each for each in (camera.before, camera.after))
            )
        shelf = shelf_for(camera.record, bool(camera.segment or margins))
        segment = camera.segment or (_USUAL_SEGMENT_SECONDS if shelf.pattern.is_timed else None)
        yield CopiedRecording(shelf, segment, margins, bool(camera.sound), name, watch.recording_status(name)), shelf
    if camera.snapshots:
        from .snapshots import Snapshots

        snapshots = Snapshots(camera.snapshots, stem, guard, name)
        yield snapshots, snapshots.shelf


def _visit_outputs(
    settings: Settings, watch: Watch, guard: Guard, outputs: Outputs, retention: Retention, replaced: list[Path]
) -> Iterator[Output]:
    # An empty URL is refused: it is an unset variable, and its owner would wait for alerts in vain.
    if settings.mqtt is not None:
        from .delivery.mqtt import Mqtt

        yield Mqtt(settings.mqtt, watch.statuses, with_pictures=not outputs.renderer.hides_faces)
    if settings.webhook is not None:
        from .delivery.webhook import Webhook

        yield Webhook(settings.webhook)
    if settings.history or settings.address:
        from ..storage.history import History
        from .history import HistoryWriter

        if path := Path(settings.history) if settings.history else None:
            if path.resolve() in [Path(other).resolve() for other in (settings.jsonl, settings.events) if other]:
                raise ValueError("--history needs a file of its own; lines added to it would ruin it")
            guard.check(path, replacing=False)
            guard.reserve(path)
        days = {name: camera.keep for name, camera in watch.cameras.items() if camera.keep}
        yield (writer := HistoryWriter(History(path), days, replaced))
        retention.on_delete.append(writer.deleted_files.append)
    if settings.address:
        from .web.server import Server

        yield (server := Server(settings.address, watch, outputs.statuses, outputs.renderer, writer.history))
        _log.info("serving %s", server.url)


def _shared_outputs(settings: Settings, watch: Watch, guard: Guard, outputs: Outputs) -> Iterator[Output]:
    if settings.jsonl or settings.events:
        from .jsonl import STANDARD_OUTPUT, EventLines, JsonLines

        # As with `| head`, the run is over when the reader leaves, unless one of the outputs above is at work.
        is_piped = all(target in STANDARD_OUTPUT for target in (settings.jsonl, settings.events) if target)
        on_hangup = watch.stop if is_piped and not (outputs.statuses or settings.address) else None
        if settings.jsonl:
            yield JsonLines(settings.jsonl, guard, True, settings.only_faces, on_hangup)
        if settings.events:
            yield EventLines(settings.events, guard, True, on_hangup=on_hangup)
    if settings.window:
        from .window.window import Window, has_display

        if has_display():
            yield Window(watch.statuses, outputs.renderer, settings.mirror, on_close=watch.stop)
        else:
            _log.warning("no window: there is no display; carrying on without one")

"""All the outputs of a live run, and the routes to them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Self

from ..media.frame import Frame
from ..media.packets import Packet
from ..pipeline.events import Event
from ..pipeline.live import Watch
from ..pipeline.results import Result
from ..render import Renderer
from . import Output
from .outlet import Outlet
from .status import OutputStatus

_CHECK_SECONDS = 0.5
# An event waits this long for its snapshot and clip to be on disk, and then goes without their names.
_NAMING_SECONDS = 1.5


class Outputs:
    def __init__(self, watch: Watch, renderer: Renderer) -> None:
        self.renderer = renderer
        self.statuses: list[OutputStatus] = []
        """Kept up to date."""
        self.on_close: list[Callable[[], None]] = []
        self._watch = watch
        self._outlets: list[Outlet] = []
        self._relay = Outlet(_Relay(self._outlets, renderer))
        self._closing = threading.Event()

    def add(self, output: Output) -> None:
        outlet = Outlet(output)
        self._outlets.append(outlet)
        if output.depth:
            self.statuses.append(output.status)
        if source := output.status.source:
            on_packet, on_frame = (outlet.put if kind in output.takes else None for kind in (Packet, Frame))
            self._watch.tap(source, on_packet, on_frame, for_recording=output.status.name == "record")

    @property
    def losses(self) -> list[OutputStatus]:
        return [outlet.status for outlet in (self._relay, *self._outlets) if outlet.status.lost]

    def run(self) -> None:
        """Hand the watch's results and events out until it ends."""
        for outlet in self._outlets:
            outlet.output.start()
        threading.Thread(target=self._supervise, name="pyfacescan outputs", daemon=True).start()
        routes = {status.name: _outlets_for(self._outlets, status.name, Result) for status in self._watch.statuses}
        for item in self._watch.flow(
            visits=any(Event in each.output.takes and each.output.depth for each in self._outlets)
        ):
            if isinstance(item, Result):
                for outlet in routes[item.source]:
                    outlet.put(item)
            else:
                for outlet in _outlets_for(self._outlets, item.source, Event):
                    if not _is_relayed(outlet):
                        outlet.put(item)
                self._relay.put(item)

    def reopen(self) -> None:
        for outlet in self._outlets:
            outlet.output.reopen()

    def close(self) -> None:
        self._closing.set()
        self._relay.close()
        # One after another, the recordings of many cameras would take seconds to finish.
        for outlet in self._outlets:
            outlet.begin_closing()
        for finish in [*(outlet.close for outlet in self._outlets), *self.on_close]:
            finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _supervise(self) -> None:
        while not self._closing.wait(_CHECK_SECONDS):
            for outlet in self._outlets:
                outlet.check()
            for status in self._watch.statuses:
                if any(outlet.output.looks_at(status.name) for outlet in self._outlets):
                    self._watch.keep_awake(status.name)


class _Relay(Output):
    """Passes events on in order, once their files are written, with a JPEG in place of a frame of megabytes."""

    takes = (Event,)

    def __init__(self, outlets: list[Outlet], renderer: Renderer) -> None:
        super().__init__("events")
        self._outlets, self._renderer = outlets, renderer

    def write(self, event: Event) -> None:
        outlets = _outlets_for(self._outlets, event.source, Event)
        listeners = list(filter(_is_relayed, outlets))
        if listeners and event.best:
            jpeg = None
            if any(outlet.output.wants_pictures for outlet in listeners) and not self._renderer.hides_faces:
                from ..render.pictures import encode

                jpeg = encode(event.best.image)
            deadline = monotonic() + _NAMING_SECONDS
            for outlet in outlets:
                if outlet.output.names_files and outlet.status.is_up:
                    outlet.catch_up(deadline - monotonic())
            event = replace(event, best=replace(event.best, picture=None, jpeg=jpeg))
        for outlet in listeners:
            outlet.put(event)


def _outlets_for(outlets: list[Outlet], source: str, kind: type) -> list[Outlet]:
    return [outlet for outlet in outlets if kind in outlet.output.takes and outlet.status.source in (None, source)]


def _is_relayed(outlet: Outlet) -> bool:
    return bool(outlet.output.depth) and not outlet.output.names_files

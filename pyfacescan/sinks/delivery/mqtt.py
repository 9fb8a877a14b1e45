"""Events, and each camera's state, on an MQTT broker."""

from __future__ import annotations

import json
import ssl
import threading
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ...pipeline.events import PUBLIC_KINDS, Event
from ...sources.status import Status
from .. import Output
from ..outlet import RETRY_SECONDS
from .endpoint import Endpoint
from .session import OldBroker, Payload, Session
from .topics import Topics

_REFRESH_SECONDS = 0.25


class _Message(NamedTuple):
    record: str
    counts: dict[str, int]
    """Every source's visits in progress after this event, so that a dropped event leaves no count wrong."""


class Mqtt(Output):
    """Events and counts go through the queue, in order. Of pictures and availability only the latest matters."""

    takes = (Event,)
    retries = True
    wants_pictures = True

    def __init__(self, url: str, statuses: Sequence[Status], with_pictures: bool = True) -> None:
        super().__init__("mqtt")
        self._broker = Endpoint.parse(url, "mqtt", {"mqtt": 1883, "mqtts": 8883})
        self._tls = ssl.create_default_context() if self._broker.scheme == "mqtts" else None
        self._statuses, sources = statuses, [status.name for status in statuses]
        self._topics = topics = Topics(unquote(self._broker.path), sources)
        self._discovery = {
            topic: config for source in sources for topic, config in topics.discovery(source, with_pictures).items()
        }
        self._pictures = {} if with_pictures else dict.fromkeys(sources, b"")
        self._pictured: dict[str, str | None] = {}
        self._counts = dict.fromkeys(sources, 0)
        self._told_counts = self._counts
        self._session: Session | None = None
        self._publishing = threading.Lock()
        self._has_tried, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="pyfacescan mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def accept(self, event: Event) -> _Message | None:
        if event.kind == "start":
            self._pictured[event.source] = event.visit
        if event.best and event.best.jpeg and self._pictured.get(event.source) == event.visit:
            self._pictures[event.source] = event.best.jpeg
        if change := {"start": 1, "end": -1}.get(event.kind):
            self._counts = self._counts | {event.source: self._counts[event.source] + change}
        return _Message(json.dumps(event.record()), self._counts) if event.kind in PUBLIC_KINDS else None

    def write(self, message: _Message) -> None:
        self._has_tried.wait()
        with self._publishing:
            if not (session := self._session):
                raise OSError(self.status.reason)
            self._told_counts = message.counts
            session.retain(self._state())
            session.publish(self._topics.events, message.record)
        session.flush()

    def close(self) -> None:
        self._closing.set()
        if self._session:  # an attempt to connect is not waited for
            self._thread.join()

    def _state(self) -> dict[str, Payload]:
        """In an order that makes the picture new, and the camera available, before an automation is set off."""
        state: dict[str, Payload] = {}
        for status in self._statuses:
            source, count = status.name, self._told_counts[status.name]
            if source in self._pictures:
                state[self._topics.of(source, "picture")] = self._pictures[source]
            state[self._topics.of(source, "available")] = "online" if status.is_up else "offline"
            state[self._topics.of(source, "count")] = str(count)
            state[self._topics.of(source, "occupancy")] = "ON" if count else "OFF"
        return state

    def _stay_connected(self) -> None:
        is_old = False
        while not self._closing.is_set():
            try:
                self._serve(Session(self._broker, self._tls, self._topics, is_old, self.status.lose))
            except Exception as error:  # whatever it is, this thread must not end and leave us looking well
                if isinstance(error, OldBroker) and not is_old:
                    is_old = True
                    continue
                self.status.fail(
                    str(error) if isinstance(error, OSError) else f"{self._broker}: {type(error).__name__}"
                )
                self._has_tried.set()
                self._closing.wait(RETRY_SECONDS)

    def _serve(self, session: Session) -> None:
        try:
            with self._publishing:
                # "online" comes last, or what a crashed run left would count as news.
                session.retain(self._discovery | self._state() | {self._topics.status: "online"})
                session.flush()
                self._session = session
            self.status.recover()
            self._has_tried.set()
            while True:
                is_last = self._closing.wait(_REFRESH_SECONDS)
                session.check()
                with self._publishing:
                    session.retain(self._state())
                if is_last:
                    return
                session.flush()
        except OSError as error:
            self.status.reason = str(error)
            raise
        finally:
            session.close()
            self._session = None

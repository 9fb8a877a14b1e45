"""One connection to an MQTT broker. Each has a client of its own, so nothing waits in a queue but ours."""

from __future__ import annotations

import math
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from .endpoint import Endpoint, variable
from .topics import Topics

Payload = str | bytes
_KEEPALIVE_SECONDS = 15
_ANSWER_SECONDS = 10.0
_HEADER_BYTES = 16


class OldBroker(OSError):
    """It does not speak MQTT 5, in which a broker says when it refuses a message."""


class Session:
    def __init__(
        self, broker: Endpoint, tls: ssl.SSLContext | None, topics: Topics, is_old: bool, on_loss: Callable[[str], None]
    ) -> None:
        """Connects, or raises `OSError`. `on_loss` is told why a message was refused."""
        self._broker, self._status_topic, self._on_loss = broker, topics.status, on_loss
        self._changed = threading.Condition()
        self._is_accepted = False
        self._error: OSError | None = None
        self._sent: dict[int, str] = {}
        self._answers: dict[int, ReasonCode] = {}
        self._retained: dict[str, Payload] = {}
        self._most_bytes = math.inf
        # With the same id, a new connection ends the old one at once. Else its last will would come after our "online".
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            f"pyfacescan{topics.run_id}",
            protocol=MQTTProtocolVersion.MQTTv311 if is_old else MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_disconnect, client.on_publish = self._connected, self._disconnected, self._answered
        client.will_set(topics.status, "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password or None)
        if tls:
            client.tls_set_context(tls)
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_SECONDS)
        except OSError as error:
            raise OSError(broker.explain(error)) from None
        client.loop_start()
        try:
            self._wait_for(lambda: self._is_accepted, _ANSWER_SECONDS)
        except OSError:
            self.close()
            raise

    def retain(self, state: Mapping[str, Payload]) -> None:
        """Publish those that differ from what this connection last said."""
        for topic, payload in state.items():
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                self.publish(topic, payload, retain=True)

    def publish(self, topic: str, payload: Payload, retain: bool = False) -> None:
        if len(topic.encode()) + len(payload) + _HEADER_BYTES > self._most_bytes:
            self._on_loss(f"{self._broker} takes no message as large as that for {topic}")
            return
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        with self._changed:
            self._sent[sent.mid] = topic
            self._match(sent.mid)

    def flush(self, seconds: float = 2 * _KEEPALIVE_SECONDS) -> None:
        """Wait until the broker has all that was published."""
        self._wait_for(lambda: not self._sent, seconds)

    def check(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> None:
        with suppress(OSError):
            if self._is_accepted and not self._error:
                self.retain({self._status_topic: "offline"})  # a goodbye cancels the last will
                self.flush(1.0)
                self._client.disconnect()
                self._wait_for(lambda: False, 1.0)
        # This ends paho's thread even if the broker is frozen.
        with suppress(OSError):
            if isinstance(connection := self._client.socket(), socket.socket):
                connection.shutdown(socket.SHUT_RDWR)

    def _wait_for(self, condition: Callable[[], bool], seconds: float) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: condition() or self._error, seconds):
                self._end(OSError(self._broker.explain(TimeoutError())))
            if not condition():
                self.check()

    def _end(self, error: OSError) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()

    def _match(self, number: int) -> None:
        """An answer may come before `publish` has learnt the message's number."""
        if number in self._sent and number in self._answers:
            topic, answer = self._sent.pop(number), self._answers.pop(number)
            if answer.is_failure:
                self._on_loss(f"{self._broker} refused {topic}: {str(answer).lower()}")
            self._changed.notify_all()

    def _connected(self, _client: Client, _data: Any, _flags: Any, answer: ReasonCode, properties: Any) -> None:
        if answer == "Unsupported protocol version":
            self._end(OldBroker(f"{self._broker} refused the version of MQTT"))
        elif answer in ("Not authorized", "Bad user name or password"):
            self._end(OSError(f"{self._broker} refused the login; see {variable('mqtt', 'USER')} and _PASSWORD"))
        elif answer.is_failure:
            self._end(OSError(f"{self._broker} refused the connection: {str(answer).lower()}"))
        else:
            with self._changed:
                self._is_accepted, self._most_bytes = True, getattr(properties, "MaximumPacketSize", math.inf)
                self._changed.notify_all()

    def _disconnected(self, *_: Any) -> None:
        self._end(OSError(f"{self._broker}: the connection broke" if self._is_accepted else self._broker.explain(None)))

    def _answered(self, _client: Client, _data: Any, number: int, answer: ReasonCode, _properties: Any) -> None:
        with self._changed:
            self._answers[number] = answer
            self._match(number)

"""The MQTT topics, and the messages that announce them to Home Assistant. docs/mqtt.md lists both."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from ...storage.history import as_text

_USUAL_PREFIX = "pyfacescan"
_DISCOVERY_PREFIX = "homeassistant"
_LONGEST_NAME = 64


class Topics:
    def __init__(self, prefix: str, sources: Sequence[str]) -> None:
        self._prefix = prefix.strip("/") or _USUAL_PREFIX
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", self._prefix):
            raise ValueError("the path of --mqtt begins each topic, so it takes letters, digits, _, -, . and /")
        plain = {source: _plain(source) for source in sources}
        users = Counter(plain.values())
        self._levels = {
            source: level
            if source.isascii() and users[level] == 1 and 0 < len(level) < _LONGEST_NAME
            else f"{level}-{_digest(source)}".lstrip("-")
            for source, level in plain.items()
        }
        # A connection has one last will, and runs that watch other cameras must not share it.
        self.run_id = _digest(json.dumps([self._prefix, *sorted(sources)]))
        self.status = f"{self._prefix}/status/{self.run_id}"
        self.events = f"{self._prefix}/events"

    def of(self, source: str, what: str) -> str:
        return f"{self._prefix}/{self._levels[source]}/{what}"

    def discovery(self, source: str, with_picture: bool) -> dict[str, str]:
        """A camera as a device with three entities. An empty message withdraws one."""
        device = f"{_plain(self._prefix)}_{self._levels[source]}"
        release = version("pyfacescan")
        shared = {
            "device": {"identifiers": [device], "name": as_text(source), "model": "pyfacescan", "sw_version": release},
            "origin": {"name": "pyfacescan", "sw_version": release},
            "availability": [{"topic": self.status}, {"topic": self.of(source, "available")}],
            "availability_mode": "all",
            "qos": 1,
        }
        entities: dict[tuple[str, str], dict[str, Any]] = {
            ("binary_sensor", "occupancy"): {
                "name": "Occupancy",
                "device_class": "occupancy",
                "state_topic": self.of(source, "occupancy"),
            },
            ("sensor", "count"): {
                "name": "Faces",
                "icon": "mdi:account-multiple",
                "state_class": "measurement",
                "state_topic": self.of(source, "count"),
            },
            ("image", "picture"): {
                "name": "Latest visitor",
                "content_type": "image/jpeg",
                "image_topic": self.of(source, "picture"),
                # Who came last matters most when the camera has gone.
                "availability": [{"topic": self.status}],
            },
        }
        return {
            f"{_DISCOVERY_PREFIX}/{component}/{device}/{what}/config": (
                json.dumps(shared | entity | {"unique_id": f"{device}_{what}"})
                if with_picture or what != "picture"
                else ""
            )
            for (component, what), entity in entities.items()
        }


def _plain(name: str) -> str:
    """Only the characters that Home Assistant allows in an id."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:_LONGEST_NAME]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]

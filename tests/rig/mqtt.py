"""A real MQTT broker, and a subscriber that notes what it hears."""

import getpass
import json
import os
import shutil
import signal
import subprocess
import time

from paho.mqtt.client import CallbackAPIVersion, Client

from .rtsp import free_port
from .waiting import wait_until

# Debian keeps it where an ordinary user's PATH does not look.
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or "mosquitto"


class Broker:
    """Mosquitto. Listeners use a port that needs no login and no TLS, whatever `settings` ask of `port`."""

    def __init__(self, folder):
        self.folder, self.port, self.open_port = folder, free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / "mosquitto.log"
        self.process, self.listeners = None, []

    def start(self, *settings):
        lines = [
            *("per_listener_settings true", f"user {getpass.getuser()}", "set_tcp_nodelay true"),
            *("persistence true", f"persistence_location {self.folder}/"),
            *(f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"),
            *(f"listener {self.port} 127.0.0.1", "allow_anonymous true", *settings),
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with self.log.open("w") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", "mosquitto.conf"], cwd=self.folder, stderr=log)
        wait_until(lambda: "running" in self.log.read_text() or self.process.poll())
        assert self.process.poll() is None, self.log.read_text()
        return self

    def login(self, user, password):
        """The settings that ask for this login."""
        subprocess.run(["mosquitto_passwd", "-b", "-c", "logins", user, password], cwd=self.folder, check=True)
        return "allow_anonymous false", "password_file logins"

    def listen(self):
        self.listeners.append(Listener(self.open_port, f"listener{len(self.listeners)}"))
        return self.listeners[-1]

    def stop(self):
        """It keeps its listeners' sessions for the next start."""
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            self.process.wait()

    def discard(self):
        for listener in self.listeners:
            listener.client.disconnect()
            listener.client.loop_stop()
        self.stop()


class Listener:
    def __init__(self, port, name):
        self.heard, subscriptions = [], []
        self.client = client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscriptions.append(1)
        client.on_message = lambda _client, _data, got: self.heard.append((got.topic, got.payload, time.monotonic()))
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", port)
        client.loop_start()
        wait_until(lambda: subscriptions)

    @property
    def latest(self):
        return {topic: payload for topic, payload, _ in self.heard.copy()}

    @property
    def events(self):
        return [json.loads(payload) for topic, payload, _ in self.heard.copy() if topic.endswith("/events")]

    @property
    def statuses(self):
        return [payload for topic, payload in self.latest.items() if "/status/" in topic]

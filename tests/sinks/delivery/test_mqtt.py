import io
import json
import re
import signal
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rig.mqtt import MOSQUITTO, Broker
from rig.visits import event
from rig.waiting import wait_until
from rig.web import served

from pyfacescan.sinks.delivery.mqtt import Mqtt
from pyfacescan.sinks.delivery.topics import Topics
from pyfacescan.sources.status import State, Status


@pytest.fixture
def broker(need, tmp_path):
    need(MOSQUITTO)
    broker = Broker(tmp_path)
    yield broker
    broker.discard()


@pytest.fixture
def publisher(broker, outlet_for):
    def make(url=None, sources=("door",), **options):
        return outlet_for(Mqtt(url or broker.url, [Status(name, State.LIVE) for name in sources], **options))

    return make


def as_home_assistant_sees(retained):
    """Each announced entity's state, by the rules of Home Assistant's pages on MQTT discovery and availability."""
    states = {}
    for topic, payload in retained.items():
        if payload and (parts := re.fullmatch(r"homeassistant/(\w+)/[\w-]+/[\w-]+/config", topic, re.ASCII)):
            config = json.loads(payload)
            assert config["unique_id"] and config["device"]["identifiers"] and config["origin"]["name"]
            assert config["availability_mode"] == "all"
            is_available = all(retained.get(each["topic"]) == b"online" for each in config["availability"])
            state = retained.get(config["image_topic" if parts[1] == "image" else "state_topic"])
            states[config["device"]["name"], parts[1]] = state if is_available else "unavailable"
    return states


def test_a_camera_in_home_assistant(broker, start, tmp_path, long_clip):
    (tmp_path / "c.toml").write_text(f"mqtt = '{broker.url}'\n[[camera]]\nname = 'Front door'\nurl = '{long_clip}'")
    early = broker.start().listen()
    command = start("watch", "--config", "c.toml", "--events", "-")
    command.until(lambda: any(record["event"] == "start" for record in early.events))
    late = broker.listen()  # it has only what is retained
    wait_until(lambda: as_home_assistant_sees(late.latest).get(("Front door", "binary_sensor")) == b"ON")
    wait_until(lambda: len(late.latest) == 8)
    states = as_home_assistant_sees(late.latest)
    assert states["Front door", "sensor"] == b"1"
    assert Image.open(io.BytesIO(states["Front door", "image"])).format == "JPEG"
    assert not late.events
    assert command.stop().status == 0
    wait_until(lambda: early.statuses == [b"offline"])
    assert early.events == command.records
    assert early.latest["pyfacescan/Front_door/occupancy"] == b"OFF"


def test_the_last_will(broker, start, long_clip):
    listener = broker.start().listen()
    command = start("watch", long_clip, "--mqtt", broker.url)
    command.until(lambda: listener.statuses == [b"online"])
    command.stop(signal.SIGKILL)
    wait_until(lambda: set(as_home_assistant_sees(listener.latest).values()) == {"unavailable"})


def test_counts_pictures_and_availability(broker, outlet_for):
    listener, status = broker.start().listen(), Status("door", State.LIVE)
    outlet = outlet_for(Mqtt(broker.url + "/home/cameras", [status]))
    for kind, number in (("start", 1), ("start", 2), ("update", 2), ("end", 1)):
        outlet.put(event(kind, number, picture=f"{kind} {number}".encode()))
    wait_until(lambda: len(listener.events) == 3)
    assert [got for topic, got, _ in listener.heard if topic == "home/cameras/door/count"] == [b"0", b"1", b"2", b"1"]
    wait_until(lambda: listener.latest["home/cameras/door/picture"] == b"update 2")
    status.state = State.RETRYING
    gone = {("door", "binary_sensor"): "unavailable", ("door", "sensor"): "unavailable", ("door", "image"): b"update 2"}
    wait_until(lambda: as_home_assistant_sees(listener.latest) == gone)


def test_events_wait_for_the_broker_and_come_in_order(broker, publisher, monkeypatch):
    monkeypatch.setattr(Mqtt, "depth", 6)
    listener, outlet = broker.start().listen(), publisher(sources=("door", "yard"))
    outlet.put(event("start", 0, "yard"))
    wait_until(lambda: listener.events)
    broker.stop()
    wait_until(lambda: not outlet.status.is_up)
    outlet.put(event("start", 1))
    wait_until(lambda: not outlet._queue)
    outlet.put(event("end", 0, "yard"))
    for number in range(2, 10):
        outlet.put(event("start", number))
    broker.start()
    wait_until(lambda: listener.events[-1]["id"] == 9)
    assert list(dict.fromkeys(record["id"] for record in listener.events)) == [0, 1, 5, 6, 7, 8, 9]
    assert (outlet.status.lost, outlet.status.is_up) == (4, True)
    wait_until(lambda: listener.latest["pyfacescan/yard/occupancy"] == b"OFF")  # though its end was dropped


def test_a_broker_that_starts_late_or_forgets_is_told_everything(broker, publisher, tmp_path):
    outlet = publisher()
    for _ in range(2):
        wait_until(lambda: "refused" in outlet.status.reason and not outlet.status.is_up)
        listener = broker.start().listen()
        wait_until(lambda heard=listener: as_home_assistant_sees(heard.latest).get(("door", "sensor")) == b"0")
        wait_until(lambda: outlet.status.is_up)
        broker.stop()
        (tmp_path / "mosquitto.db").unlink()


def test_a_frozen_broker_delays_nothing(broker, start, long_clip):
    listener = broker.start().listen()
    command = start("watch", long_clip, "--mqtt", broker.url, "--jsonl", "-")
    command.until(lambda: any(record["event"] == "start" for record in listener.events))
    broker.process.send_signal(signal.SIGSTOP)
    command.until_more_records(10)
    assert command.stop().status == 1  # the visit's end was lost
    assert "--mqtt" in command.stderr


def test_the_login(broker, publisher, monkeypatch, caplog):
    listener = broker.start(*broker.login("me", "hunter2 é")).listen()
    refused = publisher(broker.url.replace("//", "//me:hunter3@"), ["yard"])
    wait_until(lambda: "refused the login" in refused.status.reason)
    monkeypatch.setenv("PYFACESCAN_MQTT_USER", "me")
    monkeypatch.setenv("PYFACESCAN_MQTT_PASSWORD", "hunter2 é")
    publisher().put(event("start"))
    wait_until(lambda: listener.events)
    assert "hunter" not in caplog.text + repr(listener.heard)


def test_tls_is_verified(broker, publisher, certificate, monkeypatch):
    listener = broker.start("certfile server.pem", "keyfile server.key").listen()
    refused = [publisher(f"mqtts://127.0.0.1:{broker.port}")]
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    refused.append(publisher(f"mqtts://localhost:{broker.port}"))
    wait_until(lambda: all("certificate is not trusted" in outlet.status.reason for outlet in refused))
    assert not listener.heard
    publisher(f"mqtts://127.0.0.1:{broker.port}").put(event("start"))
    wait_until(lambda: listener.events)


def test_what_the_broker_refuses_is_counted(broker, publisher, tmp_path):
    (tmp_path / "rights").write_text("topic readwrite pyfacescan/#\n")
    listener, outlet = broker.start("acl_file rights", "max_packet_size 2000").listen(), publisher()
    wait_until(lambda: outlet.status.lost == 3)
    assert "refused homeassistant/" in outlet.status.reason
    outlet.put(event("start", picture=bytes(3000)))
    wait_until(lambda: listener.events)
    assert outlet.status.lost == 4


def test_a_broker_without_mqtt_5_is_asked_in_3_1_1(publisher):
    with socket.create_server(("127.0.0.1", 0)) as old:
        old.settimeout(20)
        publisher(f"mqtt://127.0.0.1:{old.getsockname()[1]}")
        for level in (5, 4):
            with old.accept()[0] as connection:
                assert connection.recv(1000).partition(b"MQTT")[2][0] == level
                connection.sendall(b"\x20\x02\x00\x01")  # unacceptable protocol version


def test_without_pictures_the_last_one_is_withdrawn(broker, publisher):
    listener, first = broker.start().listen(), publisher()
    first.put(event("start"))
    wait_until(lambda: listener.events)
    first.close()
    publisher(with_pictures=False)
    wait_until(lambda: listener.latest["pyfacescan/door/picture"] == b"")
    assert ("door", "image") not in as_home_assistant_sees(listener.latest)


@given(st.lists(st.text("ab /+#é_\0$", min_size=1, max_size=3), min_size=1, max_size=4, unique=True))
def test_any_names_give_topics_of_their_own(names):
    topics = Topics("", names)
    assert len({topics.of(name, "count") for name in names}) == len(names)
    announced = {topic: config for name in names for topic, config in topics.discovery(name, True).items()}
    assert len(as_home_assistant_sees(announced)) == 3 * len(names)
    assert all(re.fullmatch(r"pyfacescan/[\w-]+/count", topics.of(name, "count"), re.ASCII) for name in names)
    assert topics.status != Topics("", [*names, "another"]).status


def test_with_blur_no_picture_is_sent_or_stored(broker, start, long_clip):
    listener = broker.start().listen()
    command = start("watch", long_clip, "--blur", "--mqtt", broker.url, "--serve", 0)
    command.until(lambda: listener.events)
    assert [record["picture"] for record in command.until(served(command).visits)] == [None]
    assert not any(payload for topic, payload, _ in listener.heard if "/picture" in topic)

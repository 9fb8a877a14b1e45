import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig.rtsp import free_port
from rig.visits import event
from rig.waiting import wait_until

from pyfacescan.sinks.delivery.webhook import Webhook


class Receiver(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.answers, self.requests, self.taken = [], [], []
        self.awake = threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        record = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(self)
        self.server.awake.wait()
        code = self.server.answers.pop(0) if self.server.answers else 200
        self.server.taken += [record] * (code == 200)
        self.send_response(code, f"about {self.path}")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.awake.set()
        server.shutdown()


def ids(receiver):
    return [record["id"] for record in receiver.taken]


def test_it_posts_what_the_events_file_has(run, receiver, clip):
    url = f"http://{receiver.host}/api/webhook/Tür 1?key=a%2Fb"
    command = run("watch", clip, "--webhook", url, "--events", "-", env={"PYFACESCAN_WEBHOOK_TOKEN": "hunter2"})
    assert command.status == 0
    assert receiver.taken == command.records
    assert [record["event"] for record in receiver.taken if "visit" in record] == ["start", "end"]
    request = receiver.requests[0]
    assert request.path == "/api/webhook/T%C3%BCr%201?key=a%2Fb"
    assert request.headers["Authorization"] == "Bearer hunter2"
    assert request.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize(
    ("login", "env"), [("me:p%2F@#@", {}), ("me@", {"PASSWORD": "p/@#"}), ("", {"USER": "me", "PASSWORD": "p/@#\r"})]
)
def test_logins(receiver, monkeypatch, login, env):
    for key, value in env.items():
        monkeypatch.setenv(f"PYFACESCAN_WEBHOOK_{key}", value)
    Webhook(f"http://{login}{receiver.host}").write(b"{}")
    assert receiver.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:p/@#").decode()


@pytest.mark.parametrize("code", [302, 401, 404, 429, 503])
def test_events_wait_and_come_in_order(receiver, outlet_for, caplog, code):
    receiver.answers = [200, code]
    outlet = outlet_for(Webhook(f"http://{receiver.host}/hunter2"))
    for number in range(4):
        outlet.put(event("start", number))
        outlet.put(event("update", number))
    wait_until(lambda: len(receiver.taken) == 4)
    assert ids(receiver) == [0, 1, 2, 3]
    assert {request.path for request in receiver.requests} == {"/hunter2"}
    assert (outlet.status.is_up, outlet.status.failures, outlet.status.lost) == (True, 1, 0)
    assert f"answered {code}" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_refused_event_is_counted_and_holds_up_no_other(receiver, outlet_for):
    receiver.answers = [400]
    outlet = outlet_for(Webhook(f"http://{receiver.host}"))
    outlet.put(event("start", 0))
    wait_until(lambda: outlet.status.lost == 1)
    assert not outlet.status.is_up
    outlet.put(event("start", 1))
    wait_until(lambda: outlet.status.is_up)
    assert ids(receiver) == [1]


def test_behind_a_slow_endpoint_the_oldest_are_dropped_and_counted(receiver, outlet_for, monkeypatch):
    monkeypatch.setattr(Webhook, "depth", 5)
    receiver.awake.clear()
    outlet = outlet_for(Webhook(f"http://{receiver.host}"))
    outlet.put(event("start", 0))
    wait_until(lambda: receiver.requests)
    for number in range(1, 20):
        outlet.put(event("start", number))
    receiver.awake.set()
    wait_until(lambda: 19 in ids(receiver))
    assert ids(receiver) == [0, 16, 17, 18, 19]
    assert outlet.status.lost == 15


def test_tls_is_verified(receiver, certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
    with pytest.raises(OSError, match="certificate is not trusted"):
        Webhook(f"https://{receiver.host}").write(b"{}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with pytest.raises(OSError, match="certificate is not trusted"):
        Webhook(f"https://localhost:{receiver.server_port}").write(b"{}")
    assert not receiver.requests
    Webhook(f"https://{receiver.host}").write(b"{}")
    assert receiver.taken == [{}]


def test_an_endpoint_that_is_down_stops_nothing_and_shows_no_secret(run, clip):
    url = f"http://me:hunter2@127.0.0.1:{free_port()}/hunter2?key=hunter2"
    command = run("watch", clip, "--webhook", url, "--events", "-")
    assert command.status == 1
    assert [record["event"] for record in command.records if "visit" in record] == ["start", "end"]
    assert "connection refused" in command.stderr
    assert "hunter2" not in command.stderr + command.stdout


@given(
    st.sampled_from(["http://", "https://", "", "ftp://", "http:/"]),
    st.sampled_from(["me:{}@host", "me:{}@host/path", "host/{}", "host:80/x?key={}", "me:12{}@host:80"]),
    st.lists(st.sampled_from([*"/?#@:[]% \n\\é", "hunter2"]), max_size=4),
)
def test_no_url_shows_its_secret(scheme, form, signs):
    try:
        shown = repr(Webhook(scheme + form.format("".join(signs) + "hunter2"))._endpoint)
    except ValueError as error:
        shown = str(error)
    assert "hunter2" not in shown

import http.client
import io
import json
import re
import shutil
import socket

import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from rig.rtsp import free_port
from selenium import webdriver

NAME = '<img src=x onerror="document.title=1"> Tür'
TOKEN = "a-long-enough-token"


@pytest.fixture
def serve(start, tmp_path, long_clip):
    def launch(**env):
        unreachable = f"rtsp://cam:hunter2@127.0.0.1:{free_port()}/yard"
        config = f"[[camera]]\nname = '{NAME}'\nurl = '{long_clip}'\n[[camera]]\nurl = '{unreachable}'"
        (tmp_path / "c.toml").write_text(config, "utf-8")
        command = start("watch", "--config", "c.toml", "--serve", 0, "--jsonl", "-", env=env)
        command.until_more_records()
        command.until_said("connection refused")
        return command, int(re.search(r"serving http://127\.0\.0\.1:(\d+)/", command.stderr)[1])

    return launch


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        answer = response.status, response.read()
    connection.close()
    return answer


def metric(port, name):
    families = text_string_to_metric_families(get(port, "/metrics")[1].decode())
    return {s.labels.get("source"): s.value for family in families for s in family.samples if s.name == name}


def test_figures_and_pictures(serve):
    command, port = serve()
    assert list(metric(port, "pyfacescan_up").values()) == [1, 0]
    assert metric(port, "pyfacescan_faces")[NAME] == 1
    assert metric(port, "pyfacescan_served_pictures_total") == {None: 0}
    assert Image.open(io.BytesIO(get(port, "/picture/0")[1])).size == (320, 240)
    command.until_more_records()
    assert metric(port, "pyfacescan_served_pictures_total") == {None: 1}
    assert [get(port, f"/picture/{index}")[0] for index in (1, 2)] == [204, 404]
    assert [status["state"] for status in json.loads(get(port, "/status")[1])] == ["live", "retrying"]
    assert not any(b"hunter2" in get(port, path)[1] for path in ("/", "/status", "/metrics"))
    assert command.stop().status == 0


def test_a_stalled_viewer_holds_up_nothing(serve):
    command, port = serve()
    with socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", port))
        viewer.sendall(b"GET /picture/0 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500)
        command.until_more_records(20)
        assert get(port, "/picture/0")[0] == 200
        assert command.stop().status == 0


def test_the_host_header_is_checked(serve):
    _, port = serve()
    hosts = {f"localhost:{port}": 200, f"[::1]:{port}": 200, "camera.test": 403, "127.0.0.1.camera.test": 403}
    assert {host: get(port, "/status", Host=host)[0] for host in hosts} == hosts


def test_another_address_needs_a_token(run, clip):
    command = run("watch", clip, "--serve", "0.0.0.0:0")
    assert command.status == 2
    assert "PYFACESCAN_TOKEN" in command.stderr


def test_a_port_in_use(run, clip):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "address already in use" in run("watch", clip, "--serve", taken.getsockname()[1]).stderr


def test_a_token_guards_everything(serve):
    command, port = serve(PYFACESCAN_TOKEN=TOKEN)
    for path in ("/", "/status", "/metrics", "/picture/0"):
        assert get(port, path)[0] == get(port, path, Authorization="Bearer wrong")[0] == 401
        assert get(port, path, Authorization=f"Bearer {TOKEN}")[0] == 200
    assert TOKEN not in command.stderr


def test_the_page_in_chromium(need, serve):
    need("chromium", "chromedriver")
    command, port = serve(PYFACESCAN_TOKEN=TOKEN)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,640"):
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:

        def find(selector):
            return browser.find_elements("css selector", selector)

        browser.get(f"http://127.0.0.1:{port}/")
        command.until(find("input")[0].is_displayed)
        find("input")[0].send_keys(TOKEN + "\n")
        (section,) = command.until(lambda: find("section[data-frame]"))
        shown = section.get_attribute("data-frame")
        command.until(lambda: section.get_attribute("data-frame") != shown)
        assert find("h2")[0].text == NAME
        assert not find("img")
        assert "1 face" in section.text
        assert "connection refused" in find("section")[1].text
        assert find("canvas")[0].get_attribute("width") == "320"

import base64
import io
import shutil
import socket
from urllib.parse import quote

from PIL import Image
from rig.rtsp import free_port
from rig.visits import NOON, jpeg, visit, write_history
from rig.web import NAME, TOKEN

from pyfacescan.sinks.web.visits import VisitsApi
from pyfacescan.storage.history import History


def every_path(site):
    """Of a run with --snapshots and --record."""
    (record,) = site.visits()
    files = [record[kind] for kind in ("picture", "snapshot", "clip")]
    others = ["", "metrics", "api/status", "api/visits", f"api/visits/{record['visit']}"]
    return files, [*others, "api/picture?source=yard", "api/activity?since=0&before=1"]


def test_figures_and_pictures(serve):
    command, site = serve()
    assert list(site.metric("pyfacescan_up").values()) == [1, 0]
    assert site.metric("pyfacescan_faces")[NAME] == 1
    assert site.metric("pyfacescan_served_pictures_total") == {None: 0}
    assert Image.open(io.BytesIO(site.get("api/picture", source=NAME).body)).size == (320, 240)
    command.until_more_records()
    assert site.metric("pyfacescan_served_pictures_total") == {None: 1}
    assert [site.get("api/picture", source=name).status for name in ("yard", "attic")] == [204, 404]
    first, second = site.json("api/status")["cameras"]
    assert (first["state"], first["width"], first["zones"][0][0], second["up"]) == ("live", 320, [10, 10], False)
    assert not any(b"hunter2" in site.get(path).body for path in ("", "api/status", "metrics"))
    assert command.stop().status == 0


def test_without_a_history_it_has_this_runs_visits(serve, tmp_path):
    command, site = serve()
    (record,) = command.until(site.visits)
    assert (record["source"], record["state"], record["clip"]) == (NAME, "open", None)
    assert Image.open(io.BytesIO(site.get(record["picture"]).body)).format == "JPEG"
    assert [path.name for path in tmp_path.iterdir()] == ["c.toml"]


def test_an_outputs_trouble_shows(serve):
    command, site = serve("--mqtt", f"mqtt://me:hunter2@127.0.0.1:{free_port()}")
    command.until(lambda: site.metric("pyfacescan_output_up", "output")["mqtt"] == 0)
    (output,) = (each for each in site.json("api/status")["outputs"] if each["name"] == "mqtt")
    assert output["state"] == "failing" and "connection refused" in output["reason"]
    assert b"hunter2" not in site.get("api/status").body + site.get("metrics").body


def test_visits_since_a_time_in_pages(serve, tmp_path):
    write_history(tmp_path / "v.db", [visit(number, ["door", "yard"][number % 2]) for number in range(20)])
    command, site = serve("--history", "v.db")
    found, query = [], {"source": "door", "since": "2026-01-01T13:04:00+01:00", "limit": 3}
    while (answer := site.json("api/visits", **query))["next"]:
        found, query["page"] = found + answer["visits"], answer["next"]
    assert [each["id"] for each in found + answer["visits"]] == list(range(18, 3, -2))
    assert [each["id"] for each in site.json(f"api/visits?before={found[0]['utc']}&limit=2")["visits"]] == [17, 16]
    assert [base64.b64decode(each.get("jpeg", "")) for each in site.visits(source="door", limit=2, inline=1)] == [
        jpeg(),
        b"",
    ]
    assert len(site.visits(since=NOON + 60, before="2026-01-01 12:03")) == 2
    assert [each["source"] for each in command.until(lambda: site.visits(changed=20))] == [NAME]
    slots = site.json("api/activity", since=NOON, before=NOON + 3600)
    assert [(slot["utc"][11:16], slot["source"], slot["visits"]) for slot in slots] == [
        *(("12:00", "door", 8), ("12:00", "yard", 7), ("12:15", "door", 2), ("12:15", "yard", 3))
    ]
    for name, value in (
        ("since", "today"),
        ("before", "nan"),
        ("limit", 0),
        ("limit", 10**30),
        ("page", 2),
        ("changed", -1),
    ):
        response = site.get("api/visits", **{name: value})
        assert (response.status, response.body.split()[0].decode()) == (400, name)


def test_only_files_that_the_history_names_are_served(serve, tmp_path, clip):
    shutil.copy(clip, tmp_path / "named.mp4")
    shutil.copy(clip, tmp_path / "other.mp4")
    (tmp_path / "link.mp4").symlink_to("other.mp4")
    names = "named.mp4", "link.mp4", "gone.mp4", "c.toml"
    write_history(tmp_path / "v.db", [visit(number, clip=tmp_path / name) for number, name in enumerate(names)])
    _, site = serve("--history", "v.db")
    named, *others = (each["clip"] for each in site.visits(source="door")[::-1])
    assert site.get(named).body == clip.read_bytes()
    part = site.get(named, {"Range": "bytes=4-7"})
    assert (part.status, part.body, part.headers["X-Content-Type-Options"]) == (206, b"ftyp", "nosniff")
    for path in (
        *others,
        "other.mp4",
        "v.db",
        named.replace("clip", "snapshot"),
        f"{named}/../other.mp4",
        "../page.js",
    ):
        assert site.get(path).status == 404, path


def test_a_run_that_hides_faces_withholds_older_pictures(tmp_path):
    history = History()
    history.save(visit(1, snapshot=tmp_path / "a.jpg", clip=tmp_path / "a.mp4"), jpeg=jpeg())
    for hides_faces, files in ((False, ["picture", "snapshot", "clip"]), (True, [])):
        assert VisitsApi(history, hides_faces)._files_of(history.find(visit(1).visit)) == files


def test_a_stalled_viewer_holds_up_nothing(serve):
    command, site = serve()
    with socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", site.port))
        viewer.sendall(f"GET /api/picture?source={quote(NAME)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 500)
        command.until_more_records(20)
        assert site.get("api/picture", source=NAME).status == 200
        assert command.stop().status == 0


def test_the_host_header_is_checked(serve):
    command, site = serve("--snapshots", "faces", "--record", "{name}.mp4")
    command.until(lambda: [each for each in site.visits() if each["clip"] and each["snapshot"]])
    hosts = {f"localhost:{site.port}": 2, f"[::1]:{site.port}": 2, "camera.test": 4, "127.0.0.1.camera.test": 4}
    for paths in every_path(site):
        for path in paths:
            assert {host: site.get(path, {"Host": host}).status // 100 for host in hosts} == hosts


def test_a_token_guards_everything(serve):
    command, site = serve("--snapshots", "faces", "--record", "{name}.mp4", PYFACESCAN_TOKEN=TOKEN)
    assert "Set-Cookie" not in site.get("api/visits").headers
    site.headers = {"Authorization": f"Bearer {TOKEN}"}
    command.until(lambda: [each for each in site.visits() if each["clip"] and each["snapshot"]])
    cookie = site.get("api/visits").headers["Set-Cookie"].split(";")[0]
    files, others = every_path(site)
    for path in files + others:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": cookie + "0"}):
            assert site.get(path, headers).status == 401
        assert site.get(path).status in (200, 204)
        assert site.get(path, {"Cookie": cookie}).status == (200 if path in files else 401)
    assert TOKEN not in command.stderr + cookie


def test_another_address_needs_a_token(run, clip):
    command = run("watch", clip, "--serve", "0.0.0.0:0")
    assert command.status != 0
    assert "PYFACESCAN_TOKEN" in command.stderr


def test_a_port_in_use(run, clip):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "address already in use" in run("watch", clip, "--serve", taken.getsockname()[1]).stderr

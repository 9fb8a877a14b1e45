"""The page, in Chromium."""

import io
import os
import time

import av
import pytest
from PIL import Image
from rig.browser import chromium, resize
from rig.media import write_clip
from rig.rtsp import free_port
from rig.visits import NOON, jpeg, visit, write_history
from rig.waiting import wait_until
from rig.web import NAME, TOKEN
from selenium.webdriver import ActionChains, Keys

from pyfacescan.storage.history import History


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector, value="e"):
        """`value` is JavaScript about each element `e`."""
        return self.browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map((e) => {value})", selector
        )

    def until(self, selector, value="e", wanted=None):
        """The first value that is true, or all of them once they are as `wanted`."""
        if wanted is not None:
            return wait_until(lambda: self.all(selector, value) == wanted)
        return wait_until(lambda: next(filter(None, self.all(selector, value)), None))

    def click(self, selector):
        self.until(selector, "e.checkVisibility() && e").click()

    def press(self, key):
        ActionChains(self.browser).send_keys(key).perform()


@pytest.fixture(scope="module")
def browser(need):
    need("chromium", "chromedriver")
    with chromium() as browser:
        browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "America/Los_Angeles"})
        yield browser


@pytest.fixture
def page(browser):
    resize(browser, 1440, 900)
    yield Page(browser)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_the_cameras(page, serve):
    command, site = serve("--webhook", f"http://127.0.0.1:{free_port()}/hunter2")
    page.browser.get(site.url)
    shown = page.until(".tile", "e.dataset.frame")
    page.until(".tile", f"e.dataset.frame > {shown}")
    assert page.all(".tile h2", "e.textContent") == [NAME, "yard"]
    assert page.until(".card .source", "e.textContent") == NAME
    assert not page.all("[onerror]") and page.browser.title == "pyfacescan"
    assert page.until(".faces", "e.innerText") == "1 face"
    assert "connection refused" in page.until(".down .reason", "e.innerText")
    assert page.all(".regions polygon", "e.getAttribute('points')") == [
        "10,10 300,10 160,400",
        "250,0 320,0 320,60 250,60",
    ]
    assert "--webhook is failing" in page.until("#troubles li", "e.innerText")
    for width, height in ((1440, 900), (390, 800)):
        resize(page.browser, width, height)
        page.until("html", "e.scrollWidth", [width])
        page.until("#wall", f"e.clientWidth * e.clientHeight > {width * height / 4}")
        page.click(".tile")
        page.until(".enlarged", "[e.clientWidth, e.clientHeight]", [[width, height]])
        page.press(Keys.ESCAPE)
        page.until(".enlarged", wanted=[])
    command.stop()
    assert "does not answer" in page.until("#troubles li", "e.innerText.includes('answer') && e.innerText")
    assert page.all(".tile", "e.dataset.state") == ["unknown"] * 2


def test_the_timeline(page, serve, tmp_path):
    hourly = [visit(number, ["door", "yard"][number % 2], NOON + 3600 * number) for number in range(150)]
    _, site = serve("--history", write_history(tmp_path / "v.db", hourly))
    page.browser.get(site.url)
    page.until(".card[data-state=open] img", "e.naturalWidth")
    assert len(page.all(".card")) < 150
    wait_until(lambda: page.all("#more", "e.scrollIntoView()") and len(page.all(".card")) == 151)
    assert page.all(".card", "e.visit.id")[1:] == list(range(149, -1, -1))
    assert page.all(".day", "e.querySelectorAll('.card').length") == [1, 10, *[24] * 5, 20]  # by the browser's days
    assert page.all(".day h3", "e.textContent")[0] == "Today"

    page.all("#timeline nav button", "e")[2].click()
    wait_until(lambda: page.all(".card", "e.visit.id")[:20] == list(range(149, 109, -2)))
    other_run = History(tmp_path / "v.db")
    other_run.save(visit(200, "yard", time.time(), state="open"), visit(201, "door", time.time()), jpeg=jpeg())
    page.until(".day:first-child .card", "[e.visit.id, e.dataset.state]", [[200, "open"]])
    other_run.save(visit(200, "yard", other_run.find(visit(200).visit).started))
    page.until(".day:first-child .card .length", "e.textContent", ["5 s"])
    other_run.close()

    page.all("input[type=date]", "(e.value = '2026-01-01', e.dispatchEvent(new Event('change')))")
    page.until(".card", "e.visit.id", list(range(19, 0, -2)))
    page.until("#activity small", "e.textContent", ["20 visits"])
    page.click(".track button[title^=door]")
    page.until(".card", "e.visit.id", [0])
    page.click("#latest")
    page.until(".day:first-child .card", "e.visit.id", [201])


def test_a_visit_plays_at_its_moment_behind_a_token(page, serve, tmp_path):
    plays = write_clip(tmp_path / "plays.mp4", frames=600)
    lacks_codec = write_clip(tmp_path / "odd.mp4", codec="mjpeg", pixel_format="yuvj420p", sound="aac")
    clips = plays, lacks_codec, tmp_path / "gone.mp4", None
    write_history(tmp_path / "v.db", [visit(9 - place, clip=clip, clip_time=41.0) for place, clip in enumerate(clips)])
    _, site = serve("--history", "v.db", PYFACESCAN_TOKEN=TOKEN)
    page.browser.get(f"{site.url}#visit={visit(9).visit}")
    field = page.until("#login input", "e.checkVisibility() && e")
    field.send_keys("not the token\n")
    page.until("#login p", "e.innerText", ["That token was refused."])
    field.clear()
    field.send_keys(TOKEN + "\n")
    assert page.until("video", "e.played.length && e.played.start(0)") == pytest.approx(41, abs=0.2)
    assert page.until("dialog img", "e.naturalWidth") == 320
    for words, can_download in (("cannot play the clip", True), ("deleted or moved", False), ("no clip", False)):
        page.click("dialog .older")
        page.until(".note", f"e.innerText.includes('{words}')")
        assert page.all(".save-clip", "e.checkVisibility()") == [can_download]
    page.press(Keys.ESCAPE)
    page.until("dialog", "e.open || location.hash", [""])
    page.click(".card.has-clip")
    page.until("dialog", "e.open")
    page.browser.back()
    page.until("dialog", "e.open", [False])


def test_a_clip_that_is_being_written_plays_on(page, serve):
    _, site = serve("--record", "{name}-%H%M%S.mp4", "--record-on", "visits")
    page.browser.get(site.url)
    page.click(".card.has-clip")
    written = page.until("video", "e.played.length && e.duration")
    page.all("video", "e.currentTime = e.duration - 0.1")
    page.until("video", f"e.played.length && e.played.end(0) > {written + 0.5}")


def test_a_visit_deep_in_an_unfinished_recording_is_streamed(page, serve, tmp_path):
    noise = Image.effect_noise((320, 240), 90).convert("RGB")
    clips = [
        write_clip(tmp_path / f"{flag}.mp4", noise, 200, gop=1, sound="aac", options={"qp": "5"}, muxer_options=options)
        for flag in ("skip_trailer", "hybrid_fragmented")
        for options in [{"movflags": f"delay_moov+default_base_moof+{flag}", "frag_duration": "1000000"}]
    ]
    os.truncate(clips[0], clips[0].stat().st_size - 100_000)
    write_history(tmp_path / "v.db", [visit(number, clip=clip, clip_time=15.05) for number, clip in enumerate(clips)])
    _, site = serve("--history", "v.db")
    finished, unfinished = (each["clip"] for each in site.visits(source="door"))
    assert "X-Unindexed" not in site.get(finished).headers
    with av.open(io.BytesIO(site.get(f"{unfinished}?stream").body)) as stream:
        assert stream.streams.audio
        assert 40 <= len(list(stream.decode(video=0))) < 50
    page.browser.get(f"{site.url}#visit={visit(0).visit}")
    assert page.until("video", "e.currentTime > 0.3 && e.currentSrc").endswith("&stream")

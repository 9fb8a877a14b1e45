"""How soon a face becomes an MQTT message, and how soon the timeline shows. It takes about three minutes.

    python -m benchmarks.speed.alerts [--faces 30] [--loads 7] [--visits 100000]

`--faces 5 --loads 3` takes under a minute. mediamtx, Mosquitto and Chromium run on loopback, on the same cores.
The history takes 2 GB of the temporary folder. The page is loaded with an empty cache.
"""

import argparse
import io
import json
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

import av
import numpy as np
from PIL import ImageFilter

from benchmarks.tables import print_table
from tests.rig.browser import chromium
from tests.rig.command import Command
from tests.rig.media import portrait, write_clip
from tests.rig.mqtt import Broker
from tests.rig.rtsp import Server
from tests.rig.visits import visit, write_history
from tests.rig.web import served

FPS, SIZE = 25, (1280, 720)
# Long enough for a visit to end. An odd number of frames meets the tracker's rhythm at another place each time.
EMPTY_FRAMES, FACE_FRAMES = 92, 35
OUTPUTS = "--snapshots", "faces", "--record", "clips/%H%M%S.mp4", "--record-on", "visits", "--history", "visits.db"
STORED_DAYS = 14
# Run before the page's own scripts. It notes the first frame in which every card in the window has its picture.
FIRST_SCREEN = """
const look = () => {
  const cards = [...document.querySelectorAll(".card img")].filter((e) => e.getBoundingClientRect().top < innerHeight);
  if (cards.length && cards.every((e) => e.naturalWidth)) window.firstScreen = [performance.now() / 1000, cards.length];
  else requestAnimationFrame(look);
};
requestAnimationFrame(look);
"""


def visitor_clip(path: Path) -> Path:
    """An empty scene, and then a face in it. The scene stays, so that this is no cut."""
    visited = portrait().resize(SIZE).filter(ImageFilter.GaussianBlur(200))
    empty = visited.copy()
    visited.paste(portrait(), (500, 200))
    with av.open(path, "w") as output:
        options = {"preset": "ultrafast", "g": "50", "sc_threshold": "0"}
        stream = output.add_stream("libx264", FPS, options, width=SIZE[0], height=SIZE[1])
        frames = [av.VideoFrame.from_image(picture).reformat(format="yuv420p") for picture in (empty, visited)]
        for number in range(EMPTY_FRAMES + FACE_FRAMES):
            frame = frames[number >= EMPTY_FRAMES]
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def alert_seconds(folder: Path, faces: int) -> list[float]:
    """From the camera's sending the first frame with the face, to a subscriber's having the `start`."""
    numbers, appeared = count(), []

    def note(_: object) -> None:
        if next(numbers) % (EMPTY_FRAMES + FACE_FRAMES) == EMPTY_FRAMES:
            appeared.append(time.monotonic())

    with ExitStack() as stack:
        stack.callback((broker := Broker(folder).start()).discard)
        stack.callback((server := Server(folder).start()).kill)
        listener = broker.listen()
        server.publish(visitor_clip(folder / "visitor.mp4"), alter=note)
        stack.callback(
            (run := Command(folder, "watch", server.url(), "--no-window", "--mqtt", broker.url, *OUTPUTS)).discard
        )
        run.until(
            lambda: any(topic.endswith("/available") and got == b"online" for topic, got in listener.latest.items())
        )
        first = len(appeared)
        run.until(lambda: len(appeared) >= first + faces, 10 * faces)
        time.sleep(2)
    events = [(json.loads(got), at) for topic, got, at in listener.heard if topic.endswith("/events")]
    starts = [at for record, at in events if record["event"] == "start"]
    # A face that was missed waits for the next one's message, or for ever.
    return [min((at - since for at in starts if at > since), default=math.inf) for since in appeared[first:][:faces]]


def timeline_rows(folder: Path, visits: int, loads: int) -> Iterator[tuple[str, str]]:
    portrait().resize((307, 384)).save(picture := io.BytesIO(), "JPEG", quality=85)
    step, now = STORED_DAYS * 86_400 / visits, time.time()
    stored = [visit(number, f"camera {number % 3}", now - step * (visits - number)) for number in range(visits)]
    history = write_history(folder / "stored.db", stored, picture.getvalue())
    camera = write_clip(folder / "camera.mp4", frames=1200)
    with ExitStack() as stack:
        stack.callback(
            (run := Command(folder, "watch", camera, "--no-window", "--serve", 0, "--history", history)).discard
        )
        site, browser = served(run), stack.enter_context(chromium())
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": FIRST_SCREEN})
        screens, answers = [], []
        for _ in range(loads):
            browser.execute_cdp_cmd("Network.clearBrowserCache", {})
            browser.get("about:blank")
            began = time.perf_counter()
            site.visits(limit=28, inline=28)
            answers.append(time.perf_counter() - began)
            browser.get(site.url)
            time.sleep(1)  # asking the browser would slow it
            seconds, cards = run.until(lambda: browser.execute_script("return window.firstScreen"))
            screens.append(seconds)
    stock = f"{visits:,} visits in {history.stat().st_size / 1e6:,.0f} MB"
    yield (
        f"The timeline's first screen, {cards} pictures, of {stock}",
        f"{median(screens):.3f} s, at worst {max(screens):.3f} s",
    )
    yield "Of that, the API's first page", f"{median(answers):.3f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faces", type=int, default=30)
    parser.add_argument("--loads", type=int, default=7)
    parser.add_argument("--visits", type=int, default=100_000)
    args = parser.parse_args()
    rows: list[tuple[str, str]] = []
    with tempfile.TemporaryDirectory() as folder:
        if args.faces:
            middle, most = np.percentile(alert_seconds(Path(folder), args.faces), [50, 95], method="higher")
            rows.append(
                (f"From a face to its MQTT message, {args.faces} times", f"{middle:.3f} s, 95% in {most:.3f} s")
            )
        if args.loads:
            rows += timeline_rows(Path(folder), args.visits, args.loads)
    print_table("What | Median", rows)


if __name__ == "__main__":
    main()

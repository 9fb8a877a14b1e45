"""From results to visits, and the events of `watch`."""

import asyncio
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from rig.callers import counts_in_made_up_scene, enlarged, events_of, write_visits
from rig.command import records_in
from rig.media import FACE, iou, portrait
from rig.shared import CLIPS, needs_shared

import pyfacescan
from pyfacescan import Detector, Faces
from pyfacescan.pipeline.regions import Regions
from pyfacescan.pipeline.results import Result
from pyfacescan.pipeline.visits import Visits
from pyfacescan.sources import Camera
from pyfacescan.sources.files import FileSource


def play(frames, fps=10):
    """Each frame maps ids to a score and a quality."""
    visits, events = Visits(0.5), []
    for number, seen in enumerate(frames):
        scores, qualities = np.array(list(seen.values()), np.float32).reshape(-1, 2).T
        boxes = np.tile(np.float32(FACE), (len(seen), 1))
        faces = Faces(boxes, scores, None, np.array(list(seen), np.int64), qualities)
        events += visits.update(Result("door", number, number / fps, 320, 240, faces))
    return events + visits.end()


CLEAR, DOUBTFUL, NOBODY = {1: (0.99, 0.5)}, {1: (0.6, 0.9)}, {}


@pytest.mark.parametrize(
    ("frames", "fps", "spans"),
    [
        ([CLEAR] * 3, 10, []),
        ([CLEAR] * 4, 10, [(0, 0.3)]),
        ([DOUBTFUL] * 50, 10, []),
        (([CLEAR] * 2 + [NOBODY] * 8) * 20, 10, []),
        ([CLEAR] * 5 + [NOBODY] * 25 + [CLEAR], 10, [(0, 3)]),
        ([CLEAR] * 5 + [NOBODY] * 45 + [CLEAR] * 5, 10, [(0, 0.4), (5, 5.4)]),
        ([NOBODY, CLEAR, NOBODY], 0.2, []),
        ([NOBODY, CLEAR, CLEAR, NOBODY, CLEAR], 0.2, [(5, 20)]),
    ],
)
def test_what_counts_as_a_visit(frames, fps, spans):
    events = play(frames, fps)
    assert [event.kind for event in events] == ["start", "end"] * len(spans)
    assert [event.time for event in events] == pytest.approx(np.ravel(spans))


def test_the_best_picture_is_a_convincing_one():
    *_, end = play([DOUBTFUL] + [CLEAR] * 5 + [{1: (0.99, 0.7)}, DOUBTFUL, CLEAR])
    assert (end.best.time, end.best.quality) == pytest.approx((0.6, 0.7))


sightings = st.dictionaries(st.integers(1, 3), st.tuples(st.sampled_from([0.4, 0.99, 1.0]), st.floats(0, 1, width=32)))


@given(st.lists(sightings, max_size=40), st.sampled_from([0.5, 4, 10]))
def test_every_start_has_one_end(frames, fps):
    events = play(frames, fps)
    for visit in {event.visit for event in events}:
        start, *between, end = (event for event in events if event.visit == visit)
        assert (start.kind, end.kind) == ("start", "end")
        assert all(event.kind == "update" for event in between)
        assert start.time <= end.best.time <= end.time == pytest.approx(start.time + end.duration)


@pytest.mark.parametrize("seed", range(6))
def test_made_up_visits_are_counted_once(seed):
    assert counts_in_made_up_scene(seed, Detector(threads=1)) == ([1, 1], 0)


@needs_shared
@pytest.mark.parametrize(("name", "people"), [("dog", 0), ("intel_bottles", 0), ("intel_cars", 0), ("otb_david", 1)])
def test_nobody_is_no_visit(name, people):
    frames = FileSource(CLIPS / f"{name}.mp4").frames()
    events = events_of(enlarged(frames, (640, 480)) if people else frames, Detector(threads=1))
    assert sum(event.kind == "start" for event in events) == people


@given(st.integers(0, 29), st.integers(0, 29), st.booleans())
def test_a_zone_may_have_any_shape(x, y, reverse):
    letter_u = [(0, 0), (10, 0), (10, 20), (20, 20), (20, 0), (30, 0), (30, 30), (0, 30)][:: -1 if reverse else 1]
    face = Faces(np.float32([[x, y, x + 1, y + 1]]), np.float32([1]))
    assert len(Regions([letter_u], []).select(face)) == (not (10 <= x < 20 and y < 20))


def test_results_and_events_pickle_without_their_pictures(clip):
    with pyfacescan.watch(clip) as results:
        result = next(results)
        assert result.image.shape == (240, 320, 3)
        event = next(results.events())
        assert event.best.image.ndim == 3
    assert max(len(pickle.dumps(result)), len(pickle.dumps(event))) < 5000
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.faces, copy.utc) == (result.faces, result.utc)
    assert pickle.loads(pickle.dumps(event)).record() == event.record()
    with pytest.raises(ValueError, match="no picture"):
        _ = copy.image


def test_a_visit_ends_when_the_watch_is_stopped(long_clip):
    kinds = []
    with pyfacescan.watch(long_clip) as watch:
        for event in watch.events():
            kinds.append(event.kind)
            watch.stop()
    assert kinds == ["start", "end"]


def test_nothing_counts_outside_the_zones(clip):
    inside, outside = (((left, 0), (left + 160, 0), (left + 160, 240), (left, 240)) for left in (0, 160))
    with pyfacescan.watch(
        Camera(str(clip), "in", zones=(inside,)), Camera(str(clip), "out", zones=(outside,))
    ) as watch:
        assert [(event.source, event.kind) for event in watch.events()] == [("in", "start"), ("in", "end")]


def test_async_for_loses_nothing_to_a_timeout(clip):
    async def main():
        async with pyfacescan.watch(clip) as results:
            assert [result.frame async for result in results][-1] == 9
        async with pyfacescan.watch(clip) as watch:
            events, kinds, timeouts = watch.events(), [], 0
            while len(kinds) < 2:
                try:
                    kinds.append((await asyncio.wait_for(anext(events), 0.01)).kind)
                except TimeoutError:
                    timeouts += 1
            assert kinds == ["start", "end"] and timeouts
            assert [event async for event in events] == []

    asyncio.run(main())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_events_keep_their_format(start, tmp_path, long_clip, ending):
    command = start("watch", long_clip, "--events", "-", "--snapshots", "faces", "--record", "a.mp4")
    (first,) = command.until(lambda: command.records)
    assert (tmp_path / first["snapshot"]).stat().st_size
    assert command.stop(ending).status == 0
    stored = records_in(Path(__file__).with_name("events_v1.jsonl").read_text())
    for record in command.records:
        sample = next(each for each in stored if each["event"] == record["event"])
        assert {key: type(record[key]) for key in sample} == {key: type(value) for key, value in sample.items()}
        assert sample["best"].keys() <= record["best"].keys()
        assert iou(record["best"]["box"], FACE) > 0.5
    assert [(record["event"], record["visit"]) for record in command.records] == [
        (kind, first["visit"]) for kind in ("start", "end")
    ]


def test_the_snapshot_is_replaced_by_a_better_picture(run, tmp_path):
    blurred = portrait().filter(ImageFilter.GaussianBlur(2))
    write_visits(tmp_path / "a.mp4", [(0, 3)], 3, picture_at=lambda time: portrait() if 1 <= time < 2 else blurred)
    first, last = run("watch", "a.mp4", "--events", "-", "--snapshots", "faces").records
    assert 1 <= last["best"]["time"] < 2
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.glob("faces/*")] == [first["snapshot"]]
    assert last["snapshot"] == first["snapshot"]

    def detail(picture):
        return np.percentile(np.abs(np.diff(np.asarray(picture.convert("L"), float))), 99)

    saved = Image.open(tmp_path / last["snapshot"])
    middle = saved.crop([round(share * side) for share in (0.35, 0.65) for side in saved.size])
    assert detail(middle) > 1.5 * detail(blurred.crop(FACE))


def test_a_camera_that_drops_ends_its_visit(start, server, clip):
    publisher = server.publish(clip)
    command = start("watch", server.url(), "--events", "-")
    command.until(lambda: len(command.records) >= 2)
    publisher.stop()
    command.until(lambda: len(command.records) >= 4)
    server.publish(clip)
    command.until(lambda: len(command.records) >= 6)
    records = command.stop().records
    assert [record["event"] for record in records] == ["online", "start", "end", "offline", "online", "start", "end"]
    assert records[1]["visit"] == records[2]["visit"] != records[5]["visit"]
    stored = records_in(Path(__file__).with_name("events_v1.jsonl").read_text())
    assert stored[-1].keys() <= records[3].keys()

"""The tracker's behaviour, on made-up sequences. benchmarks/speed/tracking.py has its timings."""

import pickle
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from rig import sequences
from rig.sequences import Actor, Scene, frame_times, id_switches, ids_of, latency, play
from rig.shared import CLIPS, needs_shared

from pyfacescan import Detector, Profile, Tracker
from pyfacescan.detector import log_odds
from pyfacescan.tracker import MEMORY_SECONDS

FORMAT_1 = Path(__file__).with_name("format_1") / "trees-and-networks.npz"
DETECTOR = Detector(threads=1)
SITTER = Scene([Actor((200, 150))])
every_rate = pytest.mark.parametrize("fps", [5, 30, 60])


def track(scene, fps=30, seconds=1.5):
    return play(scene, frame_times(fps, seconds), Tracker(DETECTOR))


def windows(steps):
    """How many windows left the first stage in each frame, which goes with how much was searched."""
    return np.array([step.stages[DETECTOR.model.stages[0].name][1] or 0 for step in steps])


def test_the_first_frame_gets_a_full_search():
    picture = Scene([Actor((80, 60), 30), Actor((300, 200), 110, 1), Actor((570, 300), 45, 2)]).picture(0)
    tracked, plain = Tracker(DETECTOR).update(picture), DETECTOR.detect(picture)
    assert len(set(tracked.ids)) == 3 and plain.ids is None
    assert np.array_equal(tracked.xyxy, plain.xyxy) and np.array_equal(tracked.landmarks, plain.landmarks)


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: np.dstack([grey] * 3),
        lambda grey: np.dstack([grey] * 4),
        np.asfortranarray,
        lambda grey: av.VideoFrame.from_ndarray(np.dstack([grey] * 3), "bgr24").reformat(format="yuv420p"),
    ],
)
def test_it_takes_what_detect_takes(convert):
    tracker, picture = Tracker(DETECTOR), SITTER.picture(0)
    first, second = tracker.update(picture), tracker.update(convert(picture))
    assert second.ids.tolist() == first.ids.tolist() and second.xyxy == pytest.approx(first.xyxy, abs=2)


def test_bad_input_is_refused_and_forgotten():
    tracker, picture = Tracker(DETECTOR), SITTER.picture(0)
    before = tracker.update(picture, 0)
    with pytest.raises(TypeError, match="float32"):
        tracker.update(picture.astype(np.float32), 50)
    with pytest.raises(ValueError, match="timestamp"):
        tracker.update(picture, float("nan"))
    assert tracker.update(picture).ids.tolist() == before.ids.tolist()


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3), (17, 17)])
def test_tiny_frames_have_no_faces(shape):
    tracker, rng = Tracker(DETECTOR), np.random.default_rng(0)
    assert not any(len(tracker.update(rng.integers(0, 256, shape, np.uint8))) for _ in range(70))


@pytest.mark.parametrize(("later", "is_cut"), [(10, False), (10.5, False), (11.9, False), (12.1, True), (9.9, True)])
def test_a_time_that_jumps_or_goes_back_is_a_cut(later, is_cut):
    tracker, picture = Tracker(DETECTOR), SITTER.picture(0)
    *_, (before,) = (tracker.update(picture, 10 - number / 30) for number in range(8, -1, -1))
    after = tracker.step(picture, later)
    assert (after.cut, after.faces[0].id != before.id, after.ended) == (is_cut, is_cut, (before.id,) * is_cut)


@pytest.mark.parametrize("gap", [2.5, 3, 10, 60])
@pytest.mark.parametrize("burst", [[], [-0.02, -0.01]])
def test_a_slow_source_keeps_a_still_faces_id(gap, burst):
    numbers = np.array([0, 1, 2, 3, 4, 5, 6, 8, 9, 12, 13])  # some frames are dropped
    scene = Scene([Actor((200, 150), covered=(4.5 * gap, 5.5 * gap))], noise=2)
    steps = play(scene, [*burst, *numbers * gap], Tracker(DETECTOR))
    assert sequences.recall(steps) == 1 and id_switches(steps, 0) == 0


def test_a_source_that_turns_slow_is_cut_once_and_a_long_outage_is_still_a_cut():
    tracker, times = Tracker(DETECTOR), [*frame_times(30, 0.3), 4, 8, 12, 16, 60]
    assert [time for time in times if tracker.step(SITTER.picture(0), time).cut] == [0, 4, 60]


def test_the_timestamp_goes_before_the_frames_own_time():
    def keeps_its_id(*timestamps):
        tracker, ids = Tracker(DETECTOR), set()
        for pts, timestamp in zip((5, 0), timestamps, strict=True):
            frame = av.VideoFrame.from_ndarray(SITTER.picture(0), "gray")
            frame.pts, frame.time_base = pts, Fraction(1)
            ids |= set(tracker.update(frame, timestamp).ids)
        return len(ids) == 1

    assert keeps_its_id(0, 0.04) and not keeps_its_id(None, None)


def test_threads_that_share_a_tracker_never_set_its_clock_back():
    tracker, picture = Tracker(DETECTOR), SITTER.picture(0)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: tracker.step(picture).cut, range(400))) == 1


def test_an_id_is_seen_then_hidden_and_ends_once():
    tracker, scene = Tracker(DETECTOR), Scene([Actor((200, 150), leaves=0.5), Actor((450, 150), portrait=1)])
    steps = {time: tracker.step(scene.picture(time), time) for time in frame_times(10, 1 + MEMORY_SECONDS)}
    leaver, stayer = steps[0].faces[np.argsort(steps[0].faces.xyxy[:, 0])]
    (ending,) = (time for time, step in steps.items() if step.ended)
    assert steps[ending].ended == (leaver.id,) and ending == pytest.approx(0.4 + MEMORY_SECONDS, abs=0.11)
    for time, step in steps.items():
        assert (leaver.id in step.faces.ids, leaver.id in step.hidden.ids) == (time < 0.5, 0.5 <= time < ending)
    assert steps[1].hidden.xyxy[0] == pytest.approx(leaver.xyxy, abs=3)
    assert pickle.loads(pickle.dumps(steps[1])) == steps[1]
    assert (tracker.end(), tracker.end()) == ((stayer.id,), ())
    again = tracker.step(scene.picture(9), 1 + MEMORY_SECONDS)
    assert again.cut and again.faces.ids.tolist() == [3]


def test_a_doubtful_newcomer_is_unconfirmed_for_a_frame():
    scene = Scene([Actor((200, 150), 32, appears=0.1)])
    just_below = 1 / (1 + np.exp(1.2 - log_odds(float(DETECTOR.detect(scene.picture(1)).scores[0]))))
    tracker = Tracker(DETECTOR.replace(threshold=just_below))
    _, first, second = (tracker.step(scene.picture(time), time) for time in (0, 0.2, 0.4))
    assert (len(first.unconfirmed), len(first.faces), len(second.unconfirmed)) == (1, 0, 0)
    assert first.unconfirmed.ids is None


def test_without_times_30_fps_is_assumed():
    scene, times = Scene([Actor((100, 150), velocity=(90, 20)), Actor((500, 99), appears=0.3)]), frame_times(30, 1)
    tracker = Tracker(DETECTOR)
    for step in play(scene, times, Tracker(DETECTOR)):
        assert tracker.update(scene.picture(step.time)).xyxy == pytest.approx(step.faces.xyxy, abs=0.01)


@pytest.mark.parametrize("change", [{"backdrop": 1}, {"size": (480, 360)}])
def test_a_cut_or_a_new_size_gets_a_full_search_at_once(change):
    tracker = Tracker(DETECTOR)
    before = play(SITTER, frame_times(30, 0.5), tracker)
    (step,) = play(
        Scene([Actor((60, 60), 30), Actor((200, 150), 60, 1), Actor((400, 300), 40)], **change), [0.5], tracker
    )
    assert len(step.found) == 3 and not set(step.faces.ids) & set(ids_of(before, 0))


@every_rate
@pytest.mark.parametrize("size", [30, 60, 140])
def test_a_new_face_is_found_within_250_ms(fps, size):
    scene = Scene([Actor((170, 180), size, appears=0.31), Actor((470, 170), size, 1, appears=0.56)], noise=2)
    steps = track(scene, fps, 1.2)
    assert max(latency(steps, 0), latency(steps, 1)) <= 0.25


@every_rate
def test_a_box_goes_with_its_face(fps):
    steps = track(Scene([Actor((200, 150), leaves=0.5), Actor((400, 150), covered=(0.5, 9))], noise=2), fps, 1)
    assert [len(step.faces) for step in steps] == [2 * (step.time < 0.5) for step in steps]


@every_rate
def test_a_box_does_not_lag(fps):
    scene, times = Scene([Actor((90, 150), velocity=(200, 40))], noise=2), frame_times(fps, 2)
    tracked, plain = play(scene, times, Tracker(DETECTOR)), play(scene, times[:: fps // 5], DETECTOR)
    assert sequences.recall(tracked) == 1 and id_switches(tracked, 0) == 0
    assert sequences.offset(tracked, 0) == pytest.approx(sequences.offset(plain, 0), abs=3)


@pytest.mark.parametrize("part", ["xyxy", "landmarks"])
def test_a_still_face_is_steady(part):
    scene, times = Scene([Actor((120, 100))], (240, 200), noise=6), frame_times(30, 2)
    tracked, plain = (play(scene, times, finder)[15:] for finder in (Tracker(DETECTOR), DETECTOR))
    assert sequences.jitter(tracked, 0, part) < sequences.jitter(plain, 0, part) / 2


@every_rate
@pytest.mark.parametrize("speed", [0, 80])
def test_an_id_lasts_through_half_a_second_of_occlusion(fps, speed):
    steps = track(Scene([Actor((150, 150), velocity=(speed, 0), covered=(0.55, 1.05))], noise=2), fps, 1.8)
    assert 0 in steps[-1].found and id_switches(steps, 0) == 0


@every_rate
def test_ids_last_through_a_crossing(fps):
    pair = [Actor((170, 170), velocity=(150, 0)), Actor((470, 180), portrait=1, velocity=(-150, 0))]
    steps = track(Scene(pair, noise=2), fps, 2)
    assert len(steps[-1].found) == 2 and (id_switches(steps, 0), id_switches(steps, 1)) == (0, 0)


def test_dropped_frames_lose_nothing():
    times = np.cumsum(np.random.default_rng(0).choice([1, 1, 1, 2, 5, 8], 25)) / 30
    steps = play(Scene([Actor((80, 150), velocity=(130, 0))]), times, Tracker(DETECTOR))
    assert sequences.recall(steps) == 1 and id_switches(steps, 0) == 0


def test_ids_are_never_reused():
    steps = track(Scene([Actor((200, 150), appears=4 * turn, leaves=4 * turn + 0.5) for turn in range(3)]), 10, 9)
    assert len({ids_of(steps, actor)[0] for actor in range(3)}) == 3


@every_rate
def test_the_sweep_finds_still_faces_that_were_missed(fps):
    scene = Scene([Actor((80, 50), 30), Actor((300, 200), 110, 1), Actor((570, 310), 36, 2)])
    tracker = Tracker(DETECTOR.replace(max_face=24, threshold=1.0))
    assert not len(tracker.update(scene.picture(0), 0))
    tracker._settings = DETECTOR._settings  # the picture stays the same, so only the sweep can find them
    assert len(play(scene, frame_times(fps, 2.5)[1:], tracker)[-1].found) == 3


def test_a_still_picture_is_mostly_not_searched():
    steps = track(SITTER, seconds=4)
    assert sequences.recall(steps) == 1
    assert np.mean([step.stages["integrals"][0] == 0 for step in steps]) > 0.6
    assert windows(steps)[1:].mean() < windows(steps)[0] / 10


@pytest.mark.parametrize(
    "disturbance", [{"noise": 8}, {"exposure": sequences.flicker}, {"exposure": sequences.exposure_steps}]
)
def test_noise_and_changes_of_light_cause_no_full_searches(disturbance):
    steps = track(Scene(SITTER.actors, **disturbance), seconds=3)
    assert sequences.recall(steps) == 1 and id_switches(steps, 0) == 0
    assert windows(steps)[1:].mean() < windows(steps)[0] / 10


def test_the_search_is_spread_over_frames():
    column = [Actor((300, 50 + 100 * row), 30, row, appears=0.2) for row in range(7)]
    counts = [len(step.found) for step in track(Scene(column, (640, 720)), 60, 0.45)]
    assert counts[-1] == 7 and np.diff(counts).max() <= 3


@every_rate
def test_a_moving_camera_loses_nothing(fps):
    actors = [Actor((150, 100), 36), Actor((330, 220), 80, 1), Actor((500, 110), 50, 2, appears=0.7)]
    steps = track(Scene(actors, noise=2, camera=sequences.swaying_camera), fps, 2.6)
    assert all({0, 1} <= step.found.keys() for step in steps) and latency(steps, 2) <= 0.25
    assert [id_switches(steps, actor) for actor in range(3)] == [0, 0, 0]


def test_threads_do_not_change_the_result():
    crowd = [Actor((100 + 180 * (n % 6), 130 + 220 * (n // 6)), 50, n, (30, 10)) for n in range(18)]
    scene, times = Scene(crowd, (1280, 720)), frame_times(10, 0.6)
    one, two = (play(scene, times, Tracker(DETECTOR.replace(threads=threads))) for threads in (1, 2))
    assert len(one[-1].found) == 18 and [step.faces for step in one] == [step.faces for step in two]


def test_a_profile_keeps_its_stages_in_order_when_they_are_skipped():
    tracker, profile, orders = Tracker(DETECTOR), Profile(), set()
    for _ in range(10):
        tracker.update(SITTER.picture(0), profile=profile)
        orders.add(tuple(profile.stages))
    (order,) = orders
    assert (order[:2], order[-1]) == (("luma", "change detection"), "tracking")


@every_rate
@pytest.mark.parametrize("hidden_for", [1, 2.5])
@pytest.mark.parametrize("speed", [0, 60])
def test_an_id_comes_back_after_seconds_hidden(fps, hidden_for, speed):
    actor = Actor((150, 150), velocity=(speed, 0), covered=(0.5, 0.5 + hidden_for))
    steps = track(Scene([actor], noise=2), fps, hidden_for + 1)
    assert 0 in steps[-1].found and id_switches(steps, 0) == 0


@pytest.mark.parametrize("fps", [0.3, 5, 30])
@pytest.mark.parametrize(("first", "second"), [(0, 1), (1, 0), (2, 1)])
@pytest.mark.parametrize(("frames_apart", "shift"), [(0, 0), (0, 25), (1, 0), (10, 10)])
def test_an_id_does_not_pass_to_someone_who_takes_the_same_place(fps, first, second, frames_apart, shift):
    leaver = Actor((200, 150), 50, first, leaves=5.5 / fps)
    comer = Actor((200 + shift, 150), 50, second, appears=(5.5 + frames_apart) / fps)
    steps = play(Scene([leaver, comer], noise=2), np.arange(25) / fps, Tracker(DETECTOR))
    assert len(set(ids_of(steps, 0))) == len(set(ids_of(steps, 1))) == 1 and ids_of(steps, 0)[0] != ids_of(steps, 1)[0]


@every_rate
@pytest.mark.parametrize("speed", [60, 120, 300])
@pytest.mark.parametrize("sitter", [0, 1])
def test_a_passer_by_does_not_take_the_id_of_the_face_behind(fps, speed, sitter):
    pair = [Actor((300, 170), 50, sitter), Actor((200, 175), 56, 1 - sitter, velocity=(speed, 0))]
    steps = track(Scene(pair, noise=2), fps, 230 / speed + 0.4)
    assert len(steps[-1].found) == 2 and (id_switches(steps, 0), id_switches(steps, 1)) == (0, 0)


@pytest.mark.parametrize("speed", [0, 100])
def test_a_confident_face_that_looks_the_same_is_verified_only_now_and_then(speed):
    last_network = [stage.name for stage in DETECTOR.model.stages if stage.kind != "merge"][-1]
    scene = Scene([Actor((150, 150), velocity=(speed, 0))], noise=2)
    steps = track(scene, 30, 3)
    runs = sum(step.stages[last_network][0] > 0 and step.stages[last_network][1] is None for step in steps)
    assert sequences.recall(steps) == 1 and 1 <= runs < len(steps) / 4


@pytest.mark.parametrize("model", ["default", FORMAT_1, "mct-bbx", "sgi-svm"])
@pytest.mark.parametrize("size", [26, 60, 230])
def test_bgr_is_converted_wherever_it_is_read(model, size):
    """The last frame's luma lies wherever this one's was not asked for, and between frames that is noise."""
    actors = [Actor((20, 130), size, 0, (170, 40)), Actor((560, 330), 40, 1, appears=0.2)]
    scene, detector = Scene(actors, noise=3), Detector(model, threads=1)
    grey, colour = Tracker(detector), Tracker(detector)
    noise = np.random.default_rng(0).integers(0, 256, (360, 640, 3), np.uint8)
    for time in frame_times(20, 0.7):
        picture = scene.picture(time)
        DETECTOR.replace(min_face=1000).detect(noise)
        assert colour.step(np.dstack([picture] * 3), time) == grey.step(picture, time)


# Model-labelled: frame, x and y of the centre of each face.
PASSERS_BY = {
    "white hair": [(3, 1107, 640), (20, 1121, 668), (60, 1100, 704), (80, 1138, 695), (100, 1142, 696)],
    "glasses": [(33, 1100, 727), (45, 1156, 744), (60, 1153, 727), (80, 1203, 720), (100, 1207, 722)],
    "blue hood": [(3, 940, 678), (20, 1022, 697), (45, 1028, 740), (60, 956, 738), (80, 851, 702), (100, 789, 730)],
    "curls": [(3, 892, 652), (20, 944, 685), (33, 951, 715), (45, 951, 723), (100, 935, 705)],
    "yellow scarf": [(3, 1341, 672), (20, 1368, 704), (45, 1381, 730), (80, 1363, 726), (100, 1351, 726)],
    "bald": [(80, 1434, 711), (100, 1300, 703)],
    "pink scarf": [(3, 435, 772), (20, 1062, 843), (33, 1588, 866)],
}


def tracked(clip, tracker, start=0):
    with av.open(CLIPS / clip) as video:
        return [tracker.update(frame, start + frame.time) for frame in video.decode(video=0)]


@needs_shared
@pytest.mark.parametrize(("model", "min_face"), [("default", 24), ("default", 40), ("thorough", 24), (FORMAT_1, 24)])
def test_no_id_changes_person_in_a_crowd(model, min_face):
    frames, people = tracked("street_crowd.mp4", Tracker(Detector(model, min_face))), defaultdict(set)
    for person, places in PASSERS_BY.items():
        for frame, x, y in places:
            centres = frames[frame].xyxy.reshape(-1, 2, 2).mean(axis=1)
            for face_id in frames[frame].ids[np.hypot(*(centres - (x, y)).T) < 16]:
                people[face_id].add(person)
    assert all(len(names) == 1 for names in people.values()), people
    assert 6 <= len(set().union(*people.values())) <= len(people) <= len(PASSERS_BY) + 4


@needs_shared
def test_someone_in_other_clothes_gets_another_id():
    tracker = Tracker(DETECTOR)
    man = tracked("intel_asl_again.mkv", tracker)
    woman = tracked("intel_asl_book.mkv", tracker, len(man) / 30 + 0.1)
    assert man[0].ids[0] in man[-1].ids and not any(man[0].ids[0] in faces.ids for faces in woman)

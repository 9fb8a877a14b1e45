"""Faces that the detector cannot see in every frame, in a file and live."""

import tracemalloc

import numpy as np
import pytest
from rig import scenes
from rig.hidden import middle_of

from pyfacescan.luma import pixels_of
from pyfacescan.masking.following import Follower
from pyfacescan.masking.heads import NO_SIGHTINGS
from pyfacescan.masking.levels import wary_detector
from pyfacescan.masking.live import Masker
from pyfacescan.masking.masks import Schedule
from pyfacescan.masking.painting import Plane, paint
from pyfacescan.masking.search import search_video
from pyfacescan.masking.searcher import Searcher
from pyfacescan.media.frame import Frame

FPS, WIDTH, HEIGHT = 25, 480, 200
DETECTOR = wary_detector(threads=1)
SAME = np.linspace(20, 235, WIDTH).astype(np.uint8)[None, :, None].repeat(HEIGHT, 0).repeat(3, 2)
OTHER = SAME[:, ::-1]


def box_at(x):
    return np.array([x + 22, 73, x + 88, 153])


def picture(x=None, backdrop=SAME, is_clear=True):
    image = np.pad(backdrop, ((0, 0), (300, 300), (0, 0)))
    if x is not None:
        head = scenes.portrait()[20:160, 60:170]
        image[40:180, 300 + x : 410 + x] = head if is_clear else head.mean(axis=(0, 1))
    return np.ascontiguousarray(image[:, 300:-300])


def frames_of(pictures):
    return (Frame(each, number / FPS) for number, each in enumerate(pictures))


def masks_of(covers):
    masks = [np.zeros((HEIGHT, WIDTH), np.uint8) for _ in covers]
    for mask, cover in zip(masks, covers, strict=True):
        paint([Plane(mask, 1)], (WIDTH, HEIGHT), cover, "solid")
    return masks


def in_a_file(pictures):
    schedule = Schedule(search_video(frames_of(pictures), DETECTOR).tracks)
    return masks_of([schedule.cover((WIDTH, HEIGHT), number / FPS) for number in range(len(pictures))])


def live(pictures):
    return masks_of(list(map(Masker(DETECTOR), frames_of(pictures))))


def shown(masks, places):
    return [n for n, x in enumerate(places) if x is not None and not middle_of(masks[n], box_at(x)).all()]


@pytest.mark.parametrize("way", [in_a_file, live])
def test_a_face_in_a_single_frame_is_hidden(way):
    places = [None] * 9 + [200] + [None] * 5
    assert not shown(way([picture(x) for x in places]), places)


@pytest.mark.parametrize("way", [in_a_file, live])
def test_a_mask_goes_on_with_a_face_that_is_not_seen(way):
    places = range(20, 20 + 5 * 40, 5)
    assert not shown(way([picture(x, is_clear=not 10 <= n < 30) for n, x in enumerate(places)]), places)


@pytest.mark.parametrize("way", [in_a_file, live])
def test_a_flash_bares_nothing(way):
    pictures = [picture(200)] * 6 + [picture(200, OTHER, is_clear=False)] + [picture(200)] * 6
    assert not shown(way(pictures), [200] * 13)


def test_a_face_that_comes_and_goes_before_a_plain_wall_is_no_cut():
    wall = np.full_like(SAME, 200)
    assert not shown(in_a_file([picture(None if 5 <= n < 20 else 200, wall) for n in range(25)]), [200] * 25)


def test_one_face_is_one_track_across_a_gap():
    pictures = [picture(100 + 2 * n, is_clear=not 10 <= n < 30) for n in range(40)]
    assert sum(track.score > 0.9 for track in search_video(frames_of(pictures), DETECTOR).tracks) == 1


def test_a_mask_is_held_past_both_ends_and_then_goes():
    masks = in_a_file([picture(200 if 30 <= n < 35 else None) for n in range(65)])
    assert not shown(masks, [200 if 22 <= n < 43 else None for n in range(65)])
    assert not masks[0].any() and not masks[-1].any()


@pytest.mark.parametrize("step", [4, 15, -9])
def test_a_face_is_hidden_from_edge_to_edge(step):
    places = range(-90, WIDTH - 20, abs(step))[:: np.sign(step)]
    for mask, x in zip(in_a_file([picture(x) for x in places]), places, strict=True):
        left, top, right, bottom = box_at(x)
        assert mask[top + 10 : bottom - 10, max(left + 3, 0) : max(right - 3, 0)].all(), x


def test_a_face_that_comes_into_view_upside_down_is_hidden_from_its_first_frame():
    places = [None] * 3 + [200] * 20
    masks = in_a_file([picture(x)[::-1] for x in places])
    assert not shown([mask[::-1] for mask in masks], places)


def test_a_small_face_in_a_large_picture_is_hidden_from_its_first_frame():
    empty, full = (np.full((720, 1280), 90, np.uint8) for _ in range(2))
    full[300:, 600:][:55, :55] = scenes.resized(scenes.portrait(), 0.24)[..., 1]
    schedule = Schedule(search_video(frames_of([empty] * 2 + [full] * 8), DETECTOR).tracks)
    for number in range(2, 10):
        assert any(np.hypot(x - 627, y - 321) < 6 for x, y, *_ in schedule.cover((1280, 720), number / FPS).ovals)


def test_no_mask_crosses_a_cut():
    masks = in_a_file([picture(None, OTHER)] * 8 + [picture(200)] * 8 + [picture(None, OTHER)] * 8)
    assert [bool(mask.any()) for mask in masks] == [False] * 8 + [True] * 8 + [False] * 8


def test_two_people_in_one_place_on_either_side_of_a_cut_are_two_tracks():
    tracks = search_video(frames_of([picture(200)] * 8 + [picture(200, OTHER)] * 8), DETECTOR).tracks
    assert [(track.start, track.end) for track in tracks if track.score > 0.9] == [(0, 0.28), (0.32, 0.6)]


def test_a_face_is_followed_both_ways_from_the_one_frame_in_which_a_search_finds_it():
    follower, searcher = Follower(DETECTOR, looks_back=True), Searcher(DETECTOR, looks_back=True)
    for number in range(30):
        pixels, time = pixels_of(picture(50 + 4 * number)), number / FPS
        found = searcher.search(pixels, (WIDTH, HEIGHT), time)[0][:1] if number == 20 else NO_SIGHTINGS
        follower.step(pixels, (WIDTH, HEIGHT), time, found, cut=False)
    (trail,) = follower.trails
    assert np.allclose(trail.rows[:, 0], np.arange(30) / FPS)
    assert np.allclose(trail.rows[:, 1], 105 + 4 * np.arange(30), atol=10)


@pytest.mark.parametrize("way", ["file", "live"])
def test_memory_does_not_grow_with_the_pictures(way):
    def peak(count):
        frames = frames_of(picture(200) for _ in range(count))
        tracemalloc.start()
        search_video(frames, DETECTOR) if way == "file" else sum(1 for _ in map(Masker(DETECTOR), frames))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(160) < peak(60) + 2 * SAME.nbytes

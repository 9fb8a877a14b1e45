from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfacescan.media.health import Backlog
from pyfacescan.media.timeline import Clock, LiveClock, Timeline

stamps = st.none() | st.floats(-1e5, 1e5)


@given(st.lists(stamps, max_size=30))
def test_time_always_rises(stamps):
    timeline = Timeline()
    times = [timeline.place(stamp, 0.04) for stamp in stamps]
    assert all(a < b for a, b in pairwise(times))


@given(st.lists(st.tuples(stamps, stamps), max_size=30), st.sampled_from([Clock, LiveClock]))
def test_the_decode_time_of_packets_always_rises(stamps, kind):
    clock = kind()
    times = [clock.place(pts, dts, 0.04)[1] for pts, dts in stamps]
    assert all(a < b for a, b in pairwise(times))


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([5.0, 5.1, 9.0], [0, 0.1, 4]),
        ([None, None, None], [0, 0.1, 0.2]),
        ([5.0, 6.0, 0.0, 0.3], [0, 1, 1.1, 1.4]),
    ],
)
def test_a_files_spacing_is_kept(stamps, times):
    timeline = Timeline()
    assert [timeline.place(stamp, 0.1) for stamp in stamps] == pytest.approx(times)


def test_a_cameras_clock_may_jump():
    clock = LiveClock()
    times = [clock.place(stamp, stamp, 0.0)[0] for stamp in (100.0, 100.5, 90_000.0, 90_000.25)]
    assert times[1] - times[0] == pytest.approx(0.5)
    assert times[3] - times[2] == pytest.approx(0.25)
    assert times[3] < 60


@pytest.mark.parametrize(("busy", "behind"), [(0.03, 0), (0.05, 1)])
def test_backlog_grows_only_when_decoding_is_slower_than_the_camera(busy, behind):
    backlog = Backlog()
    for number in range(101):
        backlog.add(number * 0.04, busy)
    assert backlog.seconds == pytest.approx(behind)

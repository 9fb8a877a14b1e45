"""Results from `pyfacescan.watch`, for tests."""

import threading
from itertools import islice

import pyfacescan

from .media import FACE, iou
from .waiting import wait_until


def first(camera, count=3):
    with pyfacescan.watch(camera, duration=30) as results:
        found = list(islice(results, count))
    assert len(found) == count, results.statuses
    return found


def until(results, condition):
    """Keep taking results until one meets the condition."""
    assert any(map(condition, results)), results.statuses


def has_the_face(result):
    return any(iou(box, FACE) > 0.5 for box in result.faces.xyxy)


def complaint_about(camera):
    """Why a camera that gives no frame is tried again."""
    with pyfacescan.watch(camera, duration=30) as results:
        (status,), found = results.statuses, []
        taker = threading.Thread(target=found.extend, args=(results,))
        taker.start()
        try:
            wait_until(lambda: found or (status.retries and status.reason))
            assert not found
            return status.reason
        finally:
            results.stop()
            taker.join()

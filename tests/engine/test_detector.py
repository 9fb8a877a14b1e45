import copy
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig.scenes import FACE, best_ious, crowd, portrait, resized

from pyfacescan import Detector, Faces, Profile, _core
from pyfacescan.model import bundled_models

detector = Detector()


def python(code, **environment):
    command = [sys.executable, "-P", "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_a_face_has_a_box_a_score_and_landmarks_in_their_places():
    (face,) = detector.detect(portrait())
    assert best_ious(FACE, face.xyxy) > 0.7
    assert detector.threshold < face.score < 1
    left_eye, right_eye, nose, left_mouth, right_mouth = face.landmarks
    assert left_eye[0] < nose[0] < right_eye[0] and left_mouth[0] < right_mouth[0]
    assert left_eye[1] < nose[1] < left_mouth[1]
    assert ((face.landmarks > face.xyxy[:2]) & (face.landmarks < face.xyxy[2:])).all()


def test_faces_are_parallel_arrays():
    faces = detector.detect(crowd())
    assert len(faces) == 15 and faces.landmarks.shape == (15, 5, 2) and faces.ids is None
    assert (np.diff(faces.scores) <= 0).all()
    on_the_left = faces[faces.xyxy[:, 0] < 230]
    assert [face.score for face in on_the_left] == faces.scores[faces.xyxy[:, 0] < 230].tolist()
    assert len(on_the_left) == 3
    assert not Faces.empty() and Faces.empty().xyxy.shape == (0, 4)


@pytest.mark.parametrize("model", bundled_models())
def test_targets_and_threads_give_the_same_bits(model, target):
    found = [Detector(model, threshold=0.0, threads=threads).detect(crowd()) for threads in (1, 2, 5)]
    _core.use_simd_target(_core.simd_targets()[0])
    expected = Detector(model, threshold=0.0, threads=1).detect(crowd())
    assert len(expected) >= 10
    assert found == [expected] * 3


def test_the_variable_forces_a_target():
    for name in _core.simd_targets():
        assert python("import pyfacescan; print(pyfacescan.simd_target())", PYFACESCAN_SIMD=name).stdout == name + "\n"
    assert "this processor runs only" in python("import pyfacescan", PYFACESCAN_SIMD="mmx").stderr


def test_importing_loads_neither_opencv_nor_pyav():
    assert python("import sys, pyfacescan; print({'av', 'cv2', 'torch'} & set(sys.modules))").stdout == "set()\n"


def test_layouts_give_the_same_faces():
    expected = detector.detect(portrait())
    assert detector.detect(np.dstack([portrait(), portrait()[..., :1]])) == expected
    assert detector.detect(np.asfortranarray(portrait())) == expected
    assert detector.detect(portrait()[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1]) == expected


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj420p", "nv12", "yuyv422", "yuv420p10le", "rgb24", "gray"])
def test_frames_give_the_faces_of_their_pictures(pixel_format):
    frame = av.VideoFrame.from_ndarray(portrait(), "bgr24").reformat(format=pixel_format)
    assert best_ious(detector.detect(portrait()).xyxy, detector.detect(frame).xyxy) > 0.9


@pytest.mark.parametrize("aspect", [2, 0.5])
def test_pixels_need_not_be_square(aspect):
    faces = detector.detect(resized(portrait(), 1 / aspect, 1), pixel_aspect=aspect)
    assert best_ious(detector.detect(portrait()).xyxy, faces.xyxy) > 0.9


@pytest.mark.parametrize("size", [16, 19, 24, 33, 50, 130, 900])
def test_faces_of_every_size_are_found(size):
    box = detector.detect(portrait()).xyxy[0]
    zoom = size / np.sqrt(np.prod(box[2:] - box[:2]))
    assert best_ious(box * zoom, Detector(min_face=16).detect(resized(portrait(), zoom)).xyxy) > 0.7


def test_a_face_may_fill_the_frame_and_its_box_is_clipped():
    picture = resized(portrait()[58:130, 85:147], 5)
    (face,) = detector.detect(picture)
    assert (face.xyxy >= 0).all() and (face.xyxy[2:] <= picture.shape[1::-1]).all()
    assert best_ious([0, 0, *picture.shape[1::-1]], face.xyxy) > 0.7


def test_sizes_select_faces():
    assert len(Detector(min_face=68).detect(crowd())) == 5
    assert len(Detector(max_face=37).detect(crowd())) == 5


def test_verify_gives_a_corrected_row_for_each_box():
    (face,) = detector.replace(threshold=0.5).detect(portrait())
    boxes = [[0, 150, 70, 220], face.xyxy + 7, [-900, 5, -900, 5]]
    wall, moved, outside = detector.replace(threshold=1, min_face=200).verify(portrait(), boxes)
    assert 0 < wall.score < 0.3 and outside.score < 0.3 and moved.score > 0.9
    assert best_ious(face.xyxy, moved.xyxy) > 0.85 and moved.quality > wall.quality
    assert not detector.verify(portrait(), [])
    for wrong in ([1, 2, 3, 4], [[9, 9, 1, 1]], [[0, 0, 5, np.nan]]):
        with pytest.raises(ValueError, match="wanted"):
            detector.verify(portrait(), wrong)
    with pytest.raises(ValueError, match="only scans"):
        Detector("sgi-svm").verify(portrait(), boxes)


def test_a_lower_threshold_only_adds_faces():
    everything = Detector(threshold=0.0).detect(crowd())
    bar = float(np.median(everything.scores)) - 1e-5
    assert Detector(threshold=bar).detect(crowd()) == everything[everything.scores > bar]
    assert not Detector(threshold=1).detect(crowd())


@settings(max_examples=60)
@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([1, 0.3, 4]), st.sampled_from(bundled_models()))
def test_any_shape_gives_boxes_inside_it(height, width, aspect, model):
    faces = Detector(model, 16, threshold=0.0).detect(portrait()[40 : 40 + height, 70 : 70 + width], aspect)
    assert (faces.xyxy >= 0).all() and (faces.xyxy[:, 2:] <= (width * aspect + 1, height)).all()
    assert (faces.xyxy[:, 2:] > faces.xyxy[:, :2]).all() and ((faces.scores >= 0) & (faces.scores <= 1)).all()


@pytest.mark.parametrize("shape", [(65_535, 1), (1, 65_535), (40, 65_535), (65_535, 40)])
def test_the_longest_sides_are_accepted(shape):
    assert not detector.detect(np.zeros(shape, np.uint8))


def test_threads_share_a_detector():
    pictures = [crowd()[: 300 + 37 * step, 11 * step :] for step in range(8)] * 3
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(detector.detect, pictures)) == [detector.detect(picture) for picture in pictures]


def test_the_gil_is_released():
    picture, order = np.tile(crowd()[..., 0], (4, 4)), []
    worker = threading.Thread(target=lambda: order.append(len(detector.detect(picture))))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that this thread runs again only if the other lets go by itself
    try:
        worker.start()
        order.append("meanwhile")
    finally:
        sys.setswitchinterval(interval)
    worker.join()
    assert order[0] == "meanwhile" and order[1] > 200


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_and_a_busy_daemon_thread_end_cleanly():
    finished = python("""if True:
        import os, threading, numpy as np, pyfacescan
        detector, picture = pyfacescan.Detector(threads=3), np.zeros((900, 900), np.uint8)
        detector.detect(picture)
        if not os.fork():
            os._exit(len(detector.detect(picture)))
        assert os.wait()[1] == 0
        threading.Thread(target=lambda: [detector.detect(picture) for _ in range(99999)], daemon=True).start()
    """)
    assert finished.returncode == 0, finished.stderr


def test_a_detector_can_be_pickled_and_copied():
    original = Detector(min_face=40, max_face=60, threshold=0.3)
    for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original), original.replace()):
        assert repr(twin) == repr(original)
        assert twin.detect(crowd()) == original.detect(crowd())


def test_a_profile_counts_the_survivors_of_each_stage():
    faces = detector.detect(crowd(), profile=(profile := Profile()))
    assert list(profile.stages) == [
        "luma",
        "integrals",
        "cell planes",
        *(stage.name for stage in detector.model.stages),
    ]
    counts = [count for _, count in profile.stages.values() if count is not None]
    assert counts == sorted(counts, reverse=True) and counts[0] > counts[-1] >= len(faces)
    assert all(seconds > 0 for seconds, _ in profile.stages.values())


@pytest.mark.parametrize(
    ("given_settings", "error"),
    [
        ({"min_face": 7}, ValueError),
        ({"min_face": float("nan")}, ValueError),
        ({"min_face": "24"}, TypeError),
        ({"max_face": 20}, ValueError),
        ({"threshold": 50}, ValueError),
        ({"any_orientation": "no"}, TypeError),
        ({"threads": 0}, ValueError),
        ({"threads": 1.5}, TypeError),
    ],
)
def test_a_wrong_setting_is_named(given_settings, error):
    ((name, value),) = given_settings.items()
    with pytest.raises(error, match=f"{name} is {value!r}; .* is wanted"):
        Detector(**given_settings)

"""pyfacescan and its peers behind one call, each on one thread.

The tuned YuNet needs `pip install onnxruntime` and `pip install --no-deps openvino`, which leaves out its telemetry.
A folder of weights holds yunet_n.onnx and yunet_s_opencv.onnx, from ShiqiYu/libfacedetection.train; for training's
teachers also scrfd_2.5g.onnx, from InsightFace, and centerface.onnx, from deface.
"""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pyfacescan import Faces

Picture = NDArray[Any]
Find = Callable[[Picture], Faces]
Forward = Callable[[Picture], Mapping[str, Picture]]

MIN_SCORE, NMS_IOU = 0.5, 0.3
_STRIDES = (8, 16, 32)
_TEACHER_GRID = 64  # they see thousands of sizes, and a network is compiled for each

cv2.setNumThreads(1)
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns at each new size


def _from_xywh(boxes: ArrayLike, scores: ArrayLike, landmarks: ArrayLike | None = None) -> Faces:
    corners = np.array(boxes, np.float32).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    points = None if landmarks is None else np.array(landmarks, np.float32).reshape(-1, 5, 2)
    return Faces(corners, np.array(scores, np.float32).ravel(), points)


def _padded(image: Picture, grid: int) -> Picture:
    return cv2.copyMakeBorder(image, 0, -image.shape[0] % grid, 0, -image.shape[1] % grid, cv2.BORDER_CONSTANT)


def _suppressed(boxes: Picture, scores: Picture, iou: float, landmarks: Picture | None = None) -> Faces:
    best = np.array(cv2.dnn.NMSBoxes(boxes, scores, 0, iou), np.int64)  # type: ignore[arg-type]
    return _from_xywh(boxes[best], scores[best], None if landmarks is None else landmarks[best])


@contextmanager
def haar(python: Path) -> Iterator[Callable[[int], Find]]:
    """The Haar cascade for a smallest face. OpenCV 5 dropped it, so it runs in a `python` that has OpenCV 4."""
    script = Path(__file__).with_name("haar_worker.py")
    with subprocess.Popen([python, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:

        def find(image: Picture, min_face: int) -> Faces:
            assert worker.stdin and worker.stdout
            grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            pickle.dump((grey.tobytes(), grey.shape, min_face), worker.stdin)
            worker.stdin.flush()
            return _from_xywh(*pickle.load(worker.stdout))

        yield lambda min_face: lambda image: find(image, min_face)


def yunet_opencv(weights: Path) -> Find:
    """YuNet as most people run it."""

    @lru_cache(32)
    def sized(width: int, height: int) -> cv2.FaceDetectorYN:
        return cv2.FaceDetectorYN.create(str(weights / "yunet_s_opencv.onnx"), "", (width, height), MIN_SCORE, NMS_IOU)

    def find(image: Picture) -> Faces:
        rows = sized(image.shape[1], image.shape[0]).detect(image)[1]
        return Faces.empty() if rows is None else _from_xywh(rows[:, :4], rows[:, 14], rows[:, 4:14])

    return find


def on_onnx_runtime(weights: Path) -> Forward:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(weights / "yunet_n.onnx"), options)
    names = [output.name for output in session.get_outputs()]
    return lambda blob: dict(zip(names, session.run(names, {"input": blob}), strict=True))


def on_openvino(weights: Path, name: str = "yunet_n.onnx") -> Forward:
    import openvino

    core = openvino.Core()
    settings: dict[str, object] = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    if "ONEDNN_MAX_CPU_ISA" in os.environ:  # its default, bfloat16, does not compile when held to AVX2
        settings["INFERENCE_PRECISION_HINT"] = "f32"

    @lru_cache(200)
    def compiled(shape: tuple[int, ...]) -> Any:
        network = core.read_model(weights / name)
        network.reshape(list(shape))
        return core.compile_model(network, "CPU", settings).create_infer_request()

    return lambda blob: compiled(blob.shape).infer([blob], share_inputs=True, share_outputs=True)


def yunet(forward: Forward, shrink: float = 1, landmarks: bool = False) -> Find:
    """The large YuNet on a runtime. Landmarks cost it time, so it decodes them only when asked."""

    def find(image: Picture) -> Faces:
        if shrink != 1:
            image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_LINEAR)
        padded = _padded(image, 32)
        outputs = forward(np.array([cv2.split(padded)], np.float32))
        boxes, scores, points = [], [], []
        for stride in _STRIDES:
            classes, objects, offsets = (outputs[f"{head}_{stride}"] for head in ("cls", "obj", "bbox"))
            squared = (classes * objects).ravel()
            kept = np.flatnonzero(squared > MIN_SCORE**2)
            cells = np.column_stack(np.divmod(kept, padded.shape[1] // stride)[::-1])
            offsets = offsets.reshape(-1, 4)[kept]
            sizes = np.exp(offsets[:, 2:])
            boxes.append(np.hstack([cells + offsets[:, :2] - sizes / 2, sizes]) * (stride / shrink))
            scores.append(np.sqrt(squared[kept]))
            if landmarks:
                points.append((outputs[f"kps_{stride}"].reshape(-1, 5, 2)[kept] + cells[:, None]) * (stride / shrink))
        return _suppressed(np.vstack(boxes), np.concatenate(scores), NMS_IOU, np.vstack(points) if landmarks else None)

    return find


def scrfd(weights: Path) -> Find:
    """SCRFD-2.5G (Guo et al. 2021)."""
    forward = on_openvino(weights, "scrfd_2.5g.onnx")

    def find(image: Picture) -> Faces:
        padded = _padded(image, _TEACHER_GRID)
        outputs = forward((np.array([cv2.split(padded)[::-1]], np.float32) - 127.5) / 128)
        boxes, scores = [], []
        for level, stride in enumerate(_STRIDES):
            classes, sides = outputs[f"out{level}"].ravel(), outputs[f"out{level + 3}"][0]
            kept = np.flatnonzero(classes > 0.25)
            cells = np.column_stack(np.divmod(kept // 2, padded.shape[1] // stride)[::-1])  # two anchors a cell
            boxes.append(np.hstack([cells - sides[kept, :2], sides[kept, :2] + sides[kept, 2:]]) * stride)
            scores.append(classes[kept])
        return _suppressed(np.vstack(boxes), np.concatenate(scores), 0.4)

    return find


def centerface(weights: Path) -> Find:
    """The detector in deface, at that tool's threshold."""
    forward = on_openvino(weights, "centerface.onnx")

    def find(image: Picture) -> Faces:
        outputs = forward(np.array([cv2.split(_padded(image, _TEACHER_GRID))[::-1]], np.float32))
        heat, sizes, shifts = (outputs[name][0] for name in ("537", "538", "539"))
        y, x = np.nonzero(heat[0] > 0.2)
        extents, centres = 4 * np.exp(sizes[::-1, y, x].T), 4 * (np.column_stack([x, y]) + shifts[::-1, y, x].T + 0.5)
        return _suppressed(np.hstack([centres - extents / 2, extents]), heat[0, y, x], NMS_IOU)

    return find

"""OpenCV 4's Haar cascade, for `peers.haar`. It needs only `opencv-python-headless<5`."""

import pickle
import sys

import cv2
import numpy as np

cv2.setNumThreads(1)
cascade = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_alt.xml")  # type: ignore[attr-defined]
while sys.stdin.buffer.peek():  # type: ignore[union-attr]
    pixels, shape, min_face = pickle.load(sys.stdin.buffer)
    grey = np.frombuffer(pixels, np.uint8).reshape(shape)
    found = cascade.detectMultiScale2(grey, 1.1, 1, minSize=(min_face, min_face))
    pickle.dump([np.asarray(part).tolist() for part in found], sys.stdout.buffer)
    sys.stdout.buffer.flush()

"""Shows the pictures on its standard input. It runs as a script, and must never import av.

Each picture is a line of JSON, `[title, height, width]`, and then its BGR bytes. Quitting gives exit status 0.
"""

import json
import os
import queue
import sys
import threading

import numpy as np
from numpy.typing import NDArray

NO_OPENCV = 3
_QUIT_KEYS = (ord("q"), ord("Q"), 27)


def _receive(pictures: queue.Queue[tuple[str, NDArray[np.uint8]]]) -> None:
    pipe = sys.stdin.buffer
    for header in pipe:
        title, height, width = json.loads(header)
        image = np.empty((height, width, 3), np.uint8)
        if pipe.readinto(image.data) == image.size:  # type: ignore[union-attr]
            pictures.put((title, image))
    os._exit(0)  # the parent has gone


def main() -> int:
    try:
        import cv2
    except ImportError:
        return NO_OPENCV
    pictures: queue.Queue[tuple[str, NDArray[np.uint8]]] = queue.Queue(maxsize=1)
    threading.Thread(target=_receive, args=(pictures,), daemon=True).start()
    titles: set[str] = set()
    while True:
        try:
            title, image = pictures.get(timeout=0.02)
        except queue.Empty:
            pass
        else:
            if title not in titles:
                titles.add(title)
                cv2.namedWindow(title, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
                cv2.resizeWindow(title, image.shape[1], image.shape[0])
            cv2.imshow(title, image)
        if titles and cv2.waitKey(1) in _QUIT_KEYS:
            return 0
        try:
            if any(cv2.getWindowProperty(title, cv2.WND_PROP_VISIBLE) == 0 for title in titles):
                return 0
        except cv2.error:  # some backends forget a closed window
            return 0


if __name__ == "__main__":
    os._exit(main())  # a normal exit would wait for the lock on the standard input

"""What a Linux video device offers. FFmpeg lists sizes only in its log, and frame rates not at all."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

# Requests and layouts from linux/videodev2.h.
_QUERYCAP, _ENUM_FMT, _ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = 0x80685600, 0xC0405602, 0xC02C564A, 0xC034564B
_DISCRETE = 1
# From a capability to its type of buffer: plain capture, and the multiplanar kind of many Arm boards.
_CAPTURE_TYPES = {0x1: 1, 0x1000: 9}
_FFMPEG_NAMES = {
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"NV12": "nv12",
    b"YU12": "yuv420p",
    b"GREY": "gray",
    b"MJPG": "mjpeg",
    b"JPEG": "mjpeg",
}


class Mode(NamedTuple):
    pixel_format: str
    width: int
    height: int
    fps: float


class Device(NamedTuple):
    description: str
    captures_video: bool
    """False for the metadata node that most webcams have beside their picture's."""
    modes: list[Mode]
    """Empty if the driver does not list them, or takes any size in a range."""


def describe(path: str) -> Device:
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        reply = _ask(descriptor, _QUERYCAP)
        if reply is None:
            return Device("", False, [])
        card, capabilities = struct.unpack_from("16x32s40xI", reply)
        description = card.partition(b"\0")[0].decode(errors="replace")
        kind = next((kind for capability, kind in _CAPTURE_TYPES.items() if capabilities & capability), None)
        return Device(description, kind is not None, list(_modes(descriptor, kind)) if kind else [])
    finally:
        os.close(descriptor)


def _modes(descriptor: int, buffer_type: int) -> Iterator[Mode]:
    for format_reply in _enumerate(descriptor, _ENUM_FMT, buffer_type):
        fourcc, (code,) = format_reply[44:48], struct.unpack_from("44xI", format_reply)
        for size_reply in _enumerate(descriptor, _ENUM_FRAMESIZES, code):
            kind, width, height = struct.unpack_from("8x3I", size_reply)
            if kind != _DISCRETE or fourcc not in _FFMPEG_NAMES:
                break
            for interval_reply in _enumerate(descriptor, _ENUM_FRAMEINTERVALS, code, width, height):
                seconds, frames = struct.unpack_from("20x2I", interval_reply)
                if seconds and frames:
                    yield Mode(_FFMPEG_NAMES[fourcc], width, height, frames / seconds)


def _enumerate(descriptor: int, request: int, *fields: int) -> Iterator[bytes]:
    for index in count():
        reply = _ask(descriptor, request, index, *fields)
        if reply is None:
            return
        yield reply


def _ask(descriptor: int, request: int, *fields: int) -> bytes | None:
    import fcntl  # absent on Windows

    size = request >> 16 & 0x3FFF
    try:
        return fcntl.ioctl(descriptor, request, struct.pack(f"{len(fields)}I", *fields).ljust(size, b"\0"))
    except OSError:
        return None

"""Small pictures and clips of a face, made from the demo clip."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image

from pyfacescan.apps.demo import CLIP

FACE = (82, 58, 148, 138)
"""Roughly where the face is in `portrait()`: left of the middle, so that a mirroring shows."""


@cache
def portrait():
    """320x240, RGB."""
    with av.open(CLIP) as container:
        picture = next(container.decode(video=0)).to_image()
    canvas = Image.new("RGB", (320, 240), "#2b3a4f")
    canvas.paste(picture.crop((55, 100, 285, 330)), (0, 5))
    return canvas


def write_clip(
    path,
    picture=None,
    frames=10,
    fps=10,
    codec="libx264",
    pixel_format="yuv420p",
    gop=10,
    sound=None,
    sound_seconds=None,
    times=None,
    prepare=None,
    options=None,
    muxer_options=None,
):
    """A still picture as a clip. `sound` is an audio codec; `prepare` may change the container and the video stream."""
    picture = portrait() if picture is None else picture
    times = times or [number / fps for number in range(frames)]
    defaults = {
        "libx264": {"preset": "ultrafast", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0:open-gop=0:repeat-headers=1"},
        "mjpeg": {"huffman": "default", "qmax": "3", "force_duplicated_matrix": "1"},
    }
    with av.open(f"file:{path}", "w", container_options=muxer_options or {}) as output:
        video = output.add_stream(codec, fps, defaults.get(codec, {}) | (options or {}))
        encoder = video.codec_context
        encoder.width, encoder.height = picture.size
        encoder.pix_fmt, encoder.gop_size = pixel_format, gop
        encoder.thread_count = 1  # threads would cut a JPEG into slices, which FFmpeg cannot send over RTP
        tick = encoder.time_base = Fraction(1, fps)
        audio = sound and output.add_stream(sound, 8000 if sound == "pcm_mulaw" else 48_000, layout="mono")
        if prepare:
            prepare(output, video)
        still = av.VideoFrame.from_image(picture).reformat(format=pixel_format, dst_colorspace="ITU601")
        for time in times:
            still.pts, still.time_base, still.duration = round(time * fps), tick, 1
            output.mux(video.encode(still))
        output.mux(video.encode(None))
        if audio:
            rate = audio.codec_context.sample_rate
            wave = np.sin(np.arange(round(rate * (sound_seconds or times[-1] + 1 / fps))) * 440 * 2 * np.pi / rate) / 2
            tone = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
            tone.sample_rate, tone.pts = rate, 0
            output.mux(audio.encode(tone))
            output.mux(audio.encode(None))
    return path


def loop(clip, target, frames):
    """Copy the clip's packets over and over, until there are at least `frames`."""
    with av.open(clip) as source, av.open(target, "w") as output:
        video = source.streams.video[0]
        stream, written, offset = output.add_stream_from_template(video), 0, 0
        while written < frames:
            source.seek(0)
            packets = [packet for packet in source.demux(video) if packet.size]
            length = sum(packet.duration for packet in packets)
            for packet in packets:
                packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                output.mux(packet)
            written, offset = written + len(packets), offset + length
    return target


def frames_of(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def iou(a, b):
    width, height = (max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return width * height / (areas - width * height)


def shows_the_face(record, scale=(1, 1)):
    """Whether a JSON record has the size of `portrait()`, and a box on its face."""
    expected = np.multiply(FACE, scale * 2)
    size_is_right = (record["width"], record["height"]) == (320 * scale[0], 240 * scale[1])
    return size_is_right and any(iou(face["box"], expected) > 0.5 for face in record["faces"])

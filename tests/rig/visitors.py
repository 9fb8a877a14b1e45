"""An empty scene with sensor noise, which people walk into now and then, encoded as a camera would."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

from .media import portrait


def write_scene(path, seconds, visits=(), background=None, fps=10, gop=20, bit_rate=None, noise=2.0, **encoder):
    """Each of `visits` is a start, an end and a scale. With `bit_rate` the rate is constant."""
    background = background or Image.linear_gradient("L").resize((640, 360)).point(lambda level: 60 + level // 3)
    width, height = background.size
    empty = av.VideoFrame.from_image(background.convert("RGB")).to_ndarray(format="yuv420p")
    chance = np.random.default_rng(0)
    grain = (chance.standard_normal((height + 64, width), np.float32) * noise).round().astype(np.int16)
    options = {"preset": "ultrafast", "sc_threshold": "0", "bf": "0", "crf": "26"} | encoder
    if bit_rate:
        del options["crf"]
        options |= dict.fromkeys(("b", "maxrate", "minrate", "bufsize"), str(bit_rate)) | {"nal-hrd": "cbr"}
    with av.open(f"file:{path}", "w") as output:
        video = output.add_stream("libx264", fps, options)
        video.codec_context.width, video.codec_context.height, video.codec_context.gop_size = width, height, gop
        for number in range(round(seconds * fps)):
            planes = empty.copy()
            for start, end, scale in visits:
                if start <= number / fps < end:
                    person = portrait().crop((50, 20, 180, 200)).resize((round(130 * scale), round(180 * scale)))
                    picture = background.convert("RGB")
                    picture.paste(person, (round(width * (0.2 + 0.04 * (number / fps - start))), height // 4))
                    planes = av.VideoFrame.from_image(picture).to_ndarray(format="yuv420p").copy()
            top, shift = chance.integers(64), chance.integers(width)
            planes[:height] = (planes[:height] + np.roll(grain[top : top + height], shift, 1)).clip(0, 255)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, fps)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return path

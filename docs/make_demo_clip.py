"""Make apps/data/demo.mp4: two public-domain portraits that drift, turn and change size.

Needs scikit-image and matplotlib, which carry the portraits. See apps/data/CREDITS.md.
"""

import math
from pathlib import Path

import av
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageOps
from skimage.data import astronaut

SIZE, FPS, SECONDS = (640, 360), 30, 12


def place(canvas: Image.Image, portrait: Image.Image, centre_x: float, phase: float) -> None:
    scale = (230 + 55 * math.sin(phase)) / portrait.width
    roll = math.radians(9 * math.sin(2 * phase))
    x, y = centre_x + 30 * math.sin(3 * phase), SIZE[1] / 2 + 35 * math.cos(2 * phase)
    cos, sin, middle = math.cos(roll) / scale, math.sin(roll) / scale, portrait.width / 2
    inverse = (cos, sin, middle - cos * x - sin * y, -sin, cos, middle + sin * x - cos * y)
    canvas.alpha_composite(portrait.transform(SIZE, Image.Transform.AFFINE, inverse, Image.Resampling.BICUBIC))


def main() -> None:
    collins = Image.fromarray(astronaut()).crop((75, 0, 375, 300))
    hopper = Image.open(get_sample_data("grace_hopper.jpg")).crop((0, 0, 512, 512))
    portraits = [ImageOps.expand(p.resize((280, 280)), 5, "white").convert("RGBA") for p in (collins, hopper)]
    background = ImageOps.colorize(Image.linear_gradient("L").resize(SIZE), "#2b3a4f", "#141b26").convert("RGBA")
    with av.open(Path(__file__).parents[1] / "apps/data/demo.mp4", "w", options={"movflags": "faststart"}) as output:
        stream = output.add_stream("libx264", FPS, {"crf": "30", "preset": "slow"}, width=SIZE[0], height=SIZE[1])
        for number in range(FPS * SECONDS):
            canvas, phase = background.copy(), math.tau * number / (FPS * SECONDS)
            place(canvas, portraits[0], 170, phase)
            place(canvas, portraits[1], 470, phase + math.pi)
            output.mux(stream.encode(av.VideoFrame.from_image(canvas.convert("RGB"))))
        output.mux(stream.encode())


if __name__ == "__main__":
    main()

"""A corpus of drawn faces, small enough to train on in seconds."""

import json

import numpy as np
from PIL import Image, ImageDraw

LANDMARKS = np.array([[-0.2, -0.135], [0.2, -0.135], [0, 0.1], [-0.15, 0.285], [0.15, 0.285]])


def draw_corpus(folder):
    rng, lines = np.random.default_rng(0), []
    for number in range(120):
        scene = Image.fromarray(rng.integers(0, 256, (9, 12), np.uint8)).resize((120, 90))
        size, centre = rng.uniform(26, 56), rng.uniform([35, 35], [85, 55])
        box, points = np.concatenate([centre - size / 2, centre + size / 2]), centre + size * LANDMARKS
        draw = ImageDraw.Draw(scene)
        draw.ellipse(box.tolist(), fill=int(rng.integers(150, 220)))
        for point in points:
            draw.circle(point.tolist(), size / 14, fill=40)
        scene.save(folder / f"{number}.png")
        lines.append({"image": f"{number}.png", "faces": [box.tolist()], "landmarks": [points.ravel().tolist()]})
    (folder / "drawn.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return folder

"""Pictures of foliage, which no set labels as such."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from pyfacescan.evaluation.labels import Label

LEAST_GREEN = 0.3


def leafy(labels: Iterable[Label]) -> Iterator[Label]:
    """The images that are largely green: leaves and grass, often with an animal or a building."""
    for label in labels:
        with Image.open(label.image) as image:
            image.thumbnail((48, 48))
            red, green, blue = np.asarray(image.convert("RGB"), np.float32).T
        if np.mean((green > 1.05 * red) & (green > 1.15 * blue)) >= LEAST_GREEN:
            yield label

"""What the benchmarks of accuracy share. They time nothing, so a busy machine does not matter to them."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import peers
from pyfacescan import Detector
from pyfacescan.evaluation import Evaluation
from pyfacescan.evaluation.labels import Label
from pyfacescan.training.data.corpus import read_colour

Sample = tuple[Label, peers.Picture]


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path, help="the folder with YuNet's weights")
    parser.add_argument("labels", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    return parser


def finders_with(weights: Path) -> dict[str, peers.Find]:
    """Each at its default threshold."""
    network = peers.on_onnx_runtime(weights)
    yunets = {f"YuNet at {shrink:g}": peers.yunet(network, shrink, landmarks=True) for shrink in (0.5, 1)}
    return {"pyfacescan": Detector(threads=1).detect, **yunets}


def samples_of(labels: Iterable[Label]) -> Iterator[Sample]:
    return ((label, read_colour(label)) for label in labels)


def evaluations_of(finders: dict[str, peers.Find], samples: Iterable[Sample]) -> list[Evaluation]:
    evaluations = [Evaluation() for _ in finders]
    for label, picture in samples:
        for find, evaluation in zip(finders.values(), evaluations, strict=True):
            faces = find(picture)
            evaluation.add(label, faces.xyxy, faces.scores)
    return evaluations

"""What each stage and each plane of the default model buys in recall and costs in time, on held-out images.

    python -m benchmarks.accuracy.stages CORPUS SET

A stage is left out together with its merge, and nothing is retrained or retuned. For the planes, trees are trained
afresh on a fifth of the usual samples, with all four and with fewer. It needs the `train` extra.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.tables import print_table
from pyfacescan import Detector, Profile
from pyfacescan.evaluation import Evaluation
from pyfacescan.evaluation.labels import Label
from pyfacescan.model import Model, Stage
from pyfacescan.training.corpus import Corpus, read_grey
from pyfacescan.training.crops import Crops, cut_faces, write_crops
from pyfacescan.training.recipe import DEFAULT
from pyfacescan.training.trees import PLANES, train_trees

Scenes = Sequence[tuple[Label, NDArray[np.uint8]]]
PLANE_CHOICES = (PLANES, ("mean", "census"), ("mean", "gradient x", "gradient y"), ("mean",))


def measure(stages: Sequence[Stage], scenes: Scenes) -> tuple[float, dict[str, float], dict[str, float]]:
    """Recall at 0.1 false alarms an image, and each stage's mean milliseconds and survivors."""
    detector = Detector(Model(tuple(stages)), threshold=0.0, threads=1)
    evaluation, profile, profiles = Evaluation(), Profile(), []
    for label, image in scenes:
        faces = detector.detect(image, profile=profile)
        evaluation.add(label, faces.xyxy, faces.scores)
        profiles.append(profile.stages)
    times = {name: 1e3 * fmean(each[name][0] for each in profiles) for name in profiles[0]}
    counts = {name: fmean(each[name][1] or 0 for each in profiles) for name in profiles[0]}
    return evaluation.recall_at(0.1), times, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("set", help="the set whose held-out images are scored")
    args = parser.parse_args()
    torch.set_num_threads(1)
    corpus, stages = Corpus.read(args.corpus), Model.load("default").stages
    scenes = [(label, read_grey(label)) for label in corpus.validation[args.set]]

    recall, times, counts = measure(stages, scenes)
    rows = [["Whole model", f"{sum(times.values()):.2f}", "", f"{recall:.3f}", ""]]
    rows += [[name, f"{times[name]:.2f}", "", "", ""] for name in ("integrals", "cell planes")]
    rows.append(["trees", f"{times['trees']:.2f}", f"{counts['trees']:.0f}", "", ""])
    for network, merge in zip(stages[1::2], stages[2::2], strict=True):
        without, others, _ = measure([stage for stage in stages if stage not in (network, merge)], scenes)
        own = [f"{times[network.name] + times[merge.name]:.2f}", f"{counts[merge.name]:.0f}"]
        rows.append([f"{network.name}, merged", *own, f"{without:.3f}", f"{sum(others.values()):.2f}"])
    without, others, _ = measure(Model(stages).with_settings(doubt_low=0, doubt_high=0).stages, scenes)
    rows.append(["the second look", "", "", f"{without:.3f}", f"{sum(others.values()):.2f}"])

    training = corpus.training[args.set]
    with TemporaryDirectory() as scratch:
        write_crops(faces := Path(scratch, "faces.npy"), (crop for label in training for crop in cut_faces(label, 1)))
        crops = Crops([faces])
    for planes in PLANE_CHOICES:
        plan = replace(DEFAULT.shortened(0.2).trees, planes=planes, scenes=400)
        trees = train_trees(crops, training, plan, np.random.default_rng(0), lambda share: None)
        recall, times, counts = measure([trees, *stages[1:]], scenes)
        own = [f"{times['cell planes']:.2f}", f"{counts['trees']:.0f}"]
        rows.append([f"Planes: {', '.join(planes)}", *own, f"{recall:.3f}", f"{sum(times.values()):.2f}"])
    print_table("Part | Its ms | Candidates left | Recall without it, or with these planes | Total ms then", rows)


if __name__ == "__main__":
    main()

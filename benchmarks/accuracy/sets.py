"""A model's recall on the test sets, as they are and in other colours, light and orientations.

    python -m benchmarks.accuracy.sets FOLDER [--model NAME] [--every N]

FOLDER holds wider.jsonl, fddb.jsonl, cmu-mit.jsonl and fairface.jsonl.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.accuracy.degradations import COLOURS, Degrade, any_roll, fog, low_light
from benchmarks.accuracy.scoring import evaluations_of, samples_of
from benchmarks.tables import print_table
from pyfacescan import Detector
from pyfacescan.evaluation import Evaluation
from pyfacescan.evaluation.labels import Label, read_labels

RATES = (1, 0.1, 0.02)


def scored(detector: Detector, labels: Sequence[Label], degrade: Degrade = COLOURS["In colour"]) -> Evaluation:
    rng = np.random.default_rng(0)
    samples = (degrade(label, picture, rng) for label, picture in samples_of(labels))
    return evaluations_of({"": detector.detect}, samples)[0]


def worst_group(labels: Sequence[Label], evaluation: Evaluation) -> float:
    groups: dict[str, Evaluation] = {}
    for label, image in zip(labels, evaluation.images, strict=True):
        groups.setdefault(label.fields["group"], Evaluation()).images.append(image)
    return min(group.recall for group in groups.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    args = parser.parse_args()
    wider, fddb, cmu, fairface = (
        read_labels(args.folder / f"{name}.jsonl")[:: args.every] for name in ("wider", "fddb", "cmu-mit", "fairface")
    )
    usual = Detector(args.model, threads=1)
    ranking = usual.replace(threshold=0.0)

    results = {f"WIDER FACE, {name.lower()}": scored(ranking, wider, colour) for name, colour in COLOURS.items()}
    results |= {"FDDB": scored(ranking, fddb), "CMU+MIT": scored(ranking, cmu)}
    rows = [[name, *(f"{found.recall_at(rate):.3f}" for rate in RATES)] for name, found in results.items()]
    print_table("Test set | Recall at 1 false alarm an image | At 0.1 | At 0.02", rows)

    single, turning = [label for label in fddb if len(label.faces) == 1], usual.replace(any_orientation=True)
    shares = {
        "FairFace, the worst group": worst_group(fairface, scored(usual, fairface)),
        "The same at a quarter of the light, with noise": worst_group(fairface, scored(usual, fairface, low_light)),
        "FDDB's single faces at an eighth of the contrast": scored(usual, single, fog).recall,
        "FDDB's single faces at any roll, with `any_orientation`": scored(turning, single, any_roll).recall,
    }
    print_table("At the default threshold | Recall", ([name, f"{share:.3f}"] for name, share in shares.items()))


if __name__ == "__main__":
    main()

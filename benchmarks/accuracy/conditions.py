"""Recall under camera conditions, and false alarms on what is no face, beside YuNet, at the default thresholds.

    python -m benchmarks.accuracy.conditions WEIGHTS SET.jsonl CORPUS [--every N]

Every third image of SET is degraded. The other rows are the validation split of the training corpus: pyfacescan was not
trained on those images, but was on others from the same sets. Boxes in the profiles and ignored regions in the
backgrounds are model-labelled, by YuNet, which favours it.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.degradations import DEGRADATIONS
from benchmarks.accuracy.scoring import Sample, evaluations_of, finders_with, parser_for, samples_of
from benchmarks.foliage import leafy
from benchmarks.tables import print_table
from pyfacescan.assessment.survey import read_set
from pyfacescan.training.data.corpus import Corpus


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    finders = finders_with(args.weights)
    plain = list(samples_of(label for label in read_set(args.labels)[:: 3 * args.every] if len(label.faces)))
    held_out = {name: labels[:: args.every] for name, labels in Corpus.read(args.corpus).validation.items()}

    def with_faces() -> Iterator[tuple[str, Iterable[Sample]]]:
        for name, degrade in DEGRADATIONS.items():
            rng = np.random.default_rng(0)
            yield name, (degrade(label, picture, rng) for label, picture in plain)
        yield "Profiles", samples_of(held_out["cfp"])
        yield "Masks", samples_of(held_out["mafa"])

    def recall_row(name: str, samples: Iterable[Sample]) -> list[object]:
        results = evaluations_of(finders, samples)
        return [name, results[0].face_count, *(f"{each.recall:.3f} ({each.alarms_above():.2f})" for each in results)]

    def alarm_row(name: str, samples: Iterable[Sample]) -> list[object]:
        results = evaluations_of(finders, samples)
        return [name, len(results[0].images), *(f"{each.alarms_above():.3f}" for each in results)]

    print("Recall (false alarms per image)\n")
    print_table(" | ".join(["Condition", "Faces", *finders]), (recall_row(*each) for each in with_faces()))
    print("False alarms per image\n")
    faceless = {
        "Dogs and cats": held_out["pets"],
        "Clothes": held_out["clothes"],
        "Objects and drawings": held_out["objects"],
    }
    rows = (*faceless.items(), ("Foliage", leafy(held_out["backgrounds"])))
    print_table(" | ".join(["Subject", "Images", *finders]), (alarm_row(name, samples_of(each)) for name, each in rows))


if __name__ == "__main__":
    main()

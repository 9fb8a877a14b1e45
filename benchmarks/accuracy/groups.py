"""Recall for each group of people, beside YuNet, at the default thresholds.

    python -m benchmarks.accuracy.groups WEIGHTS SET.jsonl [--every N]

The labels have a "group" and a "gender", as FairFace's do.
"""

from benchmarks.accuracy.scoring import evaluations_of, finders_with, parser_for, samples_of
from benchmarks.tables import print_table
from pyfacescan.assessment.survey import read_set
from pyfacescan.evaluation import Evaluation


def main() -> None:
    args = parser_for(__doc__).parse_args()
    finders, labels = finders_with(args.weights), read_set(args.labels)[:: args.every]
    evaluations = evaluations_of(finders, samples_of(labels))

    def row(key: str, value: str) -> list[object]:
        parts = [
            Evaluation(images=[image for image in evaluation.images if image.label.fields[key] == value])
            for evaluation in evaluations
        ]
        return [value.replace("_", " "), parts[0].face_count, *(f"{part.recall:.3f}" for part in parts)]

    for key in ("group", "gender"):
        values = sorted({label.fields[key] for label in labels})
        print_table(" | ".join([key.title(), "Faces", *finders]), (row(key, value) for value in values))


if __name__ == "__main__":
    main()

"""Eye error beside YuNet: the mean over both eyes, as a share of the distance between them, on the faces found.

    python -m benchmarks.accuracy.eyes WEIGHTS SET.jsonl [--every N]

The labels have "eyes", four numbers for each face, as CMU+MIT's do.
"""

import numpy as np

from benchmarks.accuracy.scoring import finders_with, parser_for, samples_of
from benchmarks.tables import print_table
from pyfacescan.assessment.survey import read_set
from pyfacescan.evaluation import match


def main() -> None:
    args = parser_for(__doc__).parse_args()
    finders = finders_with(args.weights)
    errors: dict[str, list[float]] = {name: [] for name in finders}
    for label, picture in samples_of(read_set(args.labels)[:: args.every]):
        for name, find in finders.items():
            faces = find(picture)
            for face, owner in zip(faces, match(label, faces.xyxy, faces.scores, 24).faces, strict=True):
                if owner >= 0 and face.landmarks is not None:
                    eyes = np.reshape(label.fields["eyes"][owner], (2, 2))
                    misses = np.linalg.norm(face.landmarks[:2] - eyes, axis=1)
                    errors[name].append(misses.mean() / np.linalg.norm(eyes[0] - eyes[1]))
    print_table(
        "Detector | Faces found | Median eye error | 90th percentile",
        ([name, len(each), *(f"{x:.3f}" for x in np.percentile(each, [50, 90]))] for name, each in errors.items()),
    )


if __name__ == "__main__":
    main()

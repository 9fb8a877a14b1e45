"""Rewrites label files for training, after asking two larger detectors about each image.

    python -m benchmarks.accuracy.teach WEIGHTS CORPUS/wider.jsonl --teachers scrfd centerface

Each file is replaced, and kept as NAME.jsonl.untaught. docs/training.md says what changes.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np

from benchmarks import peers
from pyfacescan.evaluation.labels import read_labels
from pyfacescan.storage.atomic import write_whole
from pyfacescan.training.data.corpus import read_colour
from pyfacescan.training.data.teachers import taught

TEACHERS = {"scrfd": peers.scrfd, "centerface": peers.centerface}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights", type=Path, help="the folder with scrfd_2.5g.onnx and centerface.onnx")
    parser.add_argument("labels", type=Path, nargs="+")
    parser.add_argument("--teachers", choices=TEACHERS, nargs="+", default=["scrfd"])
    args = parser.parse_args()
    teachers = [TEACHERS[name](args.weights) for name in args.teachers]
    for path in args.labels:
        if not (original := path.with_name(f"{path.name}.untaught")).exists():
            shutil.copy(path, original)
        lines = []
        for label in read_labels(original):
            scene = read_colour(label)
            opinions = [np.column_stack([faces.xyxy, faces.scores]) for faces in (find(scene) for find in teachers)]
            lines.append(json.dumps(taught(label, [rows.astype(np.float64) for rows in opinions])) + "\n")
        write_whole(path, "".join(lines).encode())


if __name__ == "__main__":
    main()

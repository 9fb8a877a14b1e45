"""What each stage of a model costs in time and loses in faces, on held-out images.

    python -m benchmarks.accuracy.stages CORPUS SET

Nothing is retrained or retuned when a part is left out.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.tables import print_table
from pyfacescan import Detector, Profile
from pyfacescan.evaluation import Evaluation
from pyfacescan.evaluation.labels import Label
from pyfacescan.model import Model, Stage
from pyfacescan.training.data.corpus import Corpus, Scene, greyed, read_colour

Scenes = Sequence[tuple[Label, Scene]]


def measure(stages: Sequence[Stage], scenes: Scenes) -> tuple[Evaluation, dict[str, float], dict[str, float]]:
    """The matches, and each stage's mean milliseconds and survivors."""
    detector = Detector(Model(tuple(stages)), threshold=0.0, threads=1)
    evaluation, profile, profiles = Evaluation(), Profile(), []
    for label, image in scenes:
        faces = detector.detect(image, profile=profile)
        evaluation.add(label, faces.xyxy, faces.scores)
        profiles.append(profile.stages)
    times = {name: 1e3 * fmean(each[name][0] for each in profiles) for name in profiles[0]}
    counts = {name: fmean(each[name][1] or 0 for each in profiles) for name in profiles[0]}
    return evaluation, times, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("set", help="the set whose held-out images are scored")
    parser.add_argument("--model", default="default")
    args = parser.parse_args()
    model = Model.load(args.model)
    stages, scenes = (
        model.stages,
        [(label, read_colour(label)) for label in Corpus.read(args.corpus).validation[args.set]],
    )

    _, times, counts = measure(stages, scenes)
    rows = [[name, f"{times[name]:.2f}", "", ""] for name in ("luma", "integrals", "cell planes")]
    for end in range(2, len(stages) + 1, 2):
        network, merge = (stage.name for stage in stages[end - 2 : end])
        in_play = measure(stages[:end], scenes)[0].recall
        rows.append(
            [f"{network}, merged", f"{times[network] + times[merge]:.2f}", f"{counts[merge]:.0f}", f"{in_play:.3f}"]
        )
    print_table("Stage | ms | Candidates left | Faces still in play", rows)

    variants = {
        "Whole model": (stages, scenes),
        "In grey": (stages, [(label, greyed(scene)) for label, scene in scenes]),
        "Red and blue swapped": (stages, [(label, scene[..., ::-1]) for label, scene in scenes]),
        "Without the second look": (model.with_settings(doubt_low=0, doubt_high=0).stages, scenes),
        "Without carried scores": (model.with_settings(stages[-2].name, carry=0).stages, scenes),
    }
    results = {name: measure(*variant)[0] for name, variant in variants.items()}
    rows = [[name, *(f"{found.recall_at(rate):.3f}" for rate in (0.1, 1))] for name, found in results.items()]
    print_table("Variant | Recall at 0.1 false alarms an image | At 1", rows)


if __name__ == "__main__":
    main()

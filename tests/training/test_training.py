import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rig.drawn import draw_corpus

pytest.importorskip("torch", reason="training needs the `train` extra")

import torch

import pyfacescan
from pyfacescan import _core
from pyfacescan.evaluation.labels import Label
from pyfacescan.model import Model
from pyfacescan.training.data.corpus import Corpus
from pyfacescan.training.data.crops import Crops
from pyfacescan.training.data.teachers import taught
from pyfacescan.training.funnel import fitting
from pyfacescan.training.funnel.lessons import Round
from pyfacescan.training.funnel.network import Network
from pyfacescan.training.funnel.patch_lessons import PatchLessons
from pyfacescan.training.funnel.recipe import DEFAULT, MEDIUM, RECIPES
from pyfacescan.training.job import Job
from pyfacescan.training.scoring import evaluate

WEIGHTS = Path(pyfacescan.__file__).parent / "training" / "weights"


def train(folder, *options):
    command = [Path(sys.executable).with_name("pyfacescan"), "train", folder, "--output", folder / "model.npz"]
    return subprocess.run([*command, "--effort", "0.003", *options], capture_output=True, text=True, timeout=900)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = draw_corpus(tmp_path_factory.mktemp("corpus"))
    finished = train(folder)
    assert finished.returncode == 0, finished.stderr
    return folder


@pytest.fixture(scope="module")
def crops(trained):
    return Crops(sorted((trained / "model.work").glob("*/close.npy")))


def test_a_tiny_run_learns_the_faces(trained):
    held_out = Corpus.read(trained).validation["drawn"]
    assert evaluate(Model.load(trained / "model.npz"), held_out).recall_at(1) > 0.8


def test_a_rerun_makes_only_what_is_missing_and_ends_the_same(trained):
    before = (trained / "model.npz").read_bytes()
    (trained / "model.work" / "medium-1" / "done").unlink()
    steps = [line for line in train(trained, "--overwrite").stderr.splitlines() if "training:" in line]
    assert steps == ["pyfacescan: training: medium 1", "pyfacescan: training: cutoffs"]
    assert (trained / "model.npz").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "add --overwrite"),
        (["--overwrite", "--seed", "1"], "other labels or options"),
        (["--overwrite", "--weight", "wider=4"], "there is no set 'wider'"),
    ],
)
def test_a_mistake_is_one_line(trained, options, complaint):
    finished = train(trained, *options)
    assert finished.returncode == 1
    assert complaint in finished.stderr and finished.stderr.count("\n") == 1


def test_a_round_that_is_interrupted_ends_with_the_same_weights(crops, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "STEPS_PER_CHECKPOINT", 4)

    def fit(checkpoint, steps_allowed):
        network, allowed = Network(MEDIUM, 0), iter(range(steps_allowed))
        fitting.fit(
            network,
            PatchLessons(crops, MEDIUM, 0, Round(10, 3e-3, 32, 2)),
            tmp_path / checkpoint,
            lambda share: next(allowed),
        )
        return network.state_dict()

    with pytest.raises(StopIteration):
        fit("pieces", 6)
    torch.testing.assert_close(fit("pieces", 7), fit("whole", 10), rtol=0, atol=0)


@pytest.fixture
def resume(trained, tmp_path):
    """Takes steps in a copy of the finished run."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    job = Job(tmp_path, effort=0.003)
    return lambda steps: job.start(tmp_path / "model.work", lambda name: lambda share: None).take_steps(steps)


def test_the_work_of_another_recipe_is_refused(resume):
    resume(DEFAULT.steps)
    first = DEFAULT.steps[0]
    with pytest.raises(ValueError, match="other labels or options"):
        resume([replace(first, round=replace(first.round, learning_rate=1))])


def test_the_work_of_other_validation_labels_is_refused(resume, tmp_path):
    sets = Corpus.read(tmp_path)
    sets.validation["drawn"][0].fields["faces"][0][0] += 1
    labels = sorted(sets.training["drawn"] + sets.validation["drawn"], key=lambda label: label.line)
    (tmp_path / "drawn.jsonl").write_text("\n".join(json.dumps(label.fields) for label in labels))
    with pytest.raises(ValueError, match="other labels or options"):
        resume([])


def test_half_written_crops_are_cut_again_or_refused(resume, tmp_path):
    pixels = tmp_path / "model.work" / "faces" / "close.pixels"
    whole = pixels.read_bytes()
    pixels.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="are not whole"):
        Crops([pixels.with_suffix(".npy")])
    pixels.with_name("done").unlink()
    resume([])
    assert pixels.read_bytes() == whole


def test_a_wider_network_starts_out_the_same(crops, trained):
    narrow, weights = Network(MEDIUM, 0), trained / "model.work" / "weights" / "medium.npz"
    wide = Network(replace(MEDIUM, layers=tuple((*layer[:2], layer[2] + 16) for layer in MEDIUM.layers)), 1)
    patches = PatchLessons(crops, MEDIUM, 0, Round(1)).draw().inputs
    for network in (narrow, wide):
        network.start_from(weights)
    assert narrow.eval()(patches)[:, 0].std() > 0.1
    torch.testing.assert_close(wide.eval()(patches), narrow(patches), rtol=0, atol=1e-3)


def test_teachers_mark_unlabelled_faces_and_free_backgrounds():
    def line(faces, ignore, *opinions):
        label = replace(Label.of_boxes(faces, ignore), image=Path("trained-on.jpg"))
        return taught(label, [np.array(rows, float).reshape(-1, 5) for rows in opinions])

    known, unseen, clear, agreed, faint = ([x, 0, x + 30, 30] for x in range(0, 500, 100))
    first, second = [[*known, 0.8], [*clear, 0.6], [*agreed, 0.3], [*faint, 0.3]], [[*agreed, 0.25]]
    assert line([known, unseen], [], first, second) == {"scores": [0.8, 0], "ignore": [clear, agreed, agreed]}
    assert line([], [unseen, faint], [[*faint, 0.3]])["ignore"] == [faint]


@pytest.mark.skipif(not WEIGHTS.exists(), reason="the float weights are in the repository, not in the wheel")
@pytest.mark.parametrize("name", RECIPES)
def test_the_kept_float_weights_are_those_of_the_bundled_models(name):
    for design, stage in zip(RECIPES[name].networks, Model.load(name).stages[::2], strict=True):
        network = Network(design, 0)
        network.load(WEIGHTS / f"{design.name}.npz")
        for key, array in network.stage().arrays.items():
            assert key.startswith("biases") or np.allclose(array, stage.arrays[key], rtol=1e-4, atol=0.5)


def test_the_engine_computes_what_training_does(crops, trained):
    network = Network(MEDIUM, 0).eval()
    network.load(trained / "model.work" / "weights" / "medium.npz")
    patches = PatchLessons(crops, MEDIUM, 0, Round(1)).draw().inputs
    trained_on, rounded = network(patches).detach().numpy(), _core.network_outputs(network.stage(), patches)
    assert np.abs(trained_on - rounded).mean() < 0.02 * trained_on[:, 0].std()

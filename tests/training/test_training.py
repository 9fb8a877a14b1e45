import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rig.drawn import draw_corpus

pytest.importorskip("torch", reason="training needs the `train` extra")

import torch

import pyfacescan
from pyfacescan import _core
from pyfacescan.model import Model
from pyfacescan.training import fitting
from pyfacescan.training.assembly import evaluate
from pyfacescan.training.batches import Batches
from pyfacescan.training.corpus import Corpus
from pyfacescan.training.crops import Crops
from pyfacescan.training.network import Network
from pyfacescan.training.recipe import DEFAULT, SMALL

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
    return Crops(sorted((trained / "model.work").glob("*.npy")))


def test_a_tiny_run_learns_the_faces(trained):
    held_out = Corpus.read(trained).validation["drawn"]
    assert evaluate(Model.load(trained / "model.npz"), held_out).recall_at(1) > 0.8


def test_a_rerun_makes_only_what_is_missing_and_ends_the_same(trained):
    before = (trained / "model.npz").read_bytes()
    (trained / "model.work" / "2-sift.npz").unlink()
    steps = [line for line in train(trained, "--overwrite").stderr.splitlines() if "training:" in line]
    assert steps == ["pyfacescan: training: 2-sift", "pyfacescan: training: cutoffs"]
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
        network, allowed = Network(SMALL, 0), iter(range(steps_allowed))
        plan = fitting.Round(10, crops_per_step=32)
        fitting.fit(network, Batches(crops, SMALL, 0), plan, tmp_path / checkpoint, lambda share: next(allowed))
        return network.state_dict()

    with pytest.raises(StopIteration):
        fit("pieces", 6)
    torch.testing.assert_close(fit("pieces", 7), fit("whole", 10), rtol=0, atol=0)


@pytest.mark.skipif(not WEIGHTS.exists(), reason="the float weights are in the repository, not in the wheel")
@pytest.mark.parametrize("design", DEFAULT.networks, ids=lambda design: design.name)
def test_the_kept_float_weights_are_those_of_the_default_model(design, crops):
    network = Network(design, 0).eval()
    network.load(WEIGHTS / f"{design.name}.npz")
    patches = Batches(crops, design, 0).draw(200).patches
    (stage,) = (stage for stage in Model.load("default").stages if stage.name == design.name)
    exact, rounded = network(patches).detach().numpy(), _core.network_outputs(stage, patches)
    assert (exact - rounded)[:, 0].std() < 0.6  # rounding leaves about 0.3, and another round of training over 0.9
    assert np.abs(exact - rounded)[:, 1:5].mean() < 0.01

import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rig.scenes import FACE, best_ious, portrait

import pyfacescan
from pyfacescan import Detector, Tracker
from pyfacescan.model import Model, bundled_models

BUNDLED = Path(pyfacescan.model.__file__).parent / "models"
FIRST_ARRAY = f"0/{min(Model.load('default').stages[0].arrays)}.npy"
TREES = Path(__file__).with_name("format_1") / "trees-and-networks.npz"


def rewritten(path, changes):
    with zipfile.ZipFile(BUNDLED / "default.npz") as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, changes.get(name, lambda data: data)(source.read(name)))
    return path


@pytest.mark.parametrize("name", bundled_models())
def test_a_bundled_model_is_small_and_saves_to_the_same_faces(name, tmp_path):
    assert (BUNDLED / f"{name}.npz").stat().st_size < 2_000_000
    Model.load(name).save(tmp_path / "copy")
    assert Detector(tmp_path / "copy").detect(portrait()) == Detector(name).detect(portrait())


@pytest.mark.parametrize("name", ["trees-and-networks", "sgi-svm", "mct-bbx"])
def test_a_stored_file_of_format_1_still_finds_its_face(name):
    faces = Detector(Path(__file__).with_name("format_1") / f"{name}.npz").detect(portrait())
    assert best_ious(FACE, faces.xyxy[:1]) > 0.7


def test_a_stored_file_of_format_2_still_finds_the_same_face():
    faces = Detector(Path(__file__).with_name("format_2") / "dense-and-colour.npz").detect(portrait())
    assert np.allclose(faces.xyxy, [[80.8, 48.1, 148.2, 132.2]], atol=0.1) and faces.scores[0] > 0.999


def test_a_setting_with_two_units_needs_its_stage_named():
    model = Model.load(TREES)
    with pytest.raises(ValueError, match=r"'leniency' is in votes in 'trees', log-odds in .*stage="):
        model.with_settings(leniency=2)
    changed = model.with_settings("trees", leniency=2)
    assert changed.stages[0].settings["leniency"] == 2 and changed.stages[1:] == model.stages[1:]
    assert {stage.settings.get("cutoff", -9) for stage in model.with_settings(cutoff=-9).stages} == {-9}
    with pytest.raises(ValueError, match="no stage 'tree'; it has trees"):
        model.with_settings(stage="tree", leniency=2)
    with pytest.raises(ValueError, match="stage 'trees' has no setting 'cutoff'"):
        model.with_settings(stage="trees", cutoff=2)


def test_a_missing_file_lists_the_bundled_models():
    with pytest.raises(FileNotFoundError, match=r"defualt.*bundled models are default"):
        Detector("defualt")


def test_a_later_format_is_named(tmp_path):
    path = rewritten(tmp_path / "m", {"model.json": lambda data: json.dumps(json.loads(data) | {"format": 3})})
    with pytest.raises(ValueError, match="its format is 3"):
        Model.load(path)


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(in_array := io.BytesIO(), np.array([Trap()]), allow_pickle=True)
    for content in (pickle.dumps(Trap()), in_array.getvalue()):
        with pytest.raises(ValueError, match="not a usable model file"):
            Model.load(rewritten(tmp_path / "m", {FIRST_ARRAY: lambda _, content=content: content}))
    assert not (tmp_path / "ran").exists()


def test_a_file_that_unpacks_to_too_much_is_refused(tmp_path):
    with pytest.raises(ValueError, match="more than 32 MB"):
        Model.load(rewritten(tmp_path / "m", {FIRST_ARRAY: lambda _: bytes(40 << 20)}))


def test_damaged_bytes_give_an_error_or_change_nothing(tmp_path):
    rng, whole = np.random.default_rng(0), np.fromfile(BUNDLED / "default.npz", np.uint8)
    expected, refused = Detector().detect(portrait()), 0
    for trial in range(150):
        damaged = whole[: rng.integers(len(whole))] if trial % 3 == 0 else whole.copy()
        if trial % 3:  # the archive's directory is at its end
            damaged[-rng.integers(1, 5000 if trial % 3 == 1 else len(whole))] ^= 1 << rng.integers(8)
        damaged.tofile(tmp_path / "m")
        try:
            assert Detector(tmp_path / "m").detect(portrait()) == expected
        except ValueError as error:
            assert "not a usable model file" in str(error) and "\n" not in str(error)
            refused += 1
    assert refused > 100


def mutated(stages, rng):
    stages, index = list(stages), rng.integers(len(stages))
    stage, kind = stages[index], rng.integers(6)
    if kind == 0:
        stages.insert(rng.integers(len(stages)), stages.pop(index))
    elif kind == 1:
        stages[index] = replace(
            stage, kind=rng.choice(["trees", "dense", "network", "colour-network", "cell-network", "merge", "other"])
        )
    elif kind == 2 or not stage.arrays:
        key = rng.choice(list(stage.settings))
        values = [0, 1, -1, 2, 4, 16, 64, 1e9, -1e9, np.nan, np.inf, stage.settings[key] + 1, stage.settings[key] / 2]
        stages[index] = stage.with_settings(**{key: rng.choice(values)})
    else:
        key = rng.choice(list(stage.arrays))
        array = stage.arrays[key].copy()
        if kind == 3:
            array = [array[1:], array[..., :-1], array.T, array.ravel(), array[:0], array.astype(float)][
                rng.integers(6)
            ]
        elif kind == 4:
            array = rng.permutation(array.ravel()).reshape(array.shape)
        else:
            array.ravel().view(np.uint8)[rng.integers(array.nbytes, size=3)] = rng.integers(256)
        stages[index] = replace(stage, arrays={**stage.arrays, key: array})
    return tuple(stages)


@pytest.mark.parametrize("name", [*bundled_models(), TREES], ids=lambda name: Path(name).stem)
def test_a_well_formed_file_with_wrong_contents_is_refused_or_runs(name):
    """The checksums catch accidents; this goes behind them. It bites hardest under the sanitizers."""
    rng, stages, outcomes = np.random.default_rng(1), Model.load(name).stages, []
    picture = portrait()[40:141, 70:165]
    for _ in range(300):
        try:
            detector = Detector(Model(mutated(stages, rng)), 40, threshold=0.0)
        except ValueError:
            outcomes.append("refused")
            continue
        tracker = Tracker(detector)
        assert all(np.isfinite(find(picture).xyxy).all() for find in (detector.detect, tracker.update, tracker.update))
        outcomes.append("ran")
    assert min(outcomes.count("refused"), outcomes.count("ran")) > 20

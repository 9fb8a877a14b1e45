"""Both papers' training, on drawn faces."""

from functools import partial

import numpy as np
import pytest
from rig.drawn import draw_corpus

pytest.importorskip("sklearn", reason="training needs the `train` extra")

from pyfacescan import _core
from pyfacescan.training.data.corpus import Corpus
from pyfacescan.training.papers import train_mct_bbx, train_sgi_svm
from pyfacescan.training.papers.mct_bbx import scan_stage
from pyfacescan.training.papers.mct_cascade import open_cascade
from pyfacescan.training.papers.offset_tree import TreeDesign, grow_tree, patches_of
from pyfacescan.training.scoring import evaluate


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return Corpus.read(draw_corpus(tmp_path_factory.mktemp("corpus")))


@pytest.mark.parametrize("train", [train_sgi_svm, train_mct_bbx])
def test_a_small_run_learns_and_an_interrupted_one_ends_the_same(train, corpus, tmp_path):
    def begin_step(progress, name, stop_after=None):
        if len(progress) == stop_after:
            raise KeyboardInterrupt
        return progress.setdefault(name, []).append

    whole, resumed = {}, {}
    model = train(corpus, tmp_path / "whole", partial(begin_step, whole), seed=1, effort=0.005)
    assert evaluate(model, corpus.validation["drawn"]).recall_at(1) > 0.8
    assert [sum(shares) for shares in whole.values()] == pytest.approx([1] * len(whole))

    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path / "pieces", partial(begin_step, {}, stop_after=4), seed=1, effort=0.005)
    again = train(corpus, tmp_path / "pieces", partial(begin_step, resumed), seed=1, effort=0.005)
    assert list(resumed) == list(whole)[4:]
    model.save(tmp_path / "whole.npz")
    again.save(tmp_path / "pieces.npz")
    assert (tmp_path / "whole.npz").read_bytes() == (tmp_path / "pieces.npz").read_bytes()


@pytest.mark.parametrize("train", [train_sgi_svm, train_mct_bbx])
def test_a_corpus_without_faces_is_refused(train, tmp_path):
    with pytest.raises(ValueError, match="frontal face"):
        train(Corpus({"empty": []}, {"empty": []}), tmp_path, lambda name: lambda share: None)


@pytest.mark.parametrize("design", [TreeDesign(14, False), TreeDesign(17, True)])
def test_the_engine_finds_the_offsets_that_a_tree_was_taught(design):
    rng = np.random.default_rng(0)
    faces = (rng.integers(-100, 100, (19, 19)) + rng.integers(-3, 4, (40, 19, 19))).astype(np.int8)
    stage = scan_stage(open_cascade(), grow_tree(faces[:30], design, rng, lambda share: None), design)
    patches, offsets = patches_of(faces[30:], design.patch)
    assert np.array_equal(patches[:, :, -1], faces[-1, -design.patch :, -design.patch :])
    assert (_core.patch_offsets(stage, patches.transpose(0, 2, 1)) == offsets).all(axis=1).mean() > 0.9

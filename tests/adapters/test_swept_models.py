"""The faults that sweep_cornac.py and sweep_lenskit.py have found."""

import importlib.util
import random

import cornac
import numpy as np
import pytest
import torch

import pda_plugins as pda
from tests.adapters.sweeping import tiny_log

HAS_SOUND_COE = tuple(map(int, cornac.__version__.split(".")[:2])) >= (3, 4)
pytestmark = pytest.mark.filterwarnings("ignore:Maximum number of iterations")


@pytest.fixture(scope="module")
def frame():
    return tiny_log()


def scores(text, frame, **shared):
    model = pda.build_model(text, **{"factors": 4} | shared).fit(frame)
    return model.score(model.train.user_ids)


def global_states():
    numpy = np.random.get_state()  # noqa: NPY002
    return random.getstate(), numpy[1].tolist(), numpy[2], torch.get_rng_state().tolist()


@pytest.mark.parametrize(
    ("text", "package"),
    [
        ("lenskit:NMF(max_iter=3)", "sklearn"),
        ("lenskit:BiasedSVD", "sklearn"),
        ("lenskit:BPR(iterations=30)", "implicit"),
        ("cornac:IBPR(max_iter=1)", "torch"),
        pytest.param(
            "cornac:COE(max_iter=1, batch_size=20)",
            "torch",
            marks=pytest.mark.skipif(not HAS_SOUND_COE, reason="needs Cornac 3.4"),
        ),
    ],
)
def test_the_seed_decides_the_fit_and_leaves_global_generators_alone(frame, capsys, text, package):
    pytest.importorskip(package)
    before = global_states()
    first, again, other = (scores(text, frame, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert global_states() == before
    assert capsys.readouterr().out == ""


def test_a_seed_in_the_models_text_is_the_whole_seed(frame):
    text = "cornac:VAECF(n_epochs=1, batch_size=10, seed=7)"
    np.testing.assert_array_equal(scores(text, frame, seed=0), scores(text, frame, seed=1))
    unseeded = pda.build_model("cornac:BPR(max_iter=1, seed=None)").fit(frame)
    assert "another result on every run" in unseeded.details["notes"][0]


def test_a_model_says_whether_it_depends_on_the_seed():
    fixed = ["cornac:EASE", "cornac:PDAUserKNN", "lenskit:ItemKNNScorer", "lenskit:UserKNN"]
    assert not any(pda.build_model(text).depends_on_seed for text in fixed)
    assert all(pda.build_model(text).depends_on_seed for text in ("cornac:MF", "lenskit:BMF"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cornac:FM", "aborts the process"),
        ("cornac:OnlineIBPR", "never trains its item vectors"),
        ("cornac:BundlePop", "needs bundles"),
        ("cornac:BPR(trainable=False)", "without training"),
        ("cornac:NeuMF(backend=pytorch, layers=[8, 4], num_factors=3)", "last of layers"),
        ("lenskit:Pop(embedding_size_exp=3)", "Unknown PopScorer option"),
        ("lenskit:ImplicitMF(features=3, embedding_size=4)", "set the same option"),
    ],
)
def test_what_would_crash_or_be_ignored_is_refused(text, message):
    with pytest.raises(pda.InputError, match=message):
        pda.build_model(text)


def test_coe_is_refused_where_it_would_rank_backwards_or_never_end(frame):
    message = "two different ratings" if HAS_SOUND_COE else "most distant items first"
    with pytest.raises(pda.InputError, match=message):
        scores("cornac:COE", frame.drop(columns="rating"))


@pytest.mark.skipif(bool(importlib.util.find_spec("tensorflow")), reason="TensorFlow is installed")
def test_a_missing_package_is_named(frame):
    with pytest.raises(pda.InputError, match=r"tensorflow.*backend=pytorch"):
        scores("cornac:GMF", frame)


def test_neumf_in_torch_takes_the_shared_factors(frame):
    model = pda.build_model("cornac:NeuMF(backend=pytorch, num_epochs=1)", factors=4).fit(frame)
    assert model.details["factors"] == 4
    assert model.effective_options()["layers"] == [32, 16, 8, 4]


def test_only_epochs_that_are_known_to_have_run_are_reported(frame):
    details = pda.build_model("cornac:MF(early_stop=True, max_iter=9)").fit(frame).details
    assert details["max_epochs"] == 9 and "epochs" not in details


def test_the_options_of_lenskits_delegates_are_checked_and_reported(frame):
    pytest.importorskip("implicit")
    details = pda.build_model("lenskit:ALS(iterations=2)", factors=4).fit(frame).details
    assert (details["epochs"], details["factors"]) == (2, 4)
    with pytest.raises(pda.InputError, match="Did you mean 'iterations'"):
        pda.build_model("lenskit:ALS(iteration=2)")


def test_factors_under_another_name_beat_the_shared_ones(frame):
    pytest.importorskip("sklearn")
    model = pda.build_model("lenskit:NMF(n_components=3, max_iter=2)", factors=8).fit(frame)
    assert model.details["factors"] == 3
    with pytest.raises(pda.InputError, match="lenskit:BiasedSVD cannot be trained"):
        scores("lenskit:BiasedSVD", frame, factors=500)


def test_recvae_scores_without_dropout(frame):
    model = pda.build_model("cornac:RecVAE(n_epochs=1, hidden_dim=8, latent_dim=4)").fit(frame)
    users = model.train.user_ids[:3]
    np.testing.assert_array_equal(model.score(users), model.score(users))

"""RecBole's own models in a comparison. `sweep_recbole.py` tries every one of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import recbole
import torch
import yaml
from recbole.config import Config

import pda_plugins as pda
from pda_plugins.study.spec import build_model
from pda_recbole.memory import PlainConfig
from tests.adapters.recbole_runs import process_state

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")


@pytest.fixture(scope="module")
def small():
    return pda.generate_log(n_users=60, n_items=40, n_rows=600)


def scores(model):
    return model.score(model.train.user_ids[:5])


def test_random_draws_a_list_for_each_user(split):
    model = build_model("recbole:Random").fit(split.train)
    lists = model.recommend(k=10)
    assert pda.evaluate(lists, split.train, k=10).summary["Coverage@10"] > 0.95
    assert lists.equals(model.recommend(k=10))
    assert not lists.equals(build_model("recbole:Random(seed=1)").fit(split.train).recommend(k=10))


@pytest.mark.parametrize("text", ["Random", "ADMMSLIM(k=2)", "DiffRec(epochs=1, sampling_steps=2)"])
def test_scores_with_noise_do_not_depend_on_the_block(small, text):
    model = build_model(f"recbole:{text}").fit(small)
    users, items = small.user_ids, small.item_ids
    part = model.score(users[[4, 2]], items[[7, 1]])
    np.testing.assert_array_equal(part, model.score(users)[[4, 2]][:, [7, 1]])


def test_pop_is_mostpop(split):
    model = build_model("recbole:Pop").fit(split.train, split.validation)
    columns = ["user", "item", "rank"]
    assert model.recommend()[columns].equals(pda.MostPop().fit(split.train).recommend()[columns])
    assert not model.depends_on_seed


def test_building_fitting_and_ranking_leave_the_process_as_it_was(split, monkeypatch):
    build_model("recbole:BPR(epochs=1)").fit(split.train)  # torch sets variables as it loads
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)
    before = process_state()
    for text in ("LINE(epochs=1)", "Random"):
        build_model(f"recbole:{text}", threads=1).fit(split.train, split.validation).recommend()
        assert process_state() == before


def test_a_graph_model_repeats_on_two_threads(split):
    first, second = (
        build_model("recbole:LightGCN(epochs=2)", threads=2).fit(split.train) for _ in range(2)
    )
    np.testing.assert_array_equal(scores(first), scores(second))


@pytest.mark.parametrize(
    ("name", "factors"), [("DMF", 8), ("ConvNCF", 8), ("ConvNCF", 70), ("NNCF", 8), ("DGCF", 8)]
)
def test_the_reported_factors_are_used(small, name, factors):
    model, other = (
        build_model(f"recbole:{name}(epochs=1)", factors=n).fit(small) for n in (factors, 12)
    )
    assert model.details["factors"] == factors
    assert not np.array_equal(scores(model), scores(other))


def test_convncf_covers_every_factor_and_keeps_recboles_kernels_at_64():
    for factors in range(1, 130, 9):
        options = build_model("recbole:ConvNCF", factors=factors).effective_options()
        assert np.prod(options["cnn_kernels"]) == factors
    assert build_model("recbole:ConvNCF").effective_options()["cnn_kernels"] == [4, 4, 2, 2]


@pytest.mark.parametrize("name", ["DiffRec", "LDiffRec"])
def test_a_model_without_factors_says_so_and_keeps_its_timestep_embedding(small, name):
    model = build_model(f"recbole:{name}(epochs=1)", factors=32).fit(small)
    assert model.effective_options()["embedding_size"] == 10
    assert "factors" not in model.details
    assert "does not take the shared factors" in model.details["notes"][0]


def test_only_epochs_that_train_are_reported(small):
    solved = build_model("recbole:NCEPLRec(rank=4)").fit(small)
    assert "epochs" not in solved.details | solved.effective_options() | solved.chosen_options()
    pretrained = build_model("recbole:RaCT(pretrain_epochs=2)").fit(small)
    assert pretrained.details["max_epochs"] == 2
    assert "not the full model" in pretrained.details["notes"][-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("EASE(epochs=3)", "epochs has no effect on recbole:EASE. Its own options: reg_weight"),
        ("AutoPDA(learning_rate=0.1)", "no effect"),
        ("RaCT(epochs=3)", "no effect.*pretrain_epochs"),
        ("DMF(embedding_size=8)", "no effect"),
        ("MultiVAE(train_neg_sample_args={'sample_num': 2})", "no effect"),
        ("BPR(checkpoint_dir=mine)", "no effect"),
        ("BPR(gpu_id=99)", "CUDA devices"),
        ("BPR(seed=4294967296)", "seed below"),
        ("DGCF(embedding_size=10)", "4 equal parts"),
        ("DMF(user_hidden_size_list=[8])", "end in one size"),
    ],
)
def test_a_setting_that_would_be_ignored_or_crash_is_refused(text, message):
    with pytest.raises(pda.InputError, match=message):
        build_model(f"recbole:{text}")


def test_line_refuses_a_log_on_which_it_would_never_end():
    log = pd.DataFrame({"user": [1, 1, 2, 2, 3, 3], "item": [1, 2, 1, 3, 1, 4]})
    with pytest.raises(pda.InputError, match="all users share an item"):
        build_model("recbole:LINE(epochs=5)").fit(log)


def test_we_read_recboles_defaults_as_it_does():
    ours, theirs = (config._build_yaml_loader(None) for config in (PlainConfig, Config))
    for file in Path(recbole.__file__).with_name("properties").rglob("*.yaml"):
        text = file.read_text(encoding="utf-8")
        assert yaml.load(text, ours) == yaml.load(text, theirs), file.name

"""What a user of LensKit sets reaches the model, and what LensKit does not say is not guessed."""

import pickle

import lenskit.random
import numpy as np
import pandas as pd
import pytest
from lenskit.als import BiasedMFScorer
from lenskit.batch import recommend
from lenskit.data import ItemList, RecQuery, from_interactions_df
from lenskit.metrics import Recall, RunAnalysis
from lenskit.pipeline import Pipeline, topn_pipeline
from lenskit.splitting import SampleFrac, sample_users
from lenskit.training import TrainingOptions

import pda_lenskit
import pda_plugins as pda
from pda_lenskit import PD, PDA, AutoPDA, BiasedMF, BiasMetric, UserKNN
from pda_lenskit.components import PDAConfig
from tests.backbones import Towers


def as_dataset(log):
    frame = log.to_frame().rename(columns={"user": "user_id", "item": "item_id"})
    return from_interactions_df(frame)


@pytest.fixture(scope="module")
def data(log):
    return as_dataset(log)


def trained(scorer, data, **options):
    scorer.train(data, TrainingOptions(**options))
    return scorer


@pytest.mark.parametrize("scorer", [PDA, AutoPDA])
def test_the_kind_of_split_is_asked_for(data, scorer):
    with pytest.raises(pda.InputError, match=r"split='time'.*split='random'"):
        topn_pipeline(scorer()).train(data)
    with pytest.raises(pda.InputError, match=r"split='user'.*'time' or 'random'"):
        scorer(split="user")


@pytest.mark.parametrize(("name", "options"), [("PDA", {"epochs": 2}), ("AutoPDA", {})])
@pytest.mark.parametrize("kind", ["time", "random"])
def test_the_option_gives_the_fit_of_a_split_of_that_kind(log, name, options, kind):
    train = (pda.time_split(log, "2024-11-01") if kind == "time" else pda.random_split(log)).train
    expected = getattr(pda, name)(factors=4, **options).fit(train)
    if name == "AutoPDA":  # our split tells it how long the test rows last
        options = {"horizon": train.horizon}
    scorer = getattr(pda_lenskit, name)(split=kind, embedding_size=4, **options)
    core = trained(scorer, as_dataset(train)).core
    assert (core.details["forecast"] == "history") == (kind == "random")
    np.testing.assert_array_equal(core.score(train.user_ids), expected.score(train.user_ids))


def test_an_explicit_forecast_and_a_comparison_need_no_split(log, data):
    explicit = trained(PDA(forecast="history", n_stages=1, epochs=2), data).core
    told = trained(PDA(split="random", epochs=2), data).core
    np.testing.assert_array_equal(explicit.score([0]), told.score([0]))
    assert trained(AutoPDA(forecast="decay"), data).core.details["forecast"] == "decay"
    train = pda.random_split(log).train
    assert pda.build_model("lenskit:PDA(epochs=1)").fit(train).details["forecast"] == "history"
    with pytest.raises(pda.InputError, match="contradicts the split"):
        pda.build_model("lenskit:PDA(split=time)").fit(train)


def test_on_a_real_log_the_right_kind_of_split_gives_far_better_lists(public_data):
    log = pda.read_interactions(public_data / "movietweetings-100k.dat")
    split = sample_users(as_dataset(pda.k_core(log, 10)), 300, SampleFrac(0.2, rng=0), rng=0)
    recalls = {}
    for kind in ("time", "random"):
        pipeline = topn_pipeline(PDA(split=kind, epochs=20), n=20)
        pipeline.train(split.train)
        lists = recommend(pipeline, split.test.keys(), n_jobs=1)
        recalls[kind] = pda_lenskit.evaluate(lists, split).summary["Recall@20"]
    assert recalls["random"] > 1.5 * recalls["time"]


def scorer_of(pipeline):
    return pipeline.node("scorer").component


ROUTES = {
    "keywords": lambda options: PDA(**options),
    "config class": lambda options: PDA(PDAConfig(**options)),
    "validated": lambda options: PDA(PDAConfig.model_validate(options)),
    "dump": lambda options: PDA(**PDA(**options).dump_config()),
    "edited dump": lambda options: PDA(**PDA().dump_config() | options),
    "edited copy": lambda options: PDA(PDAConfig().model_copy(update=options)),
    "pickle": lambda options: pickle.loads(pickle.dumps(PDA(PDAConfig(**options)))),  # noqa: S301
    "clone": lambda options: scorer_of(topn_pipeline(PDA(PDAConfig(**options))).clone()),
    "class and config": lambda options: scorer_of(
        Pipeline.from_config(topn_pipeline(PDA, PDAConfig(**options)).config.model_dump())
    ),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "options",
    [
        {"recipe": "paper"},
        {"backbone": "LightGCN"},
        {"batch_size": 64},
        {"recipe": "paper", "learning_rate": 0.1, "epochs": 200},
    ],
)
def test_dependent_defaults_are_the_cores_by_every_route(route, options):
    assert ROUTES[route](options).new_core().options == pda.PDA(**options).options


def test_a_config_class_shows_its_dependent_defaults_and_names_mistakes():
    assert (PDAConfig(recipe="paper").learning_rate, PDAConfig().learning_rate) == (0.001, 0.1)
    assert PDA(backbone=Towers).dump_config()["backbone"] == "<Towers>"
    with pytest.raises(pda.InputError, match="Did you mean 'gamma'"):
        PDAConfig(gama=1)


def test_the_device_of_the_training_options_is_honoured_or_refused(data, monkeypatch):
    absent = "cuda:99"
    with pytest.raises(pda.InputError, match=absent):
        topn_pipeline(PD(epochs=1)).clone().train(data, TrainingOptions(device=absent))
    with pytest.raises(pda.InputError, match="Set only one"):
        trained(PD(device="cpu"), data, device="cuda")
    for scorer in (AutoPDA(split="time"), UserKNN(), UserKNN(engine="core"), BiasedMF()):
        with pytest.raises(pda.InputError, match="CPU alone"):
            trained(scorer, data, device="cuda")
    monkeypatch.setenv("LK_DEVICE", absent)
    with pytest.raises(pda.InputError, match=absent):
        trained(PD(epochs=1), data)
    assert trained(PD(epochs=1), data, device="cpu").core.details["engine"] == "fused"


def test_lenskits_global_seed_reaches_our_models(data, monkeypatch):
    monkeypatch.setattr(lenskit.random, "_global_rng", None)  # restored after the test
    seeds = []
    for seed in (1, 1, 2):
        lenskit.random.init_global_rng(seed)
        seeds.append(trained(PD(epochs=1), data).core.options.seed)
    assert seeds[0] == seeds[1] != seeds[2]


def test_biased_mf_scores_a_new_user_from_their_history(data):
    def fitted(scorer_class, **options):
        return trained(scorer_class(embedding_size=4, epochs=2, **options), data, rng=0)

    history, items = data.user_row(3), ItemList(item_ids=data.items.ids())
    for query in (history, RecQuery(user_id=99_999, history_items=history)):
        expected = fitted(BiasedMFScorer)(query, items).scores()
        assert np.isfinite(expected).all()
        np.testing.assert_array_equal(fitted(BiasedMF)(query, items).scores(), expected)
    plain = fitted(BiasedMF, bias=False)
    vectors = plain.item_embeddings[plain.items.numbers(history.ids())]
    penalty = plain.config.regularization * len(history) * np.eye(4)
    user = np.linalg.solve(vectors.T @ vectors + penalty, vectors.T @ history.field("rating"))
    expected = plain.item_embeddings[plain.items.numbers(items.ids())] @ user
    np.testing.assert_allclose(plain(history, items).scores(), expected, atol=1e-3)
    assert np.isnan(plain(99_999, items).scores()).all()


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_each_of_our_figures_stands_under_a_name_of_its_own(data):
    split = sample_users(data, 60, SampleFrac(0.5, rng=0), rng=0)
    pipeline = topn_pipeline(pda_lenskit.PDG(epochs=3), n=3)
    pipeline.train(split.train)
    lists = recommend(pipeline, split.test.keys(), n_jobs=1)
    ours = [BiasMetric(name, split, 3) for name in ("Recall", "DeltaGAP", "DeltaGAP_diverse")]
    result = RunAnalysis(Recall(3), *ours).measure(lists, split.test)
    found = pd.Series(result.global_metrics()).rename(lambda name: name.removesuffix(".value"))
    expected = pda_lenskit.evaluate(lists, split, 3).summary
    assert found["pda_Recall@3"] == pytest.approx(expected["Recall@3"])
    # LensKit divides by at most 3, and we by all of a user's test items.
    assert result.list_metrics()["Recall@3"].mean() > 2 * expected["Recall@3"]
    assert found["DeltaGAP_diverse@3"] == pytest.approx(expected["DeltaGAP_diverse@3"])
    assert np.isnan(found.get("DeltaGAP@3", np.nan))  # and not the figure of its first part

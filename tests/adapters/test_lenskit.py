import pickle

import numpy as np
import pytest
from lenskit.als import BiasedMFScorer
from lenskit.batch import recommend
from lenskit.data import ItemList, RecQuery, from_interactions_df
from lenskit.knn import UserKNNScorer
from lenskit.metrics import NDCG, Recall, RunAnalysis
from lenskit.metrics.ranking import LogRankWeight
from lenskit.pipeline import Pipeline, topn_pipeline
from lenskit.splitting import SampleFrac, sample_users
from lenskit.training import TrainingOptions

import pda_lenskit
import pda_plugins as pda
from pda_lenskit import BiasedMF, BiasMetric, UserKNN
from pda_plugins.study.spec import build_model

USERS = range(0, 400, 20)


@pytest.fixture(scope="module")
def frame(log):
    """Ratings that are not whole numbers, so that no two similarities are equal."""
    return log.to_frame().assign(
        rating=np.random.default_rng(0).uniform(1, 5, len(log)).astype("f4")
    )


@pytest.fixture(scope="module")
def data(frame):
    return from_interactions_df(frame.rename(columns={"user": "user_id", "item": "item_id"}))


def scores(scorer, data, with_history=False):
    items = ItemList(item_ids=np.sort(data.items.ids()))
    queries = (
        RecQuery(user_id=u, history_items=data.user_row(u) if with_history else None) for u in USERS
    )
    return np.array([scorer(query, items).scores() for query in queries])


def trained(scorer, data, **options):
    scorer.train(data, TrainingOptions(**options))
    return scorer


@pytest.mark.parametrize(
    "options",
    [{"max_nbrs": 5}, {"min_nbrs": 3, "min_sim": 0.1}, {"feedback": "implicit", "max_nbrs": 7}],
)
def test_the_core_matches_stock_lenskit(frame, data, options):
    options = {"max_nbrs": 50, "min_sim": 1e-6} | options
    expected = scores(trained(UserKNNScorer(**options), data), data)
    np.testing.assert_allclose(pda.UserKNN(**options).fit(frame).score(USERS), expected, atol=1e-3)


@pytest.mark.parametrize("with_history", [False, True])
@pytest.mark.parametrize(
    ("options", "engine"),
    [
        ({}, "lenskit"),
        ({"min_sim": 0.2}, "lenskit"),
        ({"min_sim": 0.2, "feedback": "implicit"}, "lenskit"),
        ({"min_sim": 0.2, "engine": "core"}, "core"),
        ({"min_sim": -1, "min_nbrs": 2}, "core"),
        ({"min_nbrs": 0}, "core"),
        ({"similarity_over": "common"}, "core"),
        ({"center": False}, "core"),
    ],
)
def test_both_engines_give_the_cores_scores_in_and_out_of_a_pipeline(
    frame, data, options, engine, with_history
):
    scorer = trained(UserKNN(**options), data)
    core = pda.UserKNN(**{n: v for n, v in options.items() if n != "engine"}).fit(frame)
    assert scorer.engine == engine
    np.testing.assert_allclose(scores(scorer, data, with_history), core.score(USERS), atol=1e-3)


def test_stock_lenskit_loosens_min_sim_given_a_history(data):
    stock = trained(UserKNNScorer(min_sim=0.2), data)
    assert np.isfinite(scores(stock, data, True)).sum() > 2 * np.isfinite(scores(stock, data)).sum()


def test_both_engines_score_a_new_user_from_their_history(data):
    history = ItemList(item_ids=[*data.items.ids()[:30], 99_999], rating=np.linspace(1, 5, 31))
    items = ItemList(item_ids=[*data.items.ids(), 99_999])
    both = [
        trained(UserKNN(engine=e, min_sim=0.05), data)(history, items).scores()
        for e in ("lenskit", "core")
    ]
    assert np.isfinite(both[0]).sum() > 50
    np.testing.assert_allclose(*both, atol=1e-3)


def test_the_bias_switch_works_where_lenskits_is_ignored(data):
    def fitted(scorer_class, **options):
        return trained(scorer_class(embedding_size=4, epochs=3, **options), data, rng=0)

    stock = scores(fitted(BiasedMFScorer), data)
    np.testing.assert_array_equal(scores(fitted(BiasedMFScorer, bias=False), data), stock)
    np.testing.assert_array_equal(scores(fitted(BiasedMF), data, with_history=True), stock)
    plain = fitted(BiasedMF, bias=False)
    users, items = plain.users.numbers(list(USERS)), plain.items.numbers(np.sort(data.items.ids()))
    products = plain.user_embeddings[users] @ plain.item_embeddings[items].T
    np.testing.assert_allclose(scores(plain, data, with_history=True), products, atol=1e-5)
    assert 2 < products.mean() < 4  # the products alone now carry the ratings


@pytest.mark.parametrize("name", ["PD", "PDA", "PDG", "BPRMF", "UserKNN"])
def test_a_pipeline_gives_the_cores_lists(frame, data, name):
    ours = {"min_sim": -1, "min_nbrs": 4} if name == "UserKNN" else {"epochs": 3, "factors": 8}
    theirs = {n.replace("factors", "embedding_size"): v for n, v in ours.items()}
    if name == "PDA":
        theirs["split"] = "time"
    pipeline = topn_pipeline(getattr(pda_lenskit, name)(seed=0, **theirs), n=5)
    pipeline = Pipeline.from_config(pipeline.config)
    pipeline.train(data)
    lists = recommend(pickle.loads(pickle.dumps(pipeline)), list(USERS), n_jobs=1).to_df()  # noqa: S301
    expected = getattr(pda, name)(**ours).fit(frame).recommend(USERS, k=5)
    assert lists.item_id.tolist() == expected["item"].tolist()


def test_our_metrics_appear_in_lenskits_analysis_and_match_its_own(data):
    split = sample_users(data, 100, SampleFrac(0.2, rng=0), rng=0)
    pipeline = topn_pipeline(pda_lenskit.PDG(epochs=20), n=30)
    pipeline.train(split.train)
    lists = recommend(pipeline, split.test.keys(), n_jobs=1)
    ours = [BiasMetric(name, split, n=30) for name in ("PL", "Gini")]
    analysis = RunAnalysis(Recall(30), NDCG(30, weight=LogRankWeight(offset=1)), *ours)
    result = analysis.measure(lists, split.test)
    expected = pda_lenskit.evaluate(lists, split, 30).summary
    for name in ("Recall@30", "NDCG@30"):
        assert result.list_summary()["mean"][name] == pytest.approx(expected[name])
    for name in ("PL@30", "Gini@30"):
        assert result.global_metrics().filter(like=name).tolist() == [pytest.approx(expected[name])]
    with pytest.raises(pda.InputError, match="its own split"):
        analysis.measure(lists, sample_users(data, 100, SampleFrac(0.2), rng=0).test)


def test_a_comparison_records_the_engine_and_rmse_through_each_adapter(frame):
    models = {
        "UserKNN": "core",
        "lenskit:UserKNN": "lenskit",
        "lenskit:UserKNN(engine=core)": "core",
        "cornac:PDAUserKNN": "core",
        "lenskit:BMF(bias=False)": "lenskit",
        "lenskit:ItemKNN": "lenskit",
        "cornac:MF": "cornac",
        "cornac:MF(use_bias=False)": "cornac",
        "lenskit:Pop": "lenskit",
        "lenskit:PDA(epochs=2)": "fused",
    }
    study = {"data": pda.user_folds(frame)[0], "models": list(models), "k": 5, "factors": 4}
    (comparison,) = pda.run_study(study, workers=1).comparisons
    assert {
        o.variant.model: o.failures or o.details["engine"] for o in comparison.outcomes
    } == models
    assert [o.label.endswith("[core]") for o in comparison.outcomes[:5]] == [0, 0, 1, 1, 0]
    rmse = [outcome.pooled.summary.get("RMSE") for outcome in comparison.outcomes]
    assert rmse[1:4] == pytest.approx([rmse[0]] * 3, abs=1e-4)
    assert all(1 < value < 3 for value in rmse[:8])
    assert rmse[6] != rmse[7]
    assert rmse[8:] == [None, None]


@pytest.mark.parametrize("unit", [1, 1000])
def test_lenskits_scorers_see_the_right_dates(frame, unit):
    model = build_model("lenskit:TimeBoundedPopScore(cutoff='2024-12-01', score=count)")
    scores = model.fit(frame.assign(timestamp=frame.timestamp * unit)).score([0])
    assert scores.sum() == len(pda.date_range(frame, start="2024-12-01"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("UserKNN(engine=lenskit, min_sim=-1)", "cannot do min_sim below 0"),
        ("UserKNN(min_nbrs=60)", "exceeds max_nbrs"),
        ("BMF(bais=False)", "Did you mean 'bias'"),
        ("BiasedMFScorer(bias=False)", "Unknown BiasedMFScorer option 'bias'"),
        ("BMF(regularization=0)", "regularization=0"),
        ("PDA(factors=8)", "is called 'embedding_size'"),
        ("ItemKN", "Did you mean 'ItemKNN'"),
    ],
)
def test_options_that_lenskit_would_ignore_are_refused(text, message):
    with pytest.raises(pda.InputError, match=message):
        build_model(f"lenskit:{text}")

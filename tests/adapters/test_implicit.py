"""implicit's models by name, and models that it has fitted, against its own `recommend`."""

import numpy as np
import pandas as pd
import pytest
from implicit import als, bpr, lmf, nearest_neighbours
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

import pda_implicit
import pda_plugins as pda
from pda_plugins.report.analysis import Analysis

pytestmark = pytest.mark.filterwarnings("ignore::implicit.utils.ParameterWarning")

FACTORS = {"factors": 8, "iterations": 3, "random_state": 5, "num_threads": 1}
NATIVE = {
    "ALS(iterations=3, alpha=4)": lambda: als.AlternatingLeastSquares(alpha=4, **FACTORS),
    "BPR(iterations=3)": lambda: bpr.BayesianPersonalizedRanking(**FACTORS),
    "LMF(iterations=3)": lambda: lmf.LogisticMatrixFactorization(**FACTORS),
    "Cosine(K=3)": lambda: nearest_neighbours.CosineRecommender(K=3),
    "TFIDF": nearest_neighbours.TFIDFRecommender,
    "BM25Recommender(K=50, B=0.3)": lambda: nearest_neighbours.BM25Recommender(K=50, B=0.3),
    "ItemItem(K=1000000000)": lambda: nearest_neighbours.ItemItemRecommender(K=300),
}


def matrix_of(log):
    pairs = log.distinct
    return csr_matrix((np.ones(len(pairs)), (pairs.users, pairs.items)))


def assert_lists_are_implicits(lists, native, user_items, user_ids, item_ids):
    """Items of equal score may swap places, so each listed item is checked by its score."""
    for row in range(1, user_items.shape[0], 9):
        columns, scores = native.recommend(row, user_items[row], N=user_items.shape[1])
        # implicit fills a long list up with the user's own items.
        theirs = pd.Series(scores, item_ids[columns])[~np.isin(columns, user_items[row].indices)]
        ours = lists[lists.user == user_ids[row]]
        assert_allclose(ours.score, theirs[:10], rtol=1e-4, atol=1e-6)
        assert_allclose(ours.score, theirs[ours.item], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("text", NATIVE)
def test_a_named_model_gives_implicits_own_lists(log, text):
    model = pda.build_model(f"implicit:{text}", seed=5, factors=8, threads=2).fit(log)
    native, user_items = NATIVE[text](), matrix_of(log)
    native.fit(user_items, show_progress=False)
    lists = model.recommend(k=10)
    assert_lists_are_implicits(lists, native, user_items, log.user_ids, log.item_ids)
    assert_allclose(model.predict(lists), lists.score, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ["ALS(iterations=2)", "BPR(iterations=2)", "Cosine"])
def test_it_conforms(name):
    def make(seed=0, threads=1, **options):
        return pda.build_model(f"implicit:{name}", options, seed=seed, threads=threads, factors=4)

    pda.check_model(make)


def test_the_seed_decides_unless_the_model_has_its_own(log):
    def scores(text, seed):
        model = pda.build_model(f"implicit:{text}", seed=seed, factors=4).fit(log)
        return model.score(log.user_ids[:3])

    assert not np.allclose(scores("ALS(iterations=1)", 0), scores("ALS(iterations=1)", 1))
    assert_allclose(scores("ALS(iterations=1, random_state=1)", 0), scores("ALS(iterations=1)", 1))
    assert not pda.build_model("implicit:Cosine").depends_on_seed


def test_the_record_has_the_budget_and_warns_of_racing_threads(log):
    model = pda.build_model("implicit:BPR(iterations=2, factors=3, num_threads=2)").fit(log)
    assert (model.record.engine, model.record.factors, model.record.epochs) == ("implicit", 3, 2)
    assert "may not repeat" in model.record.notes[0]
    assert model.effective_options()["learning_rate"] == 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("AlS", "Did you mean 'ALS'"),
        ("ALS(iteration=2)", "Did you mean 'iterations'"),
        ("ALS(use_gpu=True)", "Unknown implicit:ALS option 'use_gpu'"),
        ("Cosine(factors=8)", "Unknown implicit:Cosine option 'factors'"),
        ("ALS(iterations=0)", r"implicit:ALS\(iterations=0\)"),
        ("BM25(B=2)", r"implicit:BM25\(B=2\)"),
        ("BM25(K=many)", r"implicit:BM25\(K='many'\)"),
        ("BPR(learning_rate=1e30, iterations=2)", "implicit:BPR cannot be trained"),
    ],
)
def test_a_mistake_is_named(log, text, message):
    with pytest.raises(pda.InputError, match=message):
        pda.build_model(f"implicit:{text}").fit(log)


def test_a_study_replays_it(log):
    study = {"data": log, "split": {"kind": "replay", "n": 2}, "models": ["implicit:Cosine"]}
    (comparison,) = pda.run_study(study, workers=1, report=False).comparisons
    by_chance = 20 / log.n_items
    assert Analysis(comparison).means["Recall@20"]["implicit:Cosine"] > 1.5 * by_chance


@pytest.mark.parametrize("text", ["ALS(iterations=3, alpha=4)", "TFIDF"])
def test_a_fitted_model_keeps_its_weights_ids_and_dislikes(log, text):
    rng = np.random.default_rng(0)
    user_items = matrix_of(log)
    user_items.data = rng.choice([-1.0, 1, 2, 5] if "ALS" in text else [1.0, 2, 5], user_items.nnz)
    user_items.data[: user_items.indptr[1]] = 0
    user_items.eliminate_zeros()  # the first user has no row
    user_ids = pd.Index([f"u{n}" for n in rng.permutation(log.n_users)])
    item_ids = pd.Index(rng.permutation(log.n_items) + 1000)
    native = NATIVE[text]()
    native.fit(user_items, show_progress=False)

    model = pda_implicit.as_recommender(native, user_items, user_ids, item_ids)
    assert len(model.train) == (user_items.data > 0).sum()
    lists = model.recommend(k=10)
    assert_lists_are_implicits(lists, native, user_items, user_ids, item_ids)


def test_a_fitted_model_must_match_its_matrix(log):
    native, user_items = NATIVE["ALS(iterations=3, alpha=4)"](), matrix_of(log)
    with pytest.raises(pda.InputError, match="Fit the implicit model first"):
        pda_implicit.as_recommender(native, user_items)
    native.fit(user_items, show_progress=False)
    with pytest.raises(pda.InputError, match="users x items matrix"):
        pda_implicit.as_recommender(native, user_items.T)
    with pytest.raises(pda.InputError, match="user_ids must hold"):
        pda_implicit.as_recommender(native, user_items, user_ids=["one"])
    with pytest.raises(pda.InputError, match="none of implicit's"):
        pda_implicit.as_recommender(pda.MostPop(), user_items)
    wrapped = pda.XQuAD(pda_implicit.as_recommender(native, user_items))
    assert len(wrapped.fit(user_items).recommend([0], k=5)) == 5

"""Among ratings of 0 and 1, a 0 is no interaction in Cornac's or LensKit's data sets either."""

import cornac
import numpy as np
import pytest
from cornac.data import Dataset
from cornac.eval_methods import BaseMethod
from lenskit.data import ItemList, RecQuery, from_interactions_df

import pda_cornac
import pda_lenskit
import pda_plugins as pda


@pytest.fixture(scope="module")
def shown():
    """Half of the rows are clicks. The user and the item of the first row have none."""
    frame = pda.generate_log(100, 80, 1500).to_frame()
    clicks = np.random.default_rng(0).random(len(frame)) < 0.5
    clicks &= (frame["user"] != frame["user"][0]) & (frame["item"] != frame["item"][0])
    return frame.assign(rating=clicks.astype(float))[["user", "item", "rating", "timestamp"]]


@pytest.fixture(scope="module")
def clicked(shown):
    return pda.read_interactions(shown[shown.rating == 1].drop(columns="rating"))


def as_rows(frame):
    return list(frame.itertuples(index=False))


def as_lenskit(frame):
    return from_interactions_df(frame.rename(columns={"user": "user_id", "item": "item_id"}))


def test_in_cornac_only_clicks_train(shown, clicked):
    model = pda_cornac.PDA(k=4, max_iter=2).fit(Dataset.from_uirt(as_rows(shown)))
    expected = pda.PDA(factors=4, epochs=2).fit(clicked)
    user = clicked.user_ids[3]
    scores = model.score(model.uid_map[user])
    places = [model.iid_map[item] for item in clicked.item_ids]
    np.testing.assert_allclose(scores[places], expected.score([user])[0], rtol=1e-6)
    assert scores[model.iid_map[shown["item"][0]]] < scores[places].min()


@pytest.mark.parametrize("model", [cornac.models.MostPop, pda_cornac.PDAUserKNN])
def test_in_cornac_only_clicks_are_popularity(shown, model):
    train, test, model = shown[:1200], shown[1200:], model()
    method = BaseMethod.from_splits(as_rows(train), as_rows(test), exclude_unknowns=True)
    result, _ = pda_cornac.with_bias_metrics(method).evaluate(
        model, [pda_cornac.BiasMetric("ARP", 5)], user_based=True
    )
    train, test = train[train.rating == 1], test[test.rating == 1]
    lists = pda_cornac.as_recommender(model).recommend(test.user.unique(), 5, unknown="skip")
    test = test[test.user.isin(shown.user[:1200]) & test.item.isin(shown.item[:1200])]
    expected = pda.evaluate(lists, train, test, 5).summary["ARP@5"]
    assert result.metric_avg_results["ARP@5"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scorer", "core"),
    [
        (pda_lenskit.PDG(epochs=2), pda.PDG(epochs=2)),
        (pda_lenskit.UserKNN(feedback="implicit", max_nbrs=99), None),
        (pda_lenskit.UserKNN(feedback="implicit", max_nbrs=99, engine="core"), None),
    ],
    ids=["PDG", "UserKNN", "UserKNN on the core"],
)
def test_in_lenskit_only_clicks_train_or_count_as_history(shown, clicked, scorer, core):
    core = core or pda.UserKNN(feedback="implicit", max_nbrs=99)
    data, user = as_lenskit(shown), clicked.user_ids[3]
    scorer.train(data)
    query = RecQuery(user_id=user, history_items=data.user_row(user))
    scores = scorer(query, ItemList(item_ids=clicked.item_ids.to_numpy())).scores()
    np.testing.assert_allclose(scores, core.fit(clicked).score([user])[0], atol=1e-4)


def test_a_model_that_predicts_ratings_keeps_the_zeros(shown):
    in_lenskit = pda_lenskit.UserKNN(engine="core")
    in_lenskit.train(as_lenskit(shown))
    in_cornac = pda_cornac.PDAUserKNN().fit(Dataset.from_uirt(as_rows(shown)))
    assert len(in_lenskit.core.train) == len(in_cornac.core.train) == len(shown)


@pytest.mark.parametrize("text", ["cornac:PDAUserKNN", "lenskit:UserKNN"])
def test_zeros_that_the_user_keeps_stay_in_a_comparison(shown, text):
    kept, options = pda.read_interactions(shown, min_train_rating=0), {"max_nbrs": 99}
    scores = pda.build_model(f"{text}(feedback=implicit)", options).fit(kept).score([5])
    expected = pda.UserKNN(feedback="implicit", **options).fit(kept).score([5])
    np.testing.assert_allclose(scores, expected, atol=1e-4)

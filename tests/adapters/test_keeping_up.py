"""New rows, histories, horizons and repeats, in and through Cornac and LensKit."""

import cornac
import numpy as np
import pandas as pd
import pytest
from cornac.eval_methods import BaseMethod
from cornac.metrics import Recall
from lenskit.batch import recommend
from lenskit.data import DatasetBuilder, ItemList, ItemListCollection, RecQuery
from lenskit.data import from_interactions_df as lenskit_dataset
from lenskit.metrics import RunAnalysis
from lenskit.pipeline import topn_pipeline
from lenskit.splitting import TTSplit

import pda_cornac
import pda_lenskit
import pda_plugins as pda
from pda_cornac import BiasMetric, StageSplit, with_bias_metrics

STOCK = ["cornac:EASE(lamb=20)", "lenskit:ItemKNN(feedback=implicit)"]
OURS = {"cornac": "PD(max_iter=5)", "lenskit": "PD(epochs=5)"}


@pytest.fixture(scope="module")
def frame():
    return pda.generate_log(120, 90, 2500).to_frame().sort_values("timestamp", ignore_index=True)


@pytest.fixture(scope="module")
def purchases(frame):
    """Half of the pairs come again, at a later time."""
    again = frame.sample(frac=0.5, random_state=0)
    wait = np.random.default_rng(0).random(len(again)) * (frame.timestamp.max() - again.timestamp)
    again["timestamp"] += wait.astype(int) + 1
    return pd.concat([frame, again]).sort_values("timestamp", ignore_index=True)


def for_lenskit(frame):
    return frame.rename(columns={"user": "user_id", "item": "item_id"})


def figures(method, model, *metrics):
    return method.evaluate(model, list(metrics), user_based=True)[0].metric_avg_results


@pytest.mark.parametrize("text", [*STOCK, "Adjusted(cornac:EASE, forecast=history)"])
def test_an_update_is_a_fit_on_all_rows_and_leaves_the_old_model_alone(frame, text):
    new = pd.concat([frame[2000:], frame[-5:].assign(user=-1), frame[-9:].assign(item=-1)])
    old = pda.build_model(text).fit(frame[:2000])
    before = old.recommend()
    updated, whole = old.update(new), pda.build_model(text).fit(pd.concat([frame[:2000], new]))
    ids = (whole.log.user_ids, whole.log.item_ids)
    np.testing.assert_allclose(updated.score(*ids), whole.score(*ids), atol=1e-5)
    assert old.recommend().equals(before)


@pytest.mark.parametrize(
    "text", [*STOCK, "lenskit:ImplicitMF", "lenskit:UserKNN(feedback=implicit)"]
)
def test_a_visitor_with_a_users_history_gets_much_the_same_list(frame, text):
    model = pda.build_model(text, factors=4).fit(frame)
    own = model.recommend([3], 10)
    lists = model.recommend(history=frame[frame.user == 3].assign(user="guest"), k=10)
    assert set(lists.user) == {"guest"} and len(set(lists["item"]) & set(own["item"])) >= 7
    assert model.recommend([3], 10).equals(own)


def test_a_study_replays_and_rolls_the_frameworks_models(frame):
    ours = ["PD(epochs=5)", *(f"{framework}:{text}" for framework, text in OURS.items())]
    models = [*ours, *STOCK, "Adjusted(cornac:EASE)", "MostPop", "cornac:MostPop"]
    for split in ("replay", "rolling"):
        study = {"data": frame, "split": split, "models": models, "k": 5, "factors": 4}
        (comparison,) = pda.run_study(study, workers=1).comparisons
        assert not any(outcome.failures for outcome in comparison.outcomes)
        recall = {o.variant.model: o.pooled.summary["Recall@5"] for o in comparison.outcomes}
        assert min(recall.values()) > 0
        assert recall[ours[0]] == recall[ours[1]] == recall[ours[2]]
        assert recall["cornac:MostPop"] == pytest.approx(recall["MostPop"], abs=0.005)


def test_only_models_that_validation_can_change_ask_for_it():
    unchanged = ["cornac:BPR", "cornac:PDAUserKNN", "lenskit:ImplicitMF", "lenskit:MostRecent"]
    changed = ["cornac:PD", "lenskit:DecayPop", "cornac:GMF(early_stopping={'patience': 2})"]
    assert not any(pda.build_model(text).uses_validation for text in unchanged)
    assert all(pda.build_model(text).uses_validation for text in changed)


@pytest.mark.parametrize("framework", OURS)
def test_adjusting_pd_in_a_framework_is_adjusting_pd(frame, framework):
    split = pda.stage_split(frame)
    ours, theirs = (
        pda.build_model(f"Adjusted({text})").fit(split.train, split.validation)
        for text in ("PD(epochs=5)", f"{framework}:{OURS[framework]}")
    )
    users = split.train.user_ids
    np.testing.assert_allclose(theirs.score(users), ours.score(users), rtol=1e-5)
    again = theirs.unfitted(**theirs.chosen_options()).fit(split.train)
    np.testing.assert_allclose(again.score(users), ours.score(users), rtol=1e-5)

    if framework == "cornac":
        rows = frame.assign(rating=1)[["user", "item", "rating", "timestamp"]]
        data = cornac.data.Dataset.from_uirt(list(rows.itertuples(index=False)))
        view = pda_cornac.as_recommender(pda_cornac.PD(max_iter=5).fit(data))
    else:
        scorer, data = pda_lenskit.PD(epochs=5), lenskit_dataset(for_lenskit(frame))
        scorer.train(data)
        view = pda_lenskit.as_recommender(scorer, data)
    expected = pda.Adjusted(pda.PD(epochs=5)).fit(frame).score(users)
    np.testing.assert_allclose(pda.Adjusted(view).score(users), expected, rtol=1e-5)


@pytest.mark.parametrize("framework", OURS)
def test_the_splits_horizon_and_repeats_reach_the_core(purchases, framework):
    split = pda.stage_split(purchases, repeats=True)
    ours, theirs = (
        pda.build_model(text, factors=4).fit(split.train, split.validation)
        for text in ("AutoPDA", f"{framework}:AutoPDA")
    )
    assert theirs.record.task == ours.record.task and theirs.record.task.repeats
    assert theirs.recommend().equals(ours.recommend())
    assert theirs.recommend(["new"], unknown="popular").equals(
        ours.recommend(["new"], unknown="popular")
    )


@pytest.mark.parametrize("text", ["cornac:MostPop", "lenskit:Pop", "lenskit:MostRecent"])
def test_a_named_model_honours_repeats_and_refuses_a_horizon_that_it_lacks(frame, text):
    lists = pda.build_model(f"{text}(repeats=True)").fit(frame).update(frame[:1]).recommend(k=90)
    assert lists.groupby("user").size().min() == frame["item"].nunique()
    with pytest.raises(pda.InputError, match="horizon"):
        pda.build_model(f"{text}(horizon='1d')")


@pytest.mark.parametrize("name", ["BuyAgain", "AutoPDA"])
def test_cornacs_stage_split_counts_repeats_as_the_core_does(purchases, name):
    split = pda.stage_split(purchases, repeats=True)
    core = getattr(pda, name)().fit(split.train, split.validation)
    expected = pda.evaluate(core.recommend(split.test_users, 5), split.train, split.test, 5).summary
    method = StageSplit(purchases, repeats=True)
    found = figures(method, getattr(pda_cornac, name)(), Recall(k=5), BiasMetric("Recall", 5))
    assert found["Recall@5"] == pytest.approx(expected["Recall@5"])
    assert found["pda_Recall@5"] == pytest.approx(expected["Recall@5"])
    with pytest.raises(pda.InputError, match="has repeats=False"):
        figures(method, pda_cornac.MostPop(repeats=False), Recall(k=5))
    with pytest.raises(pda.InputError, match="set n_stages"):
        StageSplit(purchases, horizon="1d")


def plain_recall(lists, train, test, repeats):
    """Over users of the training rows, written without the evaluator."""
    recalls = []
    for user, rows in test[test.user.isin(train.user)].groupby("user"):
        wanted = set(rows["item"]) - (set() if repeats else set(train["item"][train.user == user]))
        if wanted:
            recalls.append(len(wanted & set(lists[user])) / len(wanted))
    return np.mean(recalls)


@pytest.fixture(scope="module")
def parts(purchases):
    """Without timestamps, and with pairs that stand in both."""
    train, test = purchases[:3000], purchases[3000:]
    test = test[test.user.isin(train.user) & test["item"].isin(train["item"])]
    return train[["user", "item"]], test[["user", "item"]]


@pytest.mark.filterwarnings("ignore:.*duplicated observations")
@pytest.mark.parametrize("repeats", [None, True])
def test_our_metrics_in_cornac_on_repeated_pairs(parts, repeats):
    rows = [[(user, item, 1.0) for user, item in part.to_numpy()] for part in parts]
    method = with_bias_metrics(BaseMethod.from_splits(*rows), repeats)
    model = pda_cornac.BPRMF(max_iter=5, repeats=repeats)
    found = figures(method, model, BiasMetric("Recall", 5))
    lists = {user: model.recommend(user, 5) for user in parts[1].user.unique()}
    assert found["Recall@5"] == pytest.approx(plain_recall(lists, *parts, repeats))


@pytest.mark.parametrize("repeats", [None, True])
def test_our_metrics_in_lenskit_on_repeated_pairs(parts, repeats):
    train, test = (for_lenskit(part.drop_duplicates()) for part in parts)
    split = TTSplit(lenskit_dataset(train), ItemListCollection.from_df(test, "user_id"))
    build = pda_lenskit.repeats_pipeline if repeats else topn_pipeline
    pipeline = build(pda_lenskit.BPRMF(epochs=5, repeats=repeats), n=5)
    pipeline.train(split.train)
    lists = recommend(pipeline, split.test.keys(), n_jobs=1)
    expected = plain_recall({key.user_id: items.ids() for key, items in lists}, *parts, repeats)
    assert pda_lenskit.evaluate(lists, split, 5).summary["Recall@5"] == pytest.approx(expected)
    metric = pda_lenskit.BiasMetric("Recall", split, 5, repeats=repeats)
    found = pd.Series(RunAnalysis(metric).measure(lists, split.test).global_metrics())
    assert found.tolist() == [pytest.approx(expected)]


def test_lenskit_learns_from_repeated_rows_and_refuses_a_pipeline_that_hides_them(purchases):
    builder = DatasetBuilder()
    builder.add_interactions(
        "purchase",
        for_lenskit(purchases),
        entities=["user", "item"],
        missing="insert",
        allow_repeats=True,
        default=True,
    )
    data, users = builder.build(), [3, 4, 5]
    pipeline = pda_lenskit.repeats_pipeline(pda_lenskit.BuyAgain(), n=5)
    pipeline.train(data)
    expected = pda.BuyAgain().fit(purchases).recommend(users, 5)
    np.testing.assert_allclose(
        recommend(pipeline, users, n_jobs=1).to_df().score, expected.score, 1e-6
    )
    hiding = topn_pipeline(pda_lenskit.BuyAgain(), n=5)
    hiding.train(data)
    with pytest.raises(pda.InputError, match="repeats_pipeline"):
        hiding.run("recommender", query=3)


@pytest.mark.parametrize(
    ("name", "options"),
    [("AutoPDA", {}), ("PDA", {"epochs": 5}), ("Adjusted", {"model": "PD(epochs=5)"})],
)
def test_a_lenskit_query_is_served_by_its_history(frame, name, options):
    scorer, data = (
        getattr(pda_lenskit, name)(split="time", **options),
        lenskit_dataset(for_lenskit(frame)),
    )
    scorer.train(data)
    core, items = scorer.core, ItemList(item_ids=scorer.core.log.item_ids.to_numpy())

    def scores(user, history):
        return scorer(RecQuery(user_id=user, history_items=history), items).scores()

    trained = core.score([3])[0].astype("f4")
    np.testing.assert_array_equal(scores(3, data.user_row(3)), trained)
    np.testing.assert_array_equal(scores(3, None), trained)
    expected = core.for_history(frame[frame.user == 4]).score([4])[0]
    assert not np.allclose(expected, trained)
    for user in (3, 99_999, None):
        np.testing.assert_allclose(scores(user, data.user_row(4)), expected, rtol=1e-5)
    assert np.isfinite(scores(None, ItemList(item_ids=[items.ids()[0], 99_999]))).all()
    assert np.isnan(scores(99_999, None)).all()


def test_a_query_never_trains_a_model_again(frame, register, caplog):
    fits = []

    class Counted(pda.BPRMF):
        def learn(self, train, validation):
            fits.append(len(train))
            super().learn(train, validation)

    register({"Counted": Counted})
    scorer, data = pda_lenskit.Counted(epochs=2), lenskit_dataset(for_lenskit(frame))
    scorer.train(data)
    items, history = ItemList(item_ids=data.items.ids()), data.user_row(4)
    known = scorer(RecQuery(user_id=3, history_items=history), items).scores()
    np.testing.assert_array_equal(known, scorer(3, items).scores())
    assert np.isnan(scorer(history, items).scores()).all()
    assert len(fits) == 1 and caplog.text.count("only by training again") == 1

"""Models that keep up: new rows, users and items, visitors, horizons and exports."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins import plugins
from pda_plugins.data.replay import replay_split

STORED = Path(__file__).parents[1] / "stored"
DAY = 86_400


@pytest.fixture(scope="module")
def rows():
    """A log in three parts: to fit on, to update with, and to test on."""
    frame = pda.generate_log(1500, 800, 40_000, seed=1).to_frame()
    return frame[:32_000], frame[32_000:38_000], frame[38_000:]


@pytest.fixture(scope="module")
def fitted(rows):
    """A model, by its text, as it is after the first part."""
    return cache(lambda text: pda.build_model(text).fit(rows[0]))


@pytest.fixture(scope="module")
def auto(fitted):
    return fitted("AutoPDA")


def recall(model, rows, **options):
    past, test = pd.concat(rows[:2]), rows[2]
    lists = model.recommend(test.user.unique(), unknown="popular", exclude=past, **options)
    return pda.evaluate(lists, past, test, metrics="Recall").summary["Recall@20"]


@pytest.mark.parametrize("text", ["AutoPDA", "PDA(epochs=30)", "DecayPop", "MostRecent"])
def test_an_update_recovers_what_a_refit_gains(rows, fitted, text):
    frozen = fitted(text)
    updated = frozen
    for start in range(0, len(rows[1]), 1000):
        updated = updated.update(rows[1][start : start + 1000])
    refitted = pda.build_model(text).fit(pd.concat(rows[:2]))
    assert recall(updated, rows) > 0.93 * recall(refitted, rows) > 1.5 * recall(frozen, rows)


@pytest.mark.parametrize("text", ["MostPop", "UserKNN(feedback=implicit)"])
def test_a_model_that_trains_nothing_updates_to_exactly_its_refit(log, text):
    frame = log.to_frame()
    updated = pda.build_model(text).fit(frame[:6_000]).update(frame[6_000:])
    expected = pda.build_model(text).fit(frame).recommend(log.user_ids, ties="id")
    pd.testing.assert_frame_equal(updated.recommend(log.user_ids, ties="id"), expected)


def test_a_fresh_log_adds_to_the_forecast_by_its_times(rows, auto):
    expected = auto.update(rows[1]).recommend()
    for fresh in (rows[1], pd.concat(rows[:2])):
        pd.testing.assert_frame_equal(auto.with_forecast(fresh).recommend(), expected)
    an_hour = rows[1][rows[1].timestamp < rows[0].timestamp.max() + 3600]
    served = [model.recommend()["item"].nunique() for model in (auto, auto.with_forecast(an_hour))]
    assert served[1] == pytest.approx(served[0], rel=0.1)


def test_a_fresh_log_retrains_no_wrapped_model(rows):
    class Counted(pda.MostPop):
        n_fits = 0

        def learn(self, train, validation):
            Counted.n_fits += 1
            super().learn(train, validation)

    model = pda.Adjusted(Counted(), inference_gamma=1).fit(rows[0])
    fresh = model.with_forecast(rows[1])
    assert Counted.n_fits == 1 and recall(fresh, rows) > 1.5 * recall(model, rows)
    assert fresh.update(rows[2]).model.log.n_items == pd.concat(rows).item.nunique()
    assert Counted.n_fits == 2


@pytest.mark.parametrize("text", ["AutoPDA", "PDA(epochs=9)", "DecayPop", "XQuAD(DecayPop)"])
def test_a_stranger_gets_the_models_own_forecast(rows, fitted, text):
    model = fitted(text)
    served = model.recommend(["stranger"], unknown="popular")["item"]
    expected = pd.Series(model.expected_popularity(), model.log.item_ids)
    np.testing.assert_array_equal(expected[served], expected.nlargest(20))
    always, ahead = rows[0]["item"].value_counts().index[:20], rows[1]["item"]
    assert ahead.isin(served).mean() > 2 * ahead.isin(always).mean()


@pytest.mark.parametrize("text", ["AutoPDA", "PDA(epochs=9)", "DecayPop", "Adjusted(PD(epochs=9))"])
def test_a_new_item_is_recommended_from_its_first_rows(rows, fitted, text):
    first = pd.DataFrame({"user": range(300), "item": "new", "timestamp": rows[0].timestamp.max()})
    model = fitted(text).update(first)
    assert (model.recommend(model.log.user_ids[300:])["item"] == "new").sum() > 300


def test_a_new_item_is_recommended_from_a_supplied_count(rows, auto):
    counts = rows[0].tail(3000)["item"].value_counts().to_dict() | {"new": 500}
    steered = auto.with_forecast(counts)
    assert (steered.recommend()["item"] == "new").sum() > 1000
    steered.save(file := io.BytesIO())
    assert pda.load(file).update(rows[1]).recommend(k=5)["item"].eq("new").any()


@pytest.mark.parametrize("text", ["AutoPDA", "PDA(epochs=40)", "BPRMF(epochs=40)"])
def test_a_visitor_is_served_as_well_as_the_user_with_that_history(rows, text):
    past = pd.concat(rows[:2])
    model = pda.build_model(text).fit(past)
    history = past[past.user.isin(rows[2].user)][["user", "item"]]
    assert recall(model, rows, history=history) > 0.93 * recall(model, rows)
    user = history.user.iloc[0]
    alone = model.recommend(history=history[history.user == user].assign(user="someone"))
    assert alone["item"].tolist() == model.recommend([user], history=history)["item"].tolist()


def test_userknn_serves_a_known_users_history_exactly(log):
    model = pda.UserKNN().fit(log)
    pd.testing.assert_frame_equal(model.recommend(history=log), model.recommend())


def test_one_users_list_is_the_one_that_a_batch_gives(auto):
    together = auto.recommend(exclude_items=[3, 5, "no such item"])
    for user in auto.log.user_ids[:9]:
        alone = auto.recommend([user], exclude_items=[3, 5])
        assert alone["item"].tolist() == together["item"][together.user == user].tolist()


def test_an_item_that_was_rated_too_low_stays_hidden(log):
    frame = log.to_frame()
    model = pda.MostPop().fit(pda.read_interactions(frame[:9_000], min_train_rating=4))
    model = model.update(pda.read_interactions(frame[9_000:], min_train_rating=4))
    model.save("model.pda")
    assert pda.load("model.pda").recommend().merge(frame, on=["user", "item"]).empty


def test_a_short_horizon_favours_what_is_popular_this_minute(public_data):
    log = pda.read_interactions(public_data / "globo-news.parquet")
    replay = replay_split(log.take(log.users % 20 == 0))

    def first_step(horizon):
        step, model = replay.steps[0], pda.DecayPop(horizon=horizon).fit(replay.train)
        lists = model.recommend(step.user_ids, unknown="popular")
        return pda.evaluate(lists, replay.train, step).summary["Recall@20"]

    assert first_step("2h") == first_step(7200) > 1.2 * first_step("1w")
    assert pda.PDA(horizon="2h", epochs=1).fit(replay.train).details["forecast"] == "learned"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "1m"}, "one of the units"),
        ({"horizon": -1}, "above 0"),
        ({"horizon": "1d", "forecast": "linear"}, "has no horizon"),
        ({"alpha": 0.1, "half_life": 2}, "different forecasts"),
    ],
)
def test_options_that_would_go_unused_are_refused(log, options, message):
    with pytest.raises(pda.InputError, match=message):
        pda.PDA(**options).fit(log)


def test_splits_supply_the_horizon(log, split):
    assert pda.AutoPDA().fit(split.train).details["horizon"] == pytest.approx(36.5 * DAY, rel=0.01)
    first, *_ = pda.rolling_splits(log, horizon="7d")
    assert pda.DecayPop().fit(first.train).details["horizon"] == pytest.approx(7 * DAY, rel=0.02)


def test_steering_options_take_effect_or_are_refused(split):
    model = pda.AutoPDA().fit(split.train, split.validation)
    expected = pda.AutoPDA(forecast="decay", half_life=4).fit(split.train).forecast
    np.testing.assert_array_equal(model.with_forecast(half_life=4).forecast, expected)
    with pytest.raises(pda.InputError, match="belongs to the forecast 'decay'"):
        model.with_forecast("linear", half_life=4)
    reset = model.with_forecast(inference_gamma=0).with_forecast(inference_gamma=None)
    pd.testing.assert_frame_equal(reset.recommend(), model.recommend())
    fixed = pda.AutoPDA(inference_gamma=2).fit(split.train)
    assert len(fixed.with_forecast(inference_gamma=None).recommend([0]))


def test_chosen_options_follow_a_budget(split):
    model = pda.AutoPDA().fit(split.train, split.validation)
    broad = pda.within_budget(model, split.validation, "Coverage>=0.75")
    assert broad.chosen_options() != model.chosen_options()
    again = broad.unfitted(**broad.chosen_options()).fit(split.train)
    pd.testing.assert_frame_equal(again.recommend(), broad.recommend())


@pytest.mark.parametrize("parent", [pda.AutoPDA, pda.BPRMF, pda.MostPop, pda.UserKNN, pda.XQuAD])
def test_a_subclasss_score_is_what_it_recommends_by(log, parent):
    class ByCode(parent):
        def score(self, users, items=None):
            return np.tile(self.item_codes(items).astype(float), (len(users), 1))

    lists = ByCode().fit(log).recommend(k=1, exclude_seen=False)
    assert set(lists["item"]) == {log.item_ids[-1]}


def test_a_score_passes_through_elu_once(split):
    inner = pda.PD(epochs=5).fit(split.train)
    once = pda.Adjusted(inner, inference_gamma=0.4)
    twice = pda.Adjusted(pda.Adjusted(inner, inference_gamma=0.1), inference_gamma=0.3)
    np.testing.assert_allclose(twice.score([0, 1]), once.score([0, 1]))


def test_details_cannot_be_written_to(auto):
    with pytest.raises(TypeError, match="read-only"):
        auto.details["forecast"] = "last"


def test_no_model_class_has_two_bases():
    for model_class in plugins.registered("model").values():
        assert all(len(parent.__bases__) <= 1 for parent in model_class.__mro__)


@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("AutoPDA(neighbours=0)", 0.999),
        ("BPRMF(epochs=9)", 0.999),
        ("PD(epochs=9)", 0.999),
        ("PDA", 0.98),
        ("DecayPop", 0.999),
    ],
)
def test_exported_vectors_rank_as_the_model_does(cli, rows, fitted, text, least):
    model = fitted(text).update(rows[1])
    model.save("model.pda")
    assert "do not hide" in cli("export", "model.pda").out
    with np.load("model-vectors.npz") as file:
        best = np.argsort(-(file["user_vectors"] @ file["item_vectors"].T), axis=1)[:, :20]
        found = pd.DataFrame(
            {"user": file["user_ids"].repeat(20), "item": file["item_ids"][best.ravel()]}
        )
        assert max(file[name].size for name in file if "vectors" not in name) <= 1500  # no rows
    assert len(found.merge(model.recommend(exclude_seen=False))) >= least * len(found)


def test_a_model_without_vectors_says_so(log):
    with pytest.raises(pda.InputError, match="no vectors to export"):
        pda.XQuAD(pda.MostPop()).fit(log).export()


@pytest.mark.parametrize(
    "file", sorted(STORED.glob("models-*/*.pda")), ids=lambda f: f"{f.parent.name}-{f.stem}"
)
def test_stored_files_open_with_the_same_lists_and_take_new_rows(file):
    model, lists = pda.load(file), pd.read_csv(file.with_name("lists.csv"))
    expected = lists[lists.model == file.stem].drop(columns="model").reset_index(drop=True)
    pd.testing.assert_frame_equal(model.recommend(expected.user.unique(), k=3), expected, rtol=1e-5)
    new = model.log.to_frame().tail(5).assign(user=99, timestamp=model.log.timestamps.max() + 1)
    updated = model.update(new)
    assert updated.details.get("forecast") == model.details.get("forecast")
    assert np.isfinite(updated.score([99])).any()


def test_new_rows_are_read_by_the_rules_of_the_log(cli, log):
    frame = log.to_frame()
    frame[:9_000].to_csv("old.csv", index=False), frame.to_csv("all.csv", index=False)
    cli("fit", "old.csv", "-m", "MostPop", "--min-train-rating", 4, "--out", "model.pda")
    assert "Added 400 rows" in cli("update", "model.pda", "all.csv").out
    low = frame[9_000:9_003].assign(rating=[0, 1, 0])
    assert len(pda.MostPop().fit(frame[:9_000]).update(low).log) == 9_003
    clicks = pda.MostPop().fit(frame[:9_000].assign(rating=1))
    assert len(clicks.update(low).log) == 9_001 and len(clicks.update(low[:1]).log) == 9_000


def test_new_rows_need_ratings_only_where_the_model_uses_them(log):
    frame = log.to_frame()
    old, new = frame[:9_000], frame[9_000:]
    model = pda.PDA(epochs=2).fit(old)
    assert (
        model.update(new.drop(columns="rating")).recommend().equals(model.update(new).recommend())
    )
    with pytest.raises(pda.InputError, match="learned from ratings"):
        pda.XQuAD(pda.UserKNN()).fit(old).update(new.drop(columns="rating"))


def test_a_model_in_torch_takes_supplied_items_strange_visitors_and_rows_it_only_counted(log):
    frame = log.to_frame()
    old, new = frame[:9_000], frame[9_000:]
    model = pda.PDA(backbone="LightGCN", epochs=1, factors=4).fit(old)
    assert model.with_forecast(new).update(new).recommend().equals(model.update(new).recommend())
    steered = model.with_forecast({3: 1, "new": 50})
    history = pd.DataFrame({"user": ["a", "b"], "item": [3, "unheard of"]})
    assert steered.recommend(history=history, k=1)["item"].tolist() == ["new", "new"]


def test_a_table_of_items_is_excluded_by_its_item_column(auto):
    lists = auto.recommend(exclude_items=pd.DataFrame({"item": range(700)}))
    assert lists["item"].min() >= 700


def test_a_batch_from_years_ahead_is_refused(rows, auto):
    with pytest.raises(pda.InputError, match="Check their dates"):
        auto.update(rows[1].assign(timestamp=rows[1].timestamp + 3650 * DAY))

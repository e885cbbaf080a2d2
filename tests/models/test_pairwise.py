import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from benchmarks.logs import REFERENCE, timestamped


def recall(model, split, rows=None):
    rows = rows or split.test
    return pda.evaluate(model.recommend(rows.user_ids), split.train, rows).summary["Recall@20"]


@pytest.fixture(scope="module")
def fitted(split):
    return pda.PDA().fit(split.train, split.validation)


@pytest.mark.parametrize("name", REFERENCE)
def test_the_papers_order_holds_on_real_logs(public_data, name):
    dataset, recalls = timestamped(name), dict.fromkeys(REFERENCE[name], 0.0)
    n_seeds = 1 if name == "Globo" else 3  # whose many users make one enough
    for seed in range(n_seeds):
        (split,) = dataset.splits(seed)
        for model in recalls:
            fitted = getattr(pda, model)(seed=seed).fit(split.train, split.validation)
            recalls[model] += recall(fitted, split) / n_seeds
    assert recalls["PDA"] > recalls["PD"] > recalls["BPRMF"]
    for model, reference in REFERENCE[name].items():
        assert recalls[model] >= 0.9 * reference


def test_one_seed_gives_one_model_on_any_number_of_threads():
    log = pda.generate_log(3000, 1200, 150_000)  # enough for 4 x 4 cells
    one, *others = (pda.PDA(epochs=3, threads=n).fit(log) for n in (1, 2, 7))
    for other in others:
        np.testing.assert_array_equal(other.user_factors, one.user_factors)
        np.testing.assert_array_equal(other.item_factors, one.item_factors)
    assert not np.allclose(pda.PDA(epochs=3, seed=1).fit(log).item_factors, one.item_factors)


def test_early_stopping_restores_the_best_epoch_and_validation_feeds_nothing_else(fitted, split):
    best = fitted.details["best_epoch"]
    assert fitted.details["epochs"] == best + 20
    assert recall(fitted, split, split.validation) == pytest.approx(
        fitted.details["validation_recall"]
    )
    blind = pda.PDA(epochs=best).fit(split.train)
    np.testing.assert_array_equal(blind.item_factors, fitted.item_factors)
    np.testing.assert_array_equal(blind.forecast, fitted.forecast)


def test_editing_test_rows_changes_nothing(log, fitted, split):
    frame, rows = log.to_frame(), split.rows[2]
    unseen = frame["item"].value_counts().index[0]
    taken = frame.user.isin(frame.user[frame["item"] == unseen])
    frame.loc[rows[~taken[rows]], "item"] = unseen
    edited = pda.stage_split(frame, min_count=3)
    assert len(edited.test) < len(split.test)
    model = pda.PDA().fit(edited.train, edited.validation)
    np.testing.assert_array_equal(model.user_factors, fitted.user_factors)
    np.testing.assert_array_equal(model.forecast, fitted.forecast)


def test_the_score_is_the_papers(fitted):
    dots = fitted.user_factors[:5].astype(float) @ fitted.item_factors.T
    expected = np.where(dots > 0, dots + 1, np.exp(dots)) * fitted.forecast**0.22
    np.testing.assert_allclose(fitted.score(fitted.train.user_ids[:5]), expected, rtol=1e-5)


def test_inference_gamma_0_gives_the_lists_of_pd(split):
    adjusted = pda.PDA(gamma=0.1, epochs=5).fit(split.train).with_forecast(inference_gamma=0)
    plain = pda.PD(gamma=0.1, epochs=5).fit(split.train)
    pd.testing.assert_frame_equal(adjusted.recommend(), plain.recommend())


def test_with_forecast_makes_a_new_model_from_fresh_counts(fitted, split):
    before, rising = fitted.recommend(), fitted.train.item_ids[fitted.forecast.argmin()]
    table = pd.DataFrame({"item": [rising], "count": [9]})
    for fresh in (
        {rising: 9},
        {str(rising): 9},
        table,
        pd.DataFrame({"user": [1], "item": [rising]}),
    ):
        model = fitted.with_forecast(fresh, inference_gamma=1)
        assert set(model.recommend(k=1, exclude_seen=False)["item"]) == {rising}
        assert model.details["items_without_forecast"] == split.train.n_items - 1
    pd.testing.assert_frame_equal(fitted.recommend(), before)
    with pytest.raises(pda.InputError, match="gamma cannot change without retraining"):
        fitted.with_forecast(gamma=0.1)
    with pytest.raises(pda.InputError, match="No training item has a popularity above 0"):
        fitted.with_forecast({"unrelated": 1})


@pytest.mark.parametrize("dot", [-50, -200])
def test_popularity_still_ranks_under_very_low_products(fitted, dot):
    items = fitted.train.item_ids
    model = fitted.with_forecast(pd.Series(np.arange(1, len(items) + 1), items))
    model.user_factors = np.ones((model.train.n_users, 1), "f4")
    model.item_factors = np.full((len(items), 1), dot, "f4")
    lists = model.recommend(model.train.user_ids[:1], k=10, exclude_seen=False)
    assert lists["item"].tolist() == items[::-1][:10].tolist()
    assert (np.diff(lists.score) < 0).all()


@pytest.mark.parametrize("times", [[0, 0, 0, 9, 9, 9], [5] * 6, [0, 1, 2, 3, 4, 9]])
@pytest.mark.parametrize("forecast", ["linear", "last", "substage", "decay", "history"])
def test_empty_and_even_stages_give_finite_scores(times, forecast):
    frame = pd.DataFrame({"user": list("abcabc"), "item": list("xyzyzx"), "timestamp": times})
    scores = pda.PDA(forecast=forecast, epochs=3).fit(frame).score(list("abc"))
    assert np.isfinite(scores).all()
    assert (scores > 0).all()


@pytest.mark.parametrize("rate", [1e3, 1e30])
@pytest.mark.parametrize("model", [pda.PDA, pda.BPRMF])
def test_a_huge_learning_rate_is_an_error(split, model, rate):
    model = model(learning_rate=rate)
    with pytest.raises(pda.InputError, match=r"diverged in epoch 1\. Lower learning_rate"):
        model.fit(split.train)
    with pytest.raises(pda.InputError, match="not fitted"):
        model.recommend()


def test_without_timestamps_the_error_names_pdg(log):
    frame = log.to_frame()[["user", "item"]]
    with pytest.raises(pda.InputError, match=r"PDA needs timestamps.*timestamp=.*PDG"):
        pda.PDA().fit(frame)
    one_stage = pda.PD(n_stages=1, epochs=2).fit(log)
    np.testing.assert_array_equal(pda.PDG(epochs=2).fit(frame).item_factors, one_stage.item_factors)


def test_the_automatic_forecast_needs_a_future(log, split):
    def chosen(*data):
        return pda.PDA(epochs=1).fit(*data).details["forecast"]

    shuffled = pda.random_split(log)
    assert chosen(log) == chosen(split.train) == "linear"
    assert chosen(shuffled.train) == chosen(pda.leave_last_out(log).train) == "history"
    assert chosen(shuffled.train.to_frame(), shuffled.validation.to_frame()) == "history"


def test_without_a_future_pda_trains_on_the_whole_history_unless_told_otherwise(log):
    train = pda.random_split(log).train

    def vectors(model, **options):
        return model(gamma=0.22, epochs=2, **options).fit(train).item_factors.tolist()

    assert vectors(pda.PDA) == vectors(pda.PDG) != vectors(pda.PD)
    for options in ({"n_stages": 10}, {"inference_gamma": 0}, {"forecast": "history"}):
        assert vectors(pda.PDA, **options) == vectors(pda.PD)


def test_popularity_baselines_match_a_worked_example():
    rows = {"user": range(6), "item": list("oooynn"), "timestamp": [0, 0, 0, 90, 100, 100]}
    frame = pd.DataFrame(rows)

    def scores(model):
        return model.fit(frame).score([0], list("oyn"))[0]

    np.testing.assert_allclose(scores(pda.MostPop()), [1, 1 / 3, 2 / 3])
    np.testing.assert_allclose(scores(pda.MostRecent()), [0, 0.5, 1])
    np.testing.assert_allclose(scores(pda.DecayPop()), [1.5 * 2.0**-40, 2.0**-5, 1])


def test_decaypop_chooses_its_half_life_on_validation(split):
    tuned = pda.DecayPop().fit(split.train, split.validation)
    others = (pda.DecayPop(half_life=h).fit(split.train) for h in (1 / 64, 0.25, 16))
    best = recall(tuned, split, split.validation)
    assert best == pytest.approx(tuned.details["validation_recall"])
    assert all(best >= recall(other, split, split.validation) for other in others)

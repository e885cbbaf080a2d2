import logging

import numpy as np
import pandas as pd
import pytest

import pda_plugins as pda
from pda_plugins.engine.residuals import principal_components
from pda_plugins.popularity.forecasts import ForecastSettings, run_forecast
from pda_plugins.popularity.stages import Stages


@pytest.fixture(scope="module")
def model(split):
    return pda.AutoPDA().fit(split.train, split.validation)


def summary(model, split, rows=None):
    rows = split.test if rows is None else rows
    return pda.evaluate(model.recommend(rows.user_ids), split.train, rows).summary


def test_the_factors_are_the_dense_residual_matrixs(split):
    train, stages = split.train.distinct, Stages.of(split.train)
    rng = np.random.default_rng(0)
    weights, scales = rng.uniform(0.5, 1, len(train)), rng.uniform(0.5, 1, train.n_items)
    shares = stages.counts / stages.counts.sum(axis=1, keepdims=True)
    dense = np.zeros((train.n_users, train.n_items))
    rows = np.eye(train.n_items)[train.items] - shares[stages.of_pairs]
    np.add.at(dense, train.users, weights[:, None] * rows * scales)
    users, strengths, items = principal_components(
        train.by_user, weights, stages.of_pairs, shares, scales, 300, seed=0, threads=2
    )
    np.testing.assert_allclose(users @ items.T, dense, atol=1e-4)
    np.testing.assert_allclose(strengths[:9], np.linalg.svd(dense)[1][:9] ** 2, rtol=1e-4)


def test_the_learned_forecast_knows_that_young_items_fade():
    """Each day's story is read in one short burst, and the steady items are read every day."""
    rng, rows = np.random.default_rng(0), []
    for day in range(10):
        items = [f"story {day}"] * 300 + [f"steady {n}" for n in range(5)] * 30
        times = day + np.append(rng.uniform(0.8, 0.85, 300), rng.random(150))
        rows.append(pd.DataFrame({"item": items, "timestamp": times}))
    log = pda.read_interactions(pd.concat(rows, ignore_index=True).reset_index(names="user"))

    def lead_of_steady(name):
        values = run_forecast(name, Stages.of(log), ForecastSettings())
        return np.subtract(*pd.Series(values, log.item_ids)[["steady 0", "story 9"]])

    assert lead_of_steady("learned") > 0 > lead_of_steady("decay")


def test_it_beats_pda_and_decayed_popularity_with_or_without_validation_rows():
    split = pda.stage_split(pda.generate_log(1500, 800, 40_000, seed=1), min_count=5)
    rivals = (cls().fit(split.train, split.validation) for cls in (pda.PDA, pda.DecayPop))
    best = max(summary(rival, split)["Recall@20"] for rival in rivals)
    for validation in (split.validation, None):
        assert summary(pda.AutoPDA().fit(split.train, validation), split)["Recall@20"] > best


def test_validation_rows_only_choose_and_it_says_what(split, model, caplog):
    assert model.chosen_options() == {"forecast": "learned", "inference_gamma": 1}  # calibrated
    again = pda.AutoPDA(**model.chosen_options()).fit(split.train)
    pd.testing.assert_frame_equal(again.recommend(), model.recommend())
    with caplog.at_level(logging.INFO):
        alone = pda.AutoPDA().fit(split.train)
    shares = alone.details["relied_on"]
    assert sum(shares.values()) == pytest.approx(1, abs=0.01)
    assert f"neighbours {shares['neighbours']:.0%}" in caplog.text
    np.testing.assert_array_equal(alone.item_factors, model.item_factors)


def test_a_random_split_has_no_future_to_forecast(log):
    split = pda.random_split(log)
    model, plain = (cls().fit(split.train, split.validation) for cls in (pda.AutoPDA, pda.BPRMF))
    assert (model.details["forecast"], model.details["stages"]) == ("history", 1)
    assert summary(model, split)["Recall@20"] > 0.95 * summary(plain, split)["Recall@20"]


def test_fresh_counts_steer_the_lists_without_retraining(split, model):
    rare = split.train.item_ids[split.train.item_counts.argmin()]
    steered = model.with_forecast({rare: 1000})
    assert steered.item_factors is model.item_factors
    assert (
        steered.recommend(k=1)["item"].mode()[0] == rare != model.recommend(k=1)["item"].mode()[0]
    )

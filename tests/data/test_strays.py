"""A few rows must not set the clock."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda
from benchmarks.logs import timestamped
from pda_plugins.data.strays import running_period

DAY = 86_400


def recall(model, train, split):
    lists = model.fit(train).recommend(split.test_users)
    return pda.evaluate(lists, split.train, split.test).summary["Recall@20"]


@pytest.fixture(scope="module")
def tweets(public_data):
    return timestamped("MovieTweetings").splits(0)[0]


@pytest.fixture(scope="module")
def clean_recall(tweets):
    return cache(lambda model: recall(pda.build_model(model), tweets.train.to_frame(), tweets))


@pytest.mark.parametrize(
    ("n_rows", "days"), [(1, 365), (1, 12), (200, 60), (300, 27_000), (5, -15_000)]
)
@pytest.mark.parametrize("model", ["AutoPDA(factors=8)", "DecayPop", "MostRecent", "PDA(epochs=3)"])
def test_a_few_false_dates_leave_recall_as_it_was(tweets, clean_recall, model, n_rows, days):
    clean = tweets.train.to_frame()
    spoiled = clean.copy()
    spoiled.loc[clean.sample(n_rows, random_state=0).index, "timestamp"] = (
        clean.timestamp.max() + days * DAY
    )
    found = recall(pda.build_model(model), spoiled, tweets)
    assert found == pytest.approx(clean_recall(model), rel=0.03)


def test_globos_own_strays_leave_decaypop_as_it_was(public_data):
    frame = pd.read_parquet(public_data / "globo-news.parquet")
    clean = frame[frame.timestamp < 1508284800]
    tops = (
        set(model.train.item_ids[np.argsort(-model.item_scores)[:20]])
        for model in (pda.DecayPop().fit(rows) for rows in (clean, frame))
    )
    assert len(set.intersection(*tops)) >= 19


@given(st.integers(0, 99), st.lists(st.floats(0.3, 1e3) | st.floats(-1e3, -1.5), max_size=20))
def test_the_running_period_is_that_of_the_log_without_its_strays(seed, distances):
    times = np.random.default_rng(seed).random(2_000)
    period = running_period(np.append(times, 1 + np.array(distances)))
    assert period == pytest.approx((times.min(), times.max()), abs=0.002)


def test_the_first_rows_after_a_weekend_are_no_strays():
    weekdays = np.array([day for day in range(201) if day % 7 < 5])
    hours = np.random.default_rng(0).uniform(9, 17, (len(weekdays), 100))
    times = np.append(24 * weekdays[:, None] + hours, 24 * 203 + 9)
    assert running_period(times).last == times[-1]


def test_an_early_stray_that_would_double_the_stages_stops_the_split(log):
    frame = log.to_frame()
    frame.loc[0, "timestamp"] -= 400 * DAY
    with pytest.raises(pda.InputError, match="stray timestamps"):
        pda.stage_split(frame)


def test_one_stray_does_not_hide_that_a_given_split_is_cut_in_time(split):
    train = split.train.to_frame()
    train.loc[0, "timestamp"] += 900 * DAY
    assert pda.Split(train, None, split.test).train.cut_in_time is True
